"""Finding the conversation in a file, whichever library saved it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any, BinaryIO, cast

from threadview.errors import InvalidInput
from threadview.formats import FORMATS, format_of, read
from threadview.formats.as_chat import Message
from threadview.insight.conversation import EXPORT, VERSION, Checkpointed, Conversation, Taped
from threadview.insight.dialects import EXAMPLE, is_message, read_saved
from threadview.insight.files import Value, parse, read_text
from threadview.thread.pins import merge_pins
from threadview.view.report import PARTS, Report
from threadview.view.view import RECORDED

RECORDING = "threadview-recording"

_WRAPPERS = ("body", "request", "values")
"""Where a batch file, a request log and a LangGraph server's thread state keep theirs."""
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


def load(
    source: str | Path | BinaryIO, *, thread: str | None = None, name: str | None = None
) -> Conversation:
    """The conversation in a JSON or JSON Lines file. Of several, `thread` chooses by name or by number.

    `name` is what errors call the file.
    """
    source = Path(source) if isinstance(source, str) else source
    name = name or str(source)
    parsed = parse(read_text(source, name), name)
    first = next(parsed)
    # Before the rest is parsed, which in a large file of something else would take a minute.
    if not (isinstance(first.data, list) or is_message(first.data) or _body(first.data)):
        raise _not_a_conversation(first.data, f"{name}, line {first.line}" if next(parsed, None) else name)
    values = [first, *parsed]
    if len(values) == 1 and isinstance(items := values[0].data, list):
        several = bool(items) and all(_body(item) is not None for item in items)
        found = [(f"{name}, conversation {n}", item) for n, item in enumerate(items, 1)] if several else []
        found = found or [(name, items)]
    elif all(_body(value.data) is None for value in values) and any(is_message(v.data) for v in values):
        return _of_lines(values, name)
    else:
        found = [(f"{name}, line {line}" if len(values) > 1 else name, data) for line, data in values]
    bodies = [(place, body) for place, data in found for body in _bodies(data, place)]
    names = [_name(body) for _, body in bodies]
    # A recording's threads are versions of one conversation, so the first can stand for it.
    takes_first = thread is None and bool(bodies) and bodies[0][1].get("format") == RECORDING
    chosen = 0 if takes_first else _choose(names, thread, name)
    conversation = _conversation(*bodies[chosen])
    conversation.others = names[1:] if takes_first else ()
    conversation.name = names[chosen] or Path(name).name + (f" #{chosen + 1}" if len(bodies) > 1 else "")
    return conversation


def example() -> Conversation:
    """A made-up session with an on-call agent, which comes with threadview."""
    with (files("threadview.insight") / "assets" / "example.json").open("rb") as file:
        return load(cast(BinaryIO, file), name="example")


def _choose(names: Sequence[str], wanted: str | None, holder: str) -> int:
    """Which of the conversations called `names` is `wanted`."""
    if not names:
        raise InvalidInput(f"{holder} holds no conversations.")
    if wanted is None and len(names) == 1:
        return 0
    if wanted and names.count(wanted) == 1:
        return names.index(wanted)
    numbers = [str(number) for number in range(1, len(names) + 1)]
    if wanted in numbers:
        return numbers.index(wanted)
    named = ", ".join(repr(name[:60]) for name in names[:5] if name) + (", ..." if len(names) > 5 else "")
    fault = "" if wanted is None else f", and {'several are' if wanted in names else 'none is'} {wanted!r}"
    raise InvalidInput(
        f"{holder} holds {len(names):,} conversation{'s' * (len(names) > 1)}{fault}. Choose with --thread: "
        f"a number from 1 to {len(names)}" + (f", or a name ({named})." if any(names) else ".")
    )


def messages_of(saved: Iterable[Any], place: str) -> list[Message]:
    items = list(saved)
    return read_saved(items, [f"{place}, message {position}" for position in range(len(items))])


def _of_lines(values: list[Value], name: str) -> Conversation:
    messages = read_saved(
        [value.data for value in values], [f"{name}, line {value.line}" for value in values]
    )
    return Conversation(messages, Path(name).name)


def _body(data: Any) -> dict[str, Any] | None:
    """`data` as an object with `messages`, if it is a whole conversation."""
    if isinstance(data, list):
        return None if data and isinstance(data[0], str) else {"messages": data}
    if not isinstance(data, dict):
        return None
    if "messages" in data or data.get("format") == RECORDING:
        return data
    holds_messages = isinstance(data.get("input") or data.get("contents"), str | list)
    if holds_messages and not is_message(data) and any(one.recognises(data) for one in FORMATS.values()):
        return data
    inner = next((data[key] for key in _WRAPPERS if isinstance(data.get(key), dict)), None)
    return (body := _body(inner)) and {"name": _name(data)} | body


def _bodies(data: Any, place: str) -> list[dict[str, Any]]:
    body = _body(data)
    if body is None:
        raise _not_a_conversation(data, place)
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


def _not_a_conversation(data: Any, place: str) -> InvalidInput:
    has = f" Its fields are {', '.join(list(data)[:8])[:120]}." if isinstance(data, dict) and data else ""
    return InvalidInput(
        f'{place} is not a conversation.{has} Give a list like {_EXAMPLE}, or an object with "messages".'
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
