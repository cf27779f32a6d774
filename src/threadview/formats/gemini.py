"""Gemini's generateContent: its REST body in either case, and the arguments of the google-genai SDK."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Any

from threadview.errors import InvalidInput, UnreadableBody
from threadview.formats.content.editing import edit_blocks
from threadview.formats.content.reading import read_content
from threadview.formats.content.spelling import BlockKind
from threadview.formats.format import Body, BodyFormat, Outgoing, RequestParts, Source
from threadview.formats.gemini_parts import (
    PARTS,
    edit_response,
    get,
    key_in,
    new_response,
    read_response,
    snake,
)
from threadview.formats.objects import Fields, JsonObject, RawMessages, field, fields_of
from threadview.formats.turns import turns, whole_runs
from threadview.formats.usage import Usage, tokens
from threadview.thread.entry import Call, Entry


class _Side(Enum):
    """Neighbours on one side are read together, except whole messages from the user."""

    MODEL = auto()
    RESPONSES = auto()
    USER_PART = auto()
    MESSAGE = auto()


class Gemini(BodyFormat):
    name = "gemini"
    provider = "google_genai"
    overflow_phrases = (
        "exceeds the maximum number of tokens allowed|request payload size exceeds the limit",
    )
    history_fields = ("previous_interaction_id",)

    def recognises(self, body: Body) -> bool:
        return "contents" in body

    def request(self, body: Body) -> RequestParts:
        if (contents := body.get("contents")) is None:
            raise UnreadableBody(
                'The body\'s "contents" is missing. In the gemini format it holds the messages.'
            )
        settings = body.get("config") or body  # The SDK gathers them all under `config`.
        generation = get(settings, "generationConfig") or settings
        system = get(settings, "systemInstruction")
        schema = get(generation, "responseJsonSchema") or get(generation, "responseSchema")
        mode = field(get(get(settings, "toolConfig"), "functionCallingConfig"), "mode")
        return RequestParts(
            _listed(contents),
            {"role": "system", "parts": _parts(_listed(system))} if system else None,
            [_schema(tool) for tool in _listed(get(settings, "tools") or [])] or None,
            schema and _response_format(schema),
            "any" if str(getattr(mode, "value", mode)).upper() == "ANY" else None,
            model=body.get("model"),
        )

    def body(self, original: Body, instructions: list[Any], messages: list[Any]) -> JsonObject:
        given = original["contents"]
        if instructions and get(original.get("config") or original, "cachedContent"):
            # A request that names a cache may not have instructions of its own.
            return {**original, "contents": [{"role": "user", "parts": instructions[0]["parts"]}, *messages]}
        is_same = not isinstance(given, list | tuple) and len(messages) == 1 and messages[0] is given
        body = {**original, "contents": given if is_same else messages}
        return _with_system(body, instructions[0]["parts"]) if instructions else body

    def recognises_message(self, message: Fields) -> bool:
        return "parts" in message and not message.get("content")

    def as_chat(self, messages: RawMessages, source: Source) -> JsonObject:
        message = super().as_chat(messages, source)
        if source.entry.reasoning is None:
            return message
        parts = _parts(messages[source.start : source.stop])
        signatures = filter(None, (get(part, "thoughtSignature") for part in parts))
        details = [{"type": "reasoning.encrypted", "data": signature} for signature in signatures]
        return message | {"reasoning": source.entry.reasoning.text, "reasoning_details": details}

    def run_end(self, messages: RawMessages, start: int) -> int:
        """A streamed reply is stored as many contents, and the SDK takes bare parts among them too."""
        side, stop = _side(messages[start]), start + 1
        while side is not _Side.MESSAGE and stop < len(messages) and _side(messages[stop]) is side:
            stop += 1
        return stop

    def decode(self, messages: RawMessages, start: int, stop: int) -> list[Source]:
        side, parts = _side(messages[start]), _parts(messages[start:stop])
        if side is _Side.RESPONSES:
            return _read_responses(parts, _calls_before(messages, start), start, stop)
        if side is _Side.MODEL:
            entry = read_content(Entry("assistant"), parts, PARTS)
            sendable = all(_parts([message]) for message in messages[start:stop])  # None may be empty.
            return [Source(entry._replace(calls=_with_ids(entry.calls, start)), start, stop, None, sendable)]
        is_system = field(messages[start], "role") == "system"
        return [Source(read_content(Entry("system" if is_system else "user"), parts, PARTS), start, stop)]

    def encode(self, messages: RawMessages, outgoing: Sequence[Outgoing]) -> list[Any]:
        def count_parts(source: Source) -> int:
            return len(_parts(messages[source.start : source.stop]))

        contents: list[Any] = []
        for turn in turns(outgoing):
            runs = whole_runs(turn, count_parts) or []
            # A reply with calls must be one content, and so must all the responses to it.
            must_be_one = turn[0][0].role == "tool" or bool(turn[0][0].calls)
            is_split = bool(runs) and must_be_one and runs[-1].stop - runs[0].start != 1
            if len(runs) == 1 and not (is_split and _is_content(messages[runs[0].start])):
                contents += messages[runs[0].start : runs[0].stop]
            else:
                contents += _rebuild(messages, turn, contents)
        return contents

    def instructions(self, systems: RawMessages, added: str, messages: RawMessages) -> list[Any]:
        parts = [*_parts(systems), *([PARTS.new_text(added)] if added else [])]
        return [{"role": "system", "parts": parts}] if parts else []

    def usage_in(self, reply: Fields) -> Fields | None:
        return fields_of(get(reply, "usageMetadata")) or super().usage_in(reply)

    def read_usage(self, usage: Fields) -> Usage | None:
        """What the provider's own tools added is counted apart, so the prompt's count is never a sum."""

        def count(name: str) -> int:
            return tokens(usage, name) or tokens(usage, snake(name))

        if total := count("promptTokenCount"):
            output = count("candidatesTokenCount") + count("thoughtsTokenCount")
            return Usage(total, count("cachedContentTokenCount"), 0, output)
        if total := count("totalInputTokens"):  # The Interactions API.
            output = count("totalOutputTokens") + count("totalThoughtTokens")
            return Usage(total, count("totalCachedTokens"), 0, output)
        return None


def _listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


def _is_content(message: Any) -> bool:
    if isinstance(message, dict):
        return "parts" in message or "role" in message
    return hasattr(message, "parts") or field(message, "role") is not None


def _parts(messages: RawMessages) -> list[Any]:
    parts: list[Any] = []
    for message in messages:
        parts += _listed(field(message, "parts") or [] if _is_content(message) else message)
    return parts


def _side(message: Any) -> _Side:
    role = str(field(message, "role") or "").strip().lower() or None
    if field(message, "content"):
        raise InvalidInput('it has "content" where "parts" is expected')
    if role not in (None, "user", "model", "system", "function", "tool"):
        raise InvalidInput(f"its role is {role[:40]!r}, not user or model")
    parts = _parts([message])
    if role == "model" or (role is None and any(get(part, "functionCall") for part in parts)):
        return _Side.MODEL
    if any(get(part, "functionResponse") for part in parts):
        return _Side.RESPONSES
    return _Side.MESSAGE if _is_content(message) or isinstance(message, list) else _Side.USER_PART


def _with_ids(calls: tuple[Call, ...], start: int) -> tuple[Call, ...]:
    """Gemini's calls need no ids, so those without one are named by where they are stored."""
    return tuple(call._replace(id=call.id or f"{start:06}{number:03}") for number, call in enumerate(calls))


def _calls_before(messages: RawMessages, stop: int) -> list[Call]:
    """The calls of the reply that comes last before `stop`."""
    while stop > 0 and (side := _side(messages[stop - 1])) is not _Side.MODEL:
        if side is _Side.RESPONSES:
            return []
        stop -= 1
    start = stop
    while start > 0 and _side(messages[start - 1]) is _Side.MODEL:
        start -= 1
    blocks = [PARTS.fields(part) for part in _parts(messages[start:stop])]
    return list(
        _with_ids(tuple(PARTS.call(one) for one in blocks if PARTS.kind(one) is BlockKind.CALL), start)
    )


def _read_responses(parts: list[Any], calls: list[Call], start: int, stop: int) -> list[Source]:
    """A response answers the call with its id, or else the first unanswered call with its name."""
    sources, rest = [], []
    for at, part in enumerate(parts):
        if not (answer := get(part, "functionResponse")):
            rest.append(at)
            continue
        given, name = str(field(answer, "id") or ""), field(answer, "name")
        by_id = next((call for call in calls if call.id == given), None) if given else None
        if call := by_id or next((call for call in calls if call.name == name), None):
            calls.remove(call)
        sources.append(Source(read_response(part, call.id if call else given), start, stop, (at,)))
    if rest:
        entry = read_content(Entry("user"), [parts[at] for at in rest], PARTS)
        sources.append(Source(entry, start, stop, tuple(rest)))
    return sources


def _rebuild(messages: RawMessages, turn: Sequence[Outgoing], earlier: list[Any]) -> list[Any]:
    """One content for all the responses, and one for each other entry: Gemini wants no text among them."""
    responses, contents = [], []
    for entry, source in turn:
        parts = _edited_parts(messages, entry, source, earlier)
        if entry.role == "tool":
            responses += parts
            continue
        stored = messages[source.start] if source else None
        own = stored if isinstance(stored, Mapping) and _is_content(stored) else {}
        contents.append({**own, "role": "model" if entry.role == "assistant" else "user", "parts": parts})
    return [{"role": "user", "parts": responses}, *contents] if responses else contents


def _edited_parts(
    messages: RawMessages, entry: Entry, source: Source | None, earlier: list[Any]
) -> list[Any]:
    if source is None:
        return [
            new_response(entry, _parts(earlier[-8:])) if entry.role == "tool" else PARTS.new_text(entry.text)
        ]
    parts = _parts(messages[source.start : source.stop])
    parts = parts if source.blocks is None else [parts[at] for at in source.blocks]
    if entry.role == "tool":
        return parts if entry == source.entry else [edit_response(parts[0], source.entry, entry)]
    # Calls are matched to their parts by the ids that those really have.
    ids = [PARTS.call_id(block) for block in map(PARTS.fields, parts) if PARTS.kind(block) is BlockKind.CALL]
    held = tuple(call._replace(id=given) for given, call in zip(ids, source.entry.calls, strict=True))
    calls = tuple(
        call if given else call._replace(id="") for given, call in zip(ids, entry.calls, strict=False)
    )
    edited = edit_blocks(parts, source.entry._replace(calls=held), entry._replace(calls=calls), PARTS)
    return list(map(_as_part, edited))


def _as_part(part: Any) -> Any:
    """Inside a content, the SDK takes no bare string."""
    return PARTS.new_text(part) if isinstance(part, str) else part


def _schema(value: Any) -> Any:
    """An SDK object as a dict. Functions and pydantic classes are left for the token counter to describe."""
    if hasattr(value, "model_dump") and not isinstance(value, type):
        return value.model_dump(mode="json", exclude_none=True)
    return value


def _response_format(schema: Any) -> Any:
    schema = _schema(schema)
    if isinstance(schema, str | int | float | list):
        raise UnreadableBody(f"The response schema is a {type(schema).__name__}. Pass a schema or a type.")
    if isinstance(schema, Mapping):
        return {"type": "json_schema", "json_schema": {"name": "", "schema": schema}}
    if isinstance(schema, type) and hasattr(schema, "model_json_schema"):
        return schema
    from pydantic import (
        TypeAdapter,
    )  # Only the SDK takes a type such as `list[Recipe]`, and it needs pydantic.

    return _response_format(TypeAdapter(schema).json_schema())


def _with_system(body: JsonObject, parts: list[Any]) -> JsonObject:
    # A REST body names no model, or names it as a path.
    is_bare_call = body.keys() == {"model", "contents"} and "/" not in str(body["model"])
    is_sdk = "config" in body or is_bare_call
    settings = body.get("config") or {} if is_sdk else body
    given = get(settings, "systemInstruction")
    if given and _parts(_listed(given)) == parts:
        return body
    system = {
        **(given if isinstance(given, Mapping) and _is_content(given) else {}),
        "parts": list(map(_as_part, parts)),
    }
    if not is_sdk:
        return body | {key_in(body, "systemInstruction"): system}
    if isinstance(settings, Mapping):
        key = "systemInstruction" if "systemInstruction" in settings else "system_instruction"
        return body | {"config": {**settings, key: system}}
    checked = type(settings)(system_instruction=system).system_instruction
    return body | {"config": settings.model_copy(update={"system_instruction": checked})}
