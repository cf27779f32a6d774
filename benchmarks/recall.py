"""How much of a question's evidence is in the view, word for word, after a long chat."""

import re
import sqlite3
import time
from datetime import datetime
from functools import partial
from pathlib import Path
from statistics import mean
from unittest import mock

from benchmarks.common import rows, table
from benchmarks.recall_embedder import MiniLM
from tests.support import judge
from threadview import Memory

SETS = {"locomo": "LoCoMo", "realtalk": "REALTALK", "beam": "BEAM"}
NEWER_SETS = {"memora": "Memora", "lifebench-zh": "LifeBench, Chinese"}
"""Scored at one budget only, because they are long."""
BUDGET = 2_000
BUDGETS = (1_000, 2_000, 4_000)
PLOT = Path(__file__).parent.parent / "docs" / "images" / "recall.svg"


def messages_of(chat):
    return [{key: value for key, value in message.items() if key != "id"} for message in chat["messages"]]


def questions_of(chat):
    """Each question that is scored, with the texts of its evidence."""
    texts = {message["id"]: message["content"] for message in chat["messages"]}
    for question in chat["questions"]:
        evidence = [texts[name] for name in dict.fromkeys(question["evidence"]) if name in texts]
        if evidence and question["category"] != "adversarial":
            yield question, evidence


def threadview(history, budget, model="openai:gpt-4o", **options):
    """Take a view at every user turn of the chat, then ask each question from the state that this leaves."""
    memory, state = Memory(budget=budget, model=model, **options), None
    for at, message in enumerate(history, 1):
        if message["role"] == "user":
            state = memory.view(history[:at], state).state
    return lambda question: memory.view([*history, question], state).messages


def without_metadata(history, budget, *, live):
    """Messages with only a role and content. If `live`, each view is taken when its message was sent."""
    memory, state, now = Memory(budget=budget, model="openai:gpt-4o"), None, time.time()
    bare = [{"role": message["role"], "content": message["content"]} for message in history]

    def view(messages):
        with mock.patch("time.time", lambda: now):
            return memory.view(messages, state)

    for at, message in enumerate(history, 1):
        if live and message.get("timestamp"):
            now = datetime.fromisoformat(message["timestamp"]).timestamp()
        if message["role"] == "user":
            state = view(bare[:at]).state
    return lambda question: view([*bare, question]).messages


def newest(history, tokens):
    start = len(history)
    while start and (tokens := tokens - judge.message_tokens(history[start - 1])) >= 0:
        start -= 1
    return history[start:]


def trimming(history, budget):
    return lambda question: [*newest(history, budget - judge.request_tokens([question])), question]


def bm25(history, budget):
    """SQLite's FTS5 with Porter stems. The newest messages get a quarter of the budget. No labels."""
    index = sqlite3.connect(":memory:")
    index.execute("create virtual table chat using fts5(content, tokenize = porter)")
    recent = newest(history, budget // 4)
    old = history[: len(history) - len(recent)]
    index.executemany("insert into chat values (?)", [[message["content"]] for message in old])
    sizes = [judge.message_tokens({"role": "user", "content": message["content"]}) for message in old]

    def ask(question):
        room, found = budget - judge.request_tokens([*recent, question]), []
        query = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question["content"]))
        for (at,) in index.execute("select rowid - 1 from chat where chat match ? order by rank", [query]):
            if sizes[at] <= room:
                room -= sizes[at]
                found.append({"role": "user", "content": old[at]["content"]})
        return [*found, *recent, question]

    return ask


def score(method, chats, budget):
    """The mean over questions of the percentage of their evidence that is present."""
    shares = []
    for chat in chats:
        ask = method(messages_of(chat), budget)
        for question, evidence in questions_of(chat):
            request = ask({"role": "user", "content": question["question"]})
            if (size := judge.request_tokens(request)) > budget:
                raise SystemExit(f"{size} tokens in a budget of {budget}: {question['question']}")
            sent = "\n".join(map(judge.text_of, request))
            shares.append(mean(text in sent for text in evidence))
    return 100 * mean(shares)


def plot(scores):
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    panels = figure.subplots(1, len(SETS), sharey=True)
    for panel, (name, title) in zip(panels, SETS.items(), strict=True):
        for (label, each), style in zip(scores.items(), ("C0o-", "C2s-", "C1^--", "C7x:"), strict=True):
            panel.plot(range(len(BUDGETS)), [each[name, budget] for budget in BUDGETS], style, label=label)
        panel.set(title=title, xlabel="Budget, tokens", ylim=(0, 100))
        panel.set_xticks(range(len(BUDGETS)), [f"{budget:,}" for budget in BUDGETS])
        panel.grid(alpha=0.25)
    panels[0].set_ylabel("Evidence in the view, %")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    PLOT.parent.mkdir(exist_ok=True)
    with matplotlib.rc_context({"svg.hashsalt": "threadview", "svg.fonttype": "none"}):
        figure.savefig(PLOT, metadata={"Date": None})


def run(data: Path) -> dict[str, str]:
    embeddings = MiniLM()
    methods = {
        "threadview": threadview,
        "threadview with embeddings": lambda *given: threadview(*given, embeddings=embeddings),
        "BM25": bm25,
        "Trimming": trimming,
    }
    bare = {
        "threadview, no names or timestamps, dated as they came in": partial(without_metadata, live=True),
        "threadview, no names or timestamps, all at once": partial(without_metadata, live=False),
    }
    titles = SETS | NEWER_SETS
    chats = {name: rows(data, name) for name in titles}
    scores = {
        label: {(name, BUDGET): score(method, chats[name], BUDGET) for name in titles}
        for label, method in (methods | bare).items()
    }
    others = [(name, budget) for name in SETS for budget in BUDGETS if budget != BUDGET]
    for label, method in methods.items():
        scores[label] |= {(name, budget): score(method, chats[name], budget) for name, budget in others}
    plot({label: scores[label] for label in methods})

    def figures(corner, labels, columns):
        body = [[label, *(f"{scores[label][key]:.1f}%" for key in columns)] for label in labels]
        return table([corner, *columns.values()], body)

    at_one_budget = {(name, BUDGET): title for name, title in titles.items()}
    return {
        "recall": figures(f"At {BUDGET:,} tokens", methods, at_one_budget),
        "recall-metadata": figures(f"At {BUDGET:,} tokens", ["threadview", *bare], at_one_budget),
        "recall-budgets": figures("", methods, {key: f"{titles[key[0]]} at {key[1]:,}" for key in others}),
    }
