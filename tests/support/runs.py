"""Short ways to write an agent's run, and to read the record in its views."""

import itertools
import json

from tests.support.threads import GPT, prose, replayed
from threadview import Memory

_IDS = itertools.count()


def call(tool, result="ok", /, **arguments):
    """One step: a call of `tool`, and its result, which is written as JSON unless it is text."""
    call_id = f"call_{next(_IDS)}"
    function = {"name": tool, "arguments": json.dumps(arguments)}
    content = result if isinstance(result, str) else json.dumps(result)
    return [
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": call_id, "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": call_id, "content": content},
    ]


def busywork(steps, words=250):
    """Enough other steps to push everything before them out of the view."""
    return [message for n in range(steps) for message in call("browse", prose(words, n), page=n)]


def views_of(history, budget=3_000, **options):
    return replayed(Memory(**{"budget": budget, "model": GPT, "recall": False} | options), history)


def record_in(view):
    return "\n".join(text for piece in view.pieces for kind, text in piece.notes if kind == "record")


def record_after(history, budget=3_000, **options):
    """The record, once `history` has left the view."""
    view = views_of([*history, *busywork(budget // 200)], budget, **options)[-1]
    assert (
        view.report.fate(len(history) - 1).fate in ("recorded", "left out") or history[-1]["role"] == "user"
    )
    return record_in(view)


def line_with(text, record):
    (line,) = [line for line in record.splitlines() if text in line]
    return line
