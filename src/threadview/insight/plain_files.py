"""Files that belong to no agent: lists of messages, request bodies, and our own exports and recordings."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from threadview.errors import InvalidInput
from threadview.formats import FORMATS, format_of, read
from threadview.formats.as_chat import Message
from threadview.insight.conversation import EXPORT, VERSION, Checkpointed, Conversation, Taped
from threadview.insight.dialects import EXAMPLE, is_message, read_saved
from threadview.insight.files import Value
from threadview.insight.readers import readers
from threadview.insight.readers.common import Kind, Saved
from threadview.thread.pins import merge_pins
from threadview.view.report import PARTS, Report
from threadview.view.view import RECORDED

RECORDING = "threadview-recording"

_WRAPPERS = ("body", "request", "values")
"""Where a batch file, a request log and a LangGraph server's thread state keep theirs."""
_REPLIES = ("response", "output", "completion", "choices", "chosen")
"""Where logs and data sets keep the reply to a request."""
_TRACED = ("observations", "output", "outputs", "spans", "child_runs")
_FIELDS: dict[str, tuple[Any, str]] = {
    "model": (str, "text"),
    "system": (str | list, "text or a list of blocks"),
    "tools": (list, "a list"),
    "response_format": (dict, "an object"),
    "tool_choice": (str | dict, "text or an object"),
    "thinking": (dict | str | bool, "an object"),
    "pins": (dict | list, "an object"),
    "task": (str, "text"),
    "notes": (dict, "an object"),
}
_EXAMPLE = f"[{EXAMPLE}]"


class NotAConversation(InvalidInput):
    """The file is sound JSON, but of something else."""


def may_start_with(data: Any) -> bool:
    return isinstance(data, list) or is_message(data) or _body(data) is not None


def find(values: Sequence[Value], name: str) -> list[Saved]:
    """The conversations among the JSON `values` of the file called `name`."""
    if len(values) == 1 and isinstance(items := values[0].data, list):
        several = bool(items) and (_is_trace(items[0]) or all(_body(item) is not None for item in items))
        found = [(f"{name}, conversation {n}", item) for n, item in enumerate(items, 1)] if several else []
        found = found or [(name, items)]
    elif all(_body(value.data) is None for value in values) and any(is_message(v.data) for v in values):
        return [Saved(partial(_of_lines, values, name))]
    else:
        found = [(f"{name}, line {line}" if len(values) > 1 else name, data) for line, data in values]
    bodies = [(place, body) for place, data in found for body in _bodies(data, place)]
    saved = [Saved(partial(_conversation, place, body), _name(body)) for place, body in bodies]
    if saved and bodies[0][1].get("format") == RECORDING:
        # Its threads are versions of one conversation, so the first can stand for it.
        return [replace(saved[0], beside=[replace(other, kind=Kind.VERSION) for other in saved[1:]])]
    return saved


def messages_of(saved: Iterable[Any], place: str) -> list[Message]:
    items = list(saved)
    return read_saved(items, [f"{place}, message {position}" for position in range(len(items))])


def _of_lines(values: Sequence[Value], name: str) -> Conversation:
    messages = read_saved(
        [value.data for value in values], [f"{name}, line {value.line}" for value in values]
    )
    return Conversation(messages)


def _body(data: Any) -> dict[str, Any] | None:
    """`data` as an object with `messages`, if it is a whole conversation."""
    if isinstance(data, list):
        return None if data and isinstance(data[0], str) else {"messages": data}
    if not isinstance(data, dict):
        return None
    if "messages" in data or data.get("format") == RECORDING:
        return data
    holds_messages = isinstance(data.get("input") or data.get("contents"), str | list)
    if holds_messages and not is_message(data) and _is_request(data):
        return data
    inner = next((data[key] for key in _WRAPPERS if isinstance(data.get(key), dict)), None)
    replies = {key: data[key] for key in _REPLIES if key in data}
    return (body := _body(inner)) and {"name": _name(data)} | replies | body


def _is_trace(data: Any) -> bool:
    return isinstance(data, dict) and "observations" in data


def _is_request(data: dict[str, Any]) -> bool:
    """Traces and data sets have an "input" too, which is only a small part of what they hold."""
    if any(data.get(key) for key in _TRACED):
        return False
    is_vague = isinstance(data.get("input"), str) and data.keys().isdisjoint(
        ("model", "instructions", "tools")
    )
    return not (is_vague and len(data) > 1) and any(one.recognises(data) for one in FORMATS.values())


def _bodies(data: Any, place: str) -> list[dict[str, Any]]:
    body = _body(data)
    if body is None:
        raise not_a_conversation(data, place)
    if body.get("format") in (EXPORT, RECORDING) and body.get("version") not in (VERSION, str(VERSION)):
        raise InvalidInput(
            f"{place} is in version {body.get('version')!r} of its format, and this release reads version "
            f"{VERSION}. Upgrade threadview."
        )
    if body.get("format") != RECORDING:
        return [body]
    threads = body.get("threads")
    if not isinstance(threads, list) or not all(isinstance(thread, dict) for thread in threads):
        raise InvalidInput(f'{place}: the recording\'s "threads" is not a list of objects. Record it again.')
    return [{"format": RECORDING, "model": body.get("model")} | thread for thread in threads]


def not_a_conversation(data: Any, place: str) -> InvalidInput:
    fields = data if isinstance(data, dict) else {}
    has = f" Its fields are {', '.join(list(fields)[:8])[:120]}." if fields else ""
    if any(key in fields for key in _TRACED):
        has += " It looks like a trace: save the input of its last model call, which holds the whole thread."
    return NotAConversation(
        f'{place} is not a conversation.{has} Give a list like {_EXAMPLE}, an object with "messages", or a '
        f"file from one of these: {', '.join(reader.NAME for reader in readers())}."
    )


def _name(body: dict[str, Any]) -> str:
    names = (body.get(key) for key in ("name", "thread_id", "id", "custom_id"))
    return next((str(name) for name in names if isinstance(name, str | int) and name != ""), "")


def _from_request(place: str, body: dict[str, Any]) -> dict[str, Any]:
    """A provider's request body, with its parts under the names that a saved conversation uses."""
    try:
        format = format_of(body, "anthropic" if "messages" in body else None)
        request = format.request(body)
        system = request.system and read(request.system, format=format).text
    except InvalidInput as error:
        raise InvalidInput(f"{place}: {error}") from None
    if "messages" in body:
        return body | {"response_format": request.response_format}
    messages = [{"role": "user", "content": one} if isinstance(one, str) else one for one in request.messages]
    model = request.model and format.model(request.model, None)
    return body | request.schemas | {"messages": messages, "system": system, "model": model}


def _conversation(place: str, body: dict[str, Any]) -> Conversation:
    if "output_config" in body or ("messages" not in body and body.get("format") != RECORDING):
        body = _from_request(place, body)
    if not isinstance(saved := body.get("messages"), list) or not saved:
        raise InvalidInput(f"{place} has no list of messages, or an empty one. Give one like {_EXAMPLE}.")
    body = body | {"tools": body.get("tools") or body.get("functions")}  # OpenAI's older name.
    fields = {key: body[key] for key in _FIELDS if body.get(key)}
    is_ours = body.get("format") in (EXPORT, RECORDING)
    if not is_ours:  # Data sets use these names too, for things that no model was sent.
        fields.pop("notes", None)
        if not isinstance(fields.get("task"), str):
            fields.pop("task", None)
    for key, value in fields.items():
        if not isinstance(value, _FIELDS[key][0]):
            raise InvalidInput(f'{place}: "{key}" should be {_FIELDS[key][1]}. Correct it or remove it.')
    if not all(isinstance(tool, dict) for tool in fields.get("tools", ())):
        raise InvalidInput(f'{place}: "tools" should be a list of schemas. Correct it or remove it.')
    try:
        fields["pins"] = merge_pins(None, fields.get("pins"))
        fields["notes"] = merge_pins(None, fields.get("notes"))
    except (InvalidInput, TypeError):
        raise InvalidInput(f'{place}: a pin or a note is not text. Write {{"key": "text"}}.') from None
    if "system" in fields:
        read_saved([{"role": "system", "content": fields["system"]}], [f'{place}, "system"'])
    conversation = Conversation(messages_of(saved, place), **fields)
    if not is_ours:
        conversation.remarks = [
            f'Its "{key}" is not read. If that is a reply, add it to the messages.'
            for key in _REPLIES
            if body.get(key)
        ]
        return conversation
    try:
        served = [_served(call, len(conversation.messages)) for call in body.get("calls") or ()]
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InvalidInput(
            f'{place}: "calls" is damaged ({cause}). Remove it, or save the file again.'
        ) from None
    state = served[-1].state if served and isinstance(served[-1], Checkpointed) else None
    return replace(conversation, state=state, history=lambda: served)


def _served(call: dict[str, Any], stored: int) -> Checkpointed | Taped:
    figures = call["state"]["last"] if "state" in call else call["report"]
    numbers = [figures[name] for name in ("budget", "estimate", "reused", "whole")] + [figures["billed"] or 0]
    numbers += [figures["parts"][part] for part in PARTS if part != "record" or part in figures["parts"]] + (
        [figures["room"]] if "state" in call else []
    )
    if not all(type(number) is int for number in numbers) or not figures.keys() >= set(RECORDED):
        raise ValueError("a figure is missing or is not a number")
    if "state" in call:
        pins, notes = (merge_pins(None, call[key]) for key in ("pins", "notes"))
        return Checkpointed(call["state"], pins, call["task"] and str(call["task"]), notes)
    report = Report.from_dict(figures)
    edges = [0, *(span.stop for span in report.fates)]
    follows = all(span.start == edge < span.stop for span, edge in zip(report.fates, edges, strict=False))
    worded = all(isinstance(word, str) for span in report.fates for word in (span.fate, span.reason))
    if not follows or not worded or not edges[-1] == report.stored <= stored:
        raise ValueError("a report is of other messages")
    return Taped(list(map(read, messages_of(call["request"], "in a request"))), report)
