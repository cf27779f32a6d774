"""OpenAI's Responses API. The items of one reply, such as reasoning, text and calls, are one entry."""

from collections.abc import Sequence
from typing import Any

from threadview.errors import InvalidInput
from threadview.formats.content.calls import call_id
from threadview.formats.content.editing import edit_blocks, edit_content
from threadview.formats.content.joining import join_contents
from threadview.formats.content.reading import read_content
from threadview.formats.content.spelling import Block
from threadview.formats.content.typed import INPUT_PARTS
from threadview.formats.format import (
    Body,
    BodyFormat,
    Outgoing,
    RequestParts,
    Source,
    is_unchanged,
    with_extra_body,
)
from threadview.formats.objects import Fields, JsonObject, RawMessages, field, fields_of
from threadview.formats.responses_items import (
    OUTPUT_OF,
    REPLY_ITEMS,
    edit_output,
    is_output,
    new_output,
    read_output,
)
from threadview.formats.usage import Usage, tokens
from threadview.thread.entry import Entry, Role, to_json

_ROLES: dict[str, Role] = {"user": "user", "system": "system", "developer": "system"}
_ITEM_ENDINGS = ("reasoning", "compaction", "program", "_call", "_output", "_tools", "_request", "_response")


class _Instructions(JsonObject):
    """A system message that stands for the body's `instructions` field, and goes back there."""

    def __init__(self, text: object) -> None:
        super().__init__(role="system", content=text)


class OpenAIResponses(BodyFormat):
    name = "openai-responses"
    provider = "openai-responses"
    text_type = "input_text"
    history_fields = ("previous_response_id", "conversation")

    def recognises(self, body: Body) -> bool:
        is_interaction = "previous_interaction_id" in body or "system_instruction" in body  # Gemini's.
        return (
            "messages" not in body
            and not is_interaction
            and any(map(body.get, ("input", *self.history_fields)))
        )

    def request(self, body: Body) -> RequestParts:
        sent = with_extra_body(body)
        shape = fields_of(sent.get("text")).get("format") or sent.get("text_format")
        return RequestParts(
            self._items(body),
            system=_Instructions(body["instructions"]) if body.get("instructions") else None,
            tools=sent.get("tools") or None,
            response_format=None if not shape or field(shape, "type") == "text" else shape,
            tool_choice=sent.get("tool_choice") or None,
            model=body.get("model"),
            inserted=fields_of(sent.get("prompt")).get("variables"),
        )

    def _items(self, body: Body) -> RawMessages:
        given = body.get("input")
        if isinstance(given, str):
            return [{"role": "user", "content": given}]
        if given is None and (body.get("prompt") or self.held_history(body)):
            return []
        return self.list_in(body, "input")

    def body(self, original: Body, instructions: list[Any], messages: list[Any]) -> JsonObject:
        body = dict(original)
        if instructions and isinstance(instructions[0], _Instructions):
            body["instructions"], instructions = instructions[0]["content"], instructions[1:]
        items = [*instructions, *messages]
        given = original.get("input")
        if items and not (isinstance(given, str) and items == [{"role": "user", "content": given}]):
            body["input"] = items
        return body

    def model(self, chosen: Any, named: str | None) -> Any:
        """OpenAI's models are billed differently here than in Chat Completions, and take more."""
        if not isinstance(chosen, str):
            return super().model(chosen, named)
        provider, _, name = chosen.partition(":")
        if not name:
            return super().model(None, chosen)
        return f"{provider}-responses:{name}" if provider.endswith("openai") else chosen

    def held_history(self, body: Body) -> str | None:
        items = body.get("input")
        listed = items if isinstance(items, list | tuple) else ()
        refers = any(map(_is_reference, [one for one in listed if type(one) is not dict or "id" in one]))
        return super().held_history(body) or ("item_reference" if refers else None)

    def recognises_message(self, message: Fields) -> bool:
        kind = str(message.get("type"))
        return kind.endswith(_ITEM_ENDINGS) and "tool_call_id" not in message

    def as_chat(self, messages: RawMessages, source: Source) -> JsonObject:
        thoughts = [item for item in messages[source.start : source.stop] if item.get("type") == "reasoning"]
        return super().as_chat(messages, source) | ({"reasoning_details": thoughts} if thoughts else {})

    def run_end(self, messages: RawMessages, start: int) -> int:
        stop = start
        while stop < len(messages) and _is_reply(messages[stop]):
            stop += 1
        return max(stop, start + 1)

    def decode(self, messages: RawMessages, start: int, stop: int) -> list[Source]:
        if _is_reply(messages[start]):
            return [Source(read_content(Entry("assistant"), messages[start:stop], REPLY_ITEMS), start, stop)]
        item = fields_of(messages[start])
        if is_output(item):
            return [Source(read_output(item), start, stop)]
        role = _ROLES.get(item.get("role", ""))
        if role is None or ((item.get("type") or "message") == "message" and "content" not in item):
            raise InvalidInput("it is neither a message with a role and content, nor an item with a type")
        if "content" not in item:  # Such as `additional_tools`.
            return [Source(Entry(role, opaque=to_json([item])), start, stop)]
        return [Source(read_content(Entry(role), item["content"], INPUT_PARTS), start, stop)]

    def encode(self, messages: RawMessages, outgoing: Sequence[Outgoing]) -> list[Any]:
        items: list[Any] = []
        for entry, source in outgoing:
            if source is None:
                items.append(_create(entry, items))
            elif is_unchanged((entry, source)):
                items += messages[source.start : source.stop]
            else:
                items += _rewrite(messages[source.start : source.stop], source.entry, entry)
        return items

    def instructions(self, systems: RawMessages, added: str, messages: RawMessages) -> list[Any]:
        if not added:
            return list(systems)
        if not systems:
            return [_Instructions(added)]
        last = fields_of(systems[-1])
        if "content" not in last:
            return [*systems, {"role": "developer", "content": added}]
        content = join_contents([last["content"], added], INPUT_PARTS)
        joined = _Instructions(content) if isinstance(last, _Instructions) else {**last, "content": content}
        return [*systems[:-1], joined]

    def usage_in(self, reply: Fields) -> Fields | None:
        """Only the reply's items show that the provider ran tools, so that is noted in the usage."""
        response = fields_of(reply.get("response")) or reply
        usage = super().usage_in(response)
        output = response.get("output")
        if usage and isinstance(output, list) and any(map(_ran_on_server, output)):
            return {**usage, "summed": True}
        return usage

    def read_usage(self, usage: Fields) -> Usage | None:
        details = "input_tokens_details"
        if details not in usage or not (total := tokens(usage, "input_tokens")):
            return None
        return Usage(
            total,
            cached=tokens(usage, details, "cached_tokens"),
            cache_write=tokens(usage, details, "cache_write_tokens"),
            output=tokens(usage, "output_tokens"),
            summed=usage.get("summed") is True,
        )


def _is_reference(item: object) -> bool:
    """Whether the item only names one that the server holds. Its type may be left out."""
    if kind := field(item, "type"):
        return bool(kind == "item_reference")
    return not field(item, "role") and bool(field(item, "id"))


def _is_reply(item: object) -> bool:
    """Whether the model made the item. One of an unknown type is kept with the reply that it is next to."""
    if role := field(item, "role"):
        return bool(role == "assistant" and not field(item, "tool_calls"))
    return bool(field(item, "type") or _is_reference(item)) and not is_output(item)


def _ran_on_server(item: object) -> bool:
    kind = str(field(item, "type"))
    return field(item, "execution") == "server" or (kind.endswith("_call") and kind not in OUTPUT_OF)


def _create(entry: Entry, earlier: RawMessages) -> Block:
    if entry.role != "tool":
        return {"role": entry.role, "content": entry.text}
    asked = (fields_of(item) for item in reversed(earlier) if field(item, "type") in OUTPUT_OF)
    call_type = next((item["type"] for item in asked if call_id(item) == entry.call_id), "function_call")
    return new_output(call_type, entry)


def _rewrite(items: RawMessages, before: Entry, after: Entry) -> list[Any]:
    if before.role == "assistant":
        return edit_blocks(items, before, after, REPLY_ITEMS)
    item = fields_of(items[0])
    if before.role == "tool":
        return [edit_output(item, before, after)]
    if "content" not in item:
        return list(items) if after.opaque else [{"role": item["role"], "content": after.text}]
    return [{**item, "content": edit_content(item["content"], before, after, INPUT_PARTS)}]
