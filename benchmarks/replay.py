"""Replay recorded agent runs call by call, and judge each request that a memory would send."""

import functools
from collections import Counter
from pathlib import Path

from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import convert_to_messages, convert_to_openai_messages, trim_messages
from langchain_core.messages.utils import count_tokens_approximately

from benchmarks.common import rows, table
from tests.support import judge
from threadview import Memory

RUNS = (("tau-airline", 4_500), ("swe-agents", 8_000), ("swe-agents", 16_000))
WINDOW = "Sliding window"


def threadview(budget, tools, **options):
    memory, state = Memory(budget=budget, model="openai:gpt-4o", **options), None

    def send(history):
        nonlocal state
        view = memory.view(history, state, tools=tools)
        state = view.record({"prompt_tokens": judge.request_tokens(view.messages, tools)})
        return view.messages

    return send


def sliding_window(budget, tools):
    """The system message, and as many of the latest messages as fit by an exact count."""

    def send(history):
        room, start = budget - judge.request_tokens(history[:1], tools), len(history)
        while start > 1 and (room := room - judge.message_tokens(history[start - 1])) >= 0:
            start -= 1
        return [history[0], *history[start:]]

    return send


def turn_window(budget, tools):
    """A careful window, which slides less often: it keeps the question, and drops whole turns or steps."""

    def send(history):
        question = max(at for at, message in enumerate(history) if message["role"] == "user")
        room = budget - judge.request_tokens([history[0], history[question]], tools)
        start = len(history)
        for at in range(len(history) - 1, 0, -1):
            room -= 0 if at == question else judge.message_tokens(history[at])
            if room < 0:
                break
            if history[at]["role"] == "user" or (at > question and history[at]["role"] == "assistant"):
                start = at
        return [history[0], *([history[question]] if start > question else []), *history[start:]]

    return send


def trim(budget, tools):
    """LangChain's documented recipe, with the tools' tokens taken off its budget."""

    def send(history):
        trimmed = trim_messages(
            history,
            max_tokens=budget - judge.tool_tokens(tools),
            token_counter=count_tokens_approximately,
            strategy="last",
            include_system=True,
            start_on="human",
            end_on=("human", "tool"),
        )
        return convert_to_openai_messages(trimmed)

    return send


def summarization(budget, tools):
    """Triggered at the room for history, and keeping as large a share as threadview does."""
    summariser = FakeListChatModel(
        responses=["The user asked for a change, and work on it is under way. " * 8]
    )
    kept, seen = [], 1

    def send(history):
        nonlocal kept, seen
        room = budget - judge.request_tokens(history[:1], tools)
        middleware = SummarizationMiddleware(
            summariser, trigger=("tokens", room), keep=("tokens", int(room * 0.35))
        )
        kept, seen = kept + convert_to_messages(history[seen:]), len(history)
        if update := middleware.before_model({"messages": kept}, None):
            kept = update["messages"][1:]
        return [history[0], *convert_to_openai_messages(kept)]

    return send


METHODS = {
    "threadview": threadview,
    "threadview, `recall=False`": functools.partial(threadview, recall=False),
    WINDOW: sliding_window,
    "Window of whole turns": turn_window,
    "`trim_messages`": trim,
    "`SummarizationMiddleware`": summarization,
}


def score(method, conversations, budget):
    totals = Counter()
    for conversation in conversations:
        messages, tools = conversation["messages"], conversation.get("tools")
        send, previous = method(budget, tools), None
        for at in (at for at, message in enumerate(messages) if message["role"] == "assistant"):
            history = messages[:at]
            request = send(history)
            size = judge.request_tokens(request, tools)
            question = next(
                judge.text_of(message) for message in reversed(history) if message["role"] == "user"
            )
            # An excerpted question counts as present if its opening is.
            asked = any(
                question[:60] in judge.text_of(message) for message in request if message["role"] == "user"
            )
            totals.update(
                calls=1, over=size > budget, invalid=bool(judge.problems(request)), unasked=not asked
            )
            if judge.request_tokens(history, tools) > budget:
                totals.update(long=1, cost=judge.cost(request, previous, tools), fill=size / budget)
            previous = request
    return totals


def _row(label, totals, window):
    counts = [f"{totals[key]:,}" for key in ("calls", "over", "invalid", "unasked")]
    return [
        label,
        *counts,
        f"{window['cost'] / totals['cost']:.2f}×",
        f"{totals['fill'] / totals['long']:.0%}",
    ]


def run(data: Path) -> dict[str, str]:
    scores = {
        f"{name} at {budget:,}": {
            label: score(method, rows(data, name), budget) for label, method in METHODS.items()
        }
        for name, budget in RUNS
    }
    pooled = {label: sum((each[label] for each in scores.values()), Counter()) for label in METHODS}
    header = ["Calls", "Over budget", "Invalid", "No question", "Cheaper than the window", "Budget filled"]
    by_set = [
        _row(f"{name}: {label}", each[label], each[WINDOW])
        for name, each in scores.items()
        for label in METHODS
    ]
    return {
        "replay": table(["", *header], [_row(label, pooled[label], pooled[WINDOW]) for label in METHODS]),
        "replay-by-set": table(["", *header], by_set),
    }
