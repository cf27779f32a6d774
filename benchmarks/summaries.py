"""Summaries with scripted summarisers: what is remembered, what failures do, and what it costs."""

import itertools
import json
import logging
import re
import threading
from collections import Counter
from pathlib import Path

from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.exceptions import ModelError
from langchain_core.messages import convert_to_messages, convert_to_openai_messages

from benchmarks.common import rows, table
from tests.support import judge
from tests.support.models import Scripted
from tests.support.o200k import tokens
from threadview import Memory, Summarizer
from threadview.view.policies.recent import KEEP
from threadview.view.policies.summary import KEEP_WITH_SUMMARY

SYSTEM = {"role": "system", "content": "You are a careful assistant."}
PLANTED = (
    "Our staging database is called heron.",
    "Always answer in British English.",
    "We need to move the billing service to the new cluster.",
)
PEER = "`SummarizationMiddleware`"
PEER_READING_ALL = "the same, `trim_tokens_to_summarize=None`"
UNASKED_WORDS = 250
"""What the writing summariser writes when the prompt names no length, as the peer's does not."""


def chat(data, turns):
    """The planted messages, then LoCoMo's conversations as one thread."""
    said = [judge.text_of(message) for row in rows(data, "locomo") for message in row["messages"]]
    texts = [text for planted in PLANTED for text in (planted, "Understood.")] + said
    return [
        {"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts[: 2 * turns])
    ]


def loop(data, steps):
    """The planted messages, then one turn of tool steps with the results of recorded coding agents."""
    results = [
        judge.text_of(message)[:3_000]
        for row in rows(data, "swe-agents")
        for message in row["messages"]
        if message["role"] == "tool"
    ]
    messages = [*chat(data, len(PLANTED)), {"role": "user", "content": "Go ahead."}]
    for step, result in enumerate(results[:steps]):
        function = {"name": "run", "arguments": json.dumps({"step": step})}
        call = {"id": f"call_{step}", "type": "function", "function": function}
        messages += [
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": result},
        ]
    return [*messages, {"role": "assistant", "content": "Done."}]


def keeper(prompt):
    return " ".join(text for text in PLANTED if text in prompt) or "Nothing of note."


def writer():
    """Keeps what is planted, and fills the length that it is asked for with new sentences."""
    topics = map("".join, itertools.product("abcdefghijklmnopqrstuvwxyz", repeat=4))

    def write(prompt):
        asked = re.search(r"at most (\d+) words", prompt)
        kept = keeper(prompt)
        words = (int(asked[1]) if asked else UNASKED_WORDS) - len(kept.split())
        filler = (f"They then talked at some length about {next(topics)}." for _ in range(words // 8))
        return " ".join([kept, *filler])

    return write


def threadview(model, budget, window):
    limits = {"max_messages": window, "keep": 0.5} if window else {}
    summarizer = Summarizer(model, seconds=1)
    memory = Memory(budget=budget, model="openai:gpt-4o", recall=False, summarizer=summarizer, **limits)
    state = None

    def send(history):
        nonlocal state
        view = memory.view(history, state, system=SYSTEM["content"])
        state = view.record({"prompt_tokens": judge.request_tokens(view.messages)})
        return view.messages

    return send


def peer(share=KEEP, **options):
    """Given an exact counter, and triggered only when the budget is full."""

    def make(model, budget, window):
        room = budget - judge.request_tokens([SYSTEM])
        middleware = SummarizationMiddleware(
            model,
            trigger=[("tokens", room), ("messages", window + 2)] if window else ("tokens", room),
            keep=("messages", window // 2) if window else ("tokens", int(room * share)),
            token_counter=lambda messages: sum(
                map(judge.message_tokens, convert_to_openai_messages(messages))
            ),
            **options,
        )
        kept, seen = [], 0

        def send(history):
            nonlocal kept, seen
            kept, seen = kept + convert_to_messages(history[seen:]), len(history)
            if update := middleware.before_model({"messages": kept}, None):
                kept = update["messages"][1:]
            return [SYSTEM, *convert_to_openai_messages(kept)]

        return send

    return make


METHODS = {"threadview": threadview, PEER: peer(), PEER_READING_ALL: peer(trim_tokens_to_summarize=None)}


def play(method, summarise, messages, budget, window=None):
    totals, request = Counter(), []

    def script(prompt):
        totals.update(calls=1, tokens=tokens(prompt[-1].text))
        answer = summarise(prompt[-1].text)
        totals.update(tokens=tokens(answer))
        return answer

    send = method(Scripted(script=script), budget, window)
    for at in (at for at, message in enumerate(messages) if message["role"] == "assistant"):
        totals.update(turns=1)
        try:
            request = send(messages[:at])
        except ModelError:
            continue
        totals.update(answered=1, within=judge.request_tokens(request) <= budget)
    sent = "\n".join(map(judge.text_of, request))
    totals["kept"] = sum(text in sent for text in PLANTED)
    return totals


def remembering(data):
    cases = {
        "500 turns at 1,000": (chat(data, 500), 1_000),
        "500 turns at 8,000": (chat(data, 500), 8_000),
        "60 steps at 4,000": (loop(data, 60), 4_000),
        "60 steps at 8,000": (loop(data, 60), 8_000),
    }
    body = [
        [name, *(f"{play(method, writer(), *case)['kept']} of 3" for case in cases.values())]
        for name, method in METHODS.items()
    ]
    return table(["", *cases], body)


def failing(data):
    released = threading.Event()

    def raises(prompt):
        raise ModelError("The key was refused.")  # One that the peer does not sleep on and retry.

    def hangs(prompt):
        # The peer has no deadline. A call on the caller's own thread would never return, so it ends here.
        if threading.current_thread() is not threading.main_thread():
            released.wait()
        raise ModelError("No answer.")

    ways = {"Raises": raises, "Hangs": hangs, "Nothing": lambda _: "", "Too much": lambda _: "word " * 5_000}
    messages = chat(data, 100)
    body = []
    for name, method in METHODS.items():
        scores = [play(method, way, messages, 2_000) for way in ways.values()]
        body.append([name, *("{answered} / {within} / {kept}".format_map(score) for score in scores)])
    released.set()
    return table(["", *ways], body)


def cost(data):
    talk, steps = chat(data, 500), loop(data, 200)
    cases = {
        "Chat at 1,000": (talk, 1_000),
        "Chat at 4,000": (talk, 4_000),
        "Chat, 12 messages, keep 6": (talk, 4_000, 12),
        "Tool loop at 4,000": (steps, 4_000),
        "Tool loop at 8,000": (steps, 8_000),
    }
    methods = (threadview, METHODS[PEER_READING_ALL], peer(KEEP_WITH_SUMMARY, trim_tokens_to_summarize=None))
    body = []
    for (name, case), (kind, make) in itertools.product(
        cases.items(), {"terse": lambda: keeper, "full": writer}.items()
    ):
        scores = [play(method, make(), *case) for method in methods]
        body.append(
            [
                f"{name}, {kind} summaries",
                *(f"{100 * score['calls'] / score['turns']:.1f}" for score in scores),
                *(f"{100 * score['tokens'] / score['turns']:,.0f}" for score in scores),
            ]
        )
    peers = [f"Peer keeping {share:.0%}" for share in (KEEP, KEEP_WITH_SUMMARY)]
    return table(["Per 100 turns or steps", "Calls", *peers, "Tokens", *peers], body)


def run(data: Path) -> dict[str, str]:
    logging.getLogger("threadview").setLevel(logging.ERROR)
    return {
        "summaries-remembered": remembering(data),
        "summaries-failures": failing(data),
        "summaries-cost": cost(data),
    }
