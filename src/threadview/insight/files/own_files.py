"""The files that threadview writes: the export of a stored thread, and the demo's recording.

Both hold, beside the messages, the calls that were served. docs/formats.md describes them.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from threadview.errors import InvalidInput
from threadview.formats import read
from threadview.formats.as_chat import Message, to_openai
from threadview.formats.objects import JsonObject
from threadview.insight.conversation import CheckpointedCall, Conversation, RecordedCall
from threadview.insight.files.dialects import messages_of
from threadview.thread.entry import Entry
from threadview.thread.pins import merge_pins
from threadview.view.report import PARTS, Report
from threadview.view.view import RECORDED

EXPORT = "threadview-export"
RECORDING = "threadview-recording"
VERSION = 1


def contents(conversation: Conversation) -> JsonObject:
    """A stored thread as plain JSON."""
    optional = {"model": conversation.model, "system": conversation.system, "tools": conversation.tools}
    return {
        "name": conversation.name,
        "updated": conversation.updated,
        "pins": conversation.pins,
        "task": conversation.task,
        "notes": conversation.notes,
        **{key: value for key, value in optional.items() if value},
        "messages": list(map(_exported, conversation.messages, conversation.entries)),
    }


def export(conversation: Conversation) -> JsonObject:
    """`contents`, with what it takes to explain each call once it is read again as a file."""
    calls = [
        {"state": call.state, "pins": call.pins, "task": call.task, "notes": call.notes}
        for call in conversation.served
        if isinstance(call, CheckpointedCall)
    ]
    return {"format": EXPORT, "version": VERSION, **contents(conversation), "calls": calls}


def _exported(message: Message, entry: Entry) -> Message:
    """In OpenAI's form, unless that would change the fingerprint by which a call's state knows it."""
    kept = {key: message[key] for key in ("id", "usage_metadata", "artifact") if message.get(key)}
    added = {"timestamp": entry.timestamp, "langchain": kept}
    converted = to_openai(message) | {key: value for key, value in added.items() if value}
    return converted if read(converted).digest() == entry.digest() else message


def is_ours(body: JsonObject) -> bool:
    return body.get("format") in (EXPORT, RECORDING)


def threads_in(body: JsonObject, place: str) -> list[JsonObject]:
    """The one thread of an export, or the several of a recording."""
    if body.get("version") not in (VERSION, str(VERSION)):
        raise InvalidInput(
            f"{place} is in version {body.get('version')!r} of its format, and this release reads version "
            f"{VERSION}. Upgrade threadview."
        )
    if body["format"] == EXPORT:
        return [body]
    threads = body.get("threads")
    if not isinstance(threads, list) or not all(isinstance(thread, dict) for thread in threads):
        raise InvalidInput(f'{place}: the recording\'s "threads" is not a list of objects. Record it again.')
    return [{"format": RECORDING, "model": body.get("model")} | thread for thread in threads]


def with_calls(conversation: Conversation, calls: Iterable[JsonObject], place: str) -> Conversation:
    """`conversation` with the calls that an export or a recording says were served."""
    try:
        served = [
            _exported_call(call) if "state" in call else _recorded_call(call, len(conversation.messages))
            for call in calls
        ]
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InvalidInput(
            f'{place}: "calls" is damaged ({cause}). Remove it, or save the file again.'
        ) from None
    state = served[-1].state if served and isinstance(served[-1], CheckpointedCall) else None
    return replace(conversation, state=state, load_served=partial(tuple, served))


def _exported_call(call: JsonObject) -> CheckpointedCall:
    _check_figures(call["state"]["last"], "room")
    pins, notes = (merge_pins(None, call[key]) for key in ("pins", "notes"))
    return CheckpointedCall(call["state"], pins, call["task"] and str(call["task"]), notes)


def _recorded_call(call: JsonObject, stored: int) -> RecordedCall:
    _check_figures(call["report"])
    report = Report.from_dict(call["report"])
    if not (_fates_are_whole(report) and report.stored <= stored):
        raise ValueError("a report is of other messages")
    return RecordedCall(list(map(read, messages_of(call["request"], "in a request"))), report)


def _fates_are_whole(report: Report) -> bool:
    """Whether the report gives a fate and a reason for each of its messages, once and in order."""
    covered = 0
    for start, stop, fate, reason in report.fates:
        if not (start == covered < stop and isinstance(fate, str) and isinstance(reason, str)):
            return False
        covered = stop
    return covered == report.stored


def _check_figures(figures: JsonObject, *more_names: str) -> None:
    numbers = [figures[name] for name in ("budget", "estimate", "reused", "whole")]
    numbers.append(figures["billed"] or 0)
    parts = figures["parts"]
    # Files that 0.1.0 saved have no part called "record".
    numbers += [parts[part] for part in PARTS if part != "record" or part in parts]
    numbers += [figures[name] for name in more_names]
    if not all(type(number) is int for number in numbers) or not figures.keys() >= set(RECORDED):
        raise ValueError("a figure is missing or is not a number")
