"""The share of planted identifiers that stay in the view when the embedded model writes the summaries."""

import random
from pathlib import Path

from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.messages import convert_to_messages
from langchain_core.messages.utils import count_tokens_approximately

from benchmarks.common import rows, table
from tests.support import judge
from threadview import Memory, Summarizer
from threadview.agents.models import load_model
from threadview.summary.saved import SavedSummary
from threadview.view.policies.recent import KEEP
from threadview.view.workspace import Workspace

BUDGET = 1_500
LONGEST_ANSWER = 250
PLANTED = (
    ("The ticket for this is {}.", "OPS-{n}"),
    ("Please look at {} when you can.", "src/billing/rates_{n}.py"),
    ("We settled on PR {} in the end.", "#{n}"),
    ("The launch has moved to {}.", "{d} March 2031"),
    ("My booking reference is {}.", "QK{d}ZT"),
    ("They quoted us {} for the work.", "$4,{n}"),
    ("You can write to {} about it.", "ana{d}@example.org"),
    ("It broke after commit {}.", "9fc{n}e"),
    ("We are still on version {}.", "v2.{d}.1"),
    ("The server is at {} now.", "192.0.2.{d}"),
)


def conversation(data):
    """LoCoMo's small talk, with an identifier in each of the first twenty user messages."""
    rng = random.Random(0)
    said = iter(judge.text_of(message) for row in rows(data, "locomo") for message in row["messages"])
    messages, planted = [], []
    for sentence, form in PLANTED * 2:
        planted.append(form.format(n=rng.randrange(100, 999), d=rng.randrange(10, 29)))
        messages += [
            {"role": "user", "content": f"{next(said)} {sentence.format(planted[-1])}"},
            {"role": "assistant", "content": next(said)},
        ]
    return messages, planted, said


def play(data, send):
    """Call `send` on each turn until the planted messages have left what it returns, and return that."""
    messages, _, said = conversation(data)
    last = messages[-2]["content"]
    for at in range(1, len(messages), 2):
        texts = send(messages[:at])
    while last in texts:
        messages.append({"role": "user", "content": next(said)})
        texts = send(list(messages))
        messages.append({"role": "assistant", "content": next(said)})
    return "\n".join(texts)


def threadview(data, model):
    """The last view's text, and the part of it that the model wrote."""
    memory = Memory(budget=BUDGET, model=model, recall=False, summarizer=Summarizer(model, seconds=3_600))
    view = seen = None

    def send(history):
        nonlocal view, seen
        view, seen = memory.view(history, view and view.state), history
        return list(map(judge.text_of, view.messages))

    whole = play(data, send)
    if error := view.report.summary.error:
        raise SystemExit(f"This run does not measure the model's summaries. {error}")
    workspace = Workspace()
    workspace.update(seen)
    summary = SavedSummary.load(view.state["summary"], workspace.thread).summary
    written = summary._replace(details=()).render()
    return whole, written


def peer(data, model):
    """Under this budget it reads everything, with or without `trim_tokens_to_summarize`."""
    middleware = SummarizationMiddleware(
        model,
        trigger=("tokens", BUDGET),
        keep=("tokens", int(BUDGET * KEEP)),
        token_counter=count_tokens_approximately,
        trim_tokens_to_summarize=None,
    )
    kept, seen = [], 0

    def send(history):
        nonlocal kept, seen
        kept, seen = kept + convert_to_messages(history[seen:]), len(history)
        if update := middleware.before_model({"messages": kept}, None):
            kept = update["messages"][1:]
        return [message.text for message in kept]

    return play(data, send)


def run(data: Path) -> dict[str, str]:
    model = load_model(None).model_copy(update={"max_tokens": LONGEST_ANSWER})
    _, planted, _ = conversation(data)
    whole, written = threadview(data, model)
    texts = {
        "threadview": whole,
        "threadview, without its check": written,
        "`SummarizationMiddleware`": peer(data, model),
    }
    kept = {name: sum(value in text for value in planted) for name, text in texts.items()}
    body = [
        [name, f"{count} of {len(planted)}", f"{count / len(planted):.0%}"] for name, count in kept.items()
    ]
    return {"summaries-real": table(["", "Identifiers in the view", "Share"], body)}
