"""Gemini's list of contents: whose each one is, which call a response answers, and writing them anew."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Any

from threadview.errors import InvalidInput
from threadview.formats.content.editing import edit_blocks
from threadview.formats.content.reading import read_content
from threadview.formats.content.spelling import BlockKind
from threadview.formats.format import Outgoing, Source
from threadview.formats.gemini_parts import (
    PARTS,
    edit_response,
    either_case,
    new_response,
    read_response,
)
from threadview.formats.objects import RawMessages, field
from threadview.thread.entry import Call, Entry

_SEARCHED_FOR_CALL = 8
"""How many contents back the call that a made-up response answers is looked for."""


class Side(Enum):
    """Whose an item of `contents` is. Neighbours on one side are read together, except for `MESSAGE`."""

    MODEL = auto()
    RESPONSES = auto()
    """It holds the results of calls."""
    USER_PART = auto()
    """A bare part, which the SDK puts into one message with those beside it."""
    MESSAGE = auto()
    """A whole message from the user."""


def listed(value: Any) -> Sequence[Any]:
    """Wherever Gemini takes a list, the SDK also takes one item alone."""
    return value if isinstance(value, list | tuple) else [value]


def is_content(message: object) -> bool:
    """Whether `message` is a whole content, and not a bare part or a list of parts."""
    if isinstance(message, dict):
        return "parts" in message or "role" in message
    return hasattr(message, "parts") or field(message, "role") is not None


def parts_of(messages: RawMessages) -> list[Any]:
    parts: list[Any] = []
    for message in messages:
        parts += listed(field(message, "parts") or [] if is_content(message) else message)
    return parts


def as_part(part: object) -> Any:
    """Inside a content, the SDK takes no bare string."""
    return PARTS.new_text(part) if isinstance(part, str) else part


def side_of(message: object) -> Side:
    role, parts = _checked_role(message), parts_of([message])
    if role == "model" or (not role and _has_part(parts, "functionCall")):
        return Side.MODEL
    if _has_part(parts, "functionResponse"):
        return Side.RESPONSES
    return Side.MESSAGE if is_content(message) or isinstance(message, list) else Side.USER_PART


def _checked_role(message: object) -> str:
    if field(message, "content"):
        raise InvalidInput('it has "content" where "parts" is expected')
    role = str(field(message, "role") or "").strip().lower()
    if role not in ("", "user", "model", "system", "function", "tool"):
        raise InvalidInput(f"its role is {role[:40]!r}, not user or model")
    return role


def _has_part(parts: Sequence[object], name: str) -> bool:
    return any(either_case(part, name) for part in parts)


def with_ids(calls: tuple[Call, ...], start: int) -> tuple[Call, ...]:
    """Gemini's calls need no ids, so those without one are named by where they are stored."""
    return tuple(call._replace(id=call.id or f"{start:06}{number:03}") for number, call in enumerate(calls))


def calls_before(messages: RawMessages, stop: int) -> list[Call]:
    """The calls of the reply that comes last before `stop`."""
    while stop > 0 and (side := side_of(messages[stop - 1])) is not Side.MODEL:
        if side is Side.RESPONSES:
            return []
        stop -= 1
    start = stop
    while start > 0 and side_of(messages[start - 1]) is Side.MODEL:
        start -= 1
    blocks = [PARTS.fields(part) for part in parts_of(messages[start:stop])]
    return list(
        with_ids(tuple(PARTS.call(one) for one in blocks if PARTS.kind(one) is BlockKind.CALL), start)
    )


def read_responses(parts: Sequence[object], calls: list[Call], start: int, stop: int) -> list[Source]:
    """An entry for each response to `calls`, then one for the other parts."""
    sources, rest = [], []
    for at, part in enumerate(parts):
        if answer := either_case(part, "functionResponse"):
            sources.append(Source(read_response(part, _take_call(calls, answer)), start, stop, (at,)))
        else:
            rest.append(at)
    if rest:
        entry = read_content(Entry("user"), [parts[at] for at in rest], PARTS)
        sources.append(Source(entry, start, stop, tuple(rest)))
    return sources


def _take_call(unanswered: list[Call], answer: object) -> str:
    """Remove the call with the id of `answer`, or else the first with its name, and return that call's id."""
    given, name = str(field(answer, "id") or ""), field(answer, "name")
    by_id = next((call for call in unanswered if call.id == given), None) if given else None
    call = by_id or next((call for call in unanswered if call.name == name), None)
    if call is None:
        return given
    unanswered.remove(call)
    return call.id


def rebuild(messages: RawMessages, turn: Sequence[Outgoing], earlier: RawMessages) -> list[Any]:
    """One content for all the responses, and one for each other entry: Gemini wants no text among them."""
    responses, contents = [], []
    for entry, source in turn:
        parts = _edited_parts(messages, entry, source, earlier)
        if entry.role == "tool":
            responses += parts
            continue
        stored = messages[source.start] if source else None
        own = stored if isinstance(stored, Mapping) and is_content(stored) else {}
        contents.append({**own, "role": "model" if entry.role == "assistant" else "user", "parts": parts})
    return [{"role": "user", "parts": responses}, *contents] if responses else contents


def _edited_parts(
    messages: RawMessages, entry: Entry, source: Source | None, earlier: RawMessages
) -> list[Any]:
    if source is None and entry.role == "tool":
        return [new_response(entry, parts_of(earlier[-_SEARCHED_FOR_CALL:]))]
    if source is None:
        return [PARTS.new_text(entry.text)]
    parts = parts_of(messages[source.start : source.stop])
    parts = parts if source.blocks is None else [parts[at] for at in source.blocks]
    if entry.role == "tool":
        return parts if entry == source.entry else [edit_response(parts[0], source.entry, entry)]
    return list(map(as_part, _edit_message(parts, source.entry, entry)))


def _edit_message(parts: Sequence[object], before: Entry, after: Entry) -> list[Any]:
    """Calls are matched to their parts by id, so the ids that `with_ids` made up are first taken off."""
    ids = [PARTS.call_id(block) for block in map(PARTS.fields, parts) if PARTS.kind(block) is BlockKind.CALL]
    old = [call._replace(id=given) for given, call in zip(ids, before.calls, strict=True)]
    new = [call if given else call._replace(id="") for given, call in zip(ids, after.calls, strict=False)]
    return edit_blocks(parts, before._replace(calls=tuple(old)), after._replace(calls=tuple(new)), PARTS)
