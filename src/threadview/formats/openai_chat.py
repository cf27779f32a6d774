"""OpenAI's Chat Completions, which many other servers speak too."""

from collections.abc import Sequence
from typing import Any

from threadview.errors import UnreadableBody
from threadview.formats import chat_messages, function_calls
from threadview.formats.chat_messages import CHAT
from threadview.formats.content import calls
from threadview.formats.content.editing import edit_content, loses_reasoning
from threadview.formats.content.joining import join_contents
from threadview.formats.content.spelling import NO_SIGNATURE, Block
from threadview.formats.content.typed import INPUT_PARTS, signature_size
from threadview.formats.format import (
    Body,
    BodyFormat,
    Outgoing,
    RequestParts,
    Source,
    is_bedrock_converse,
    with_extra_body,
)
from threadview.formats.objects import Fields, JsonObject, RawMessages, blocks_of, field, fields_of, without
from threadview.formats.usage import Usage, tokens
from threadview.thread.entry import Call, Entry, Media

_UNSIGNED = {"google": {"thought_signature": NO_SIGNATURE}}
_OWN_FIELDS = ("response_format", "max_completion_tokens", "stream_options", "reasoning_effort", "functions")
_OWN_ROLES = ("tool", "developer", "function")
_SPEAKERS = ("user", "assistant")


class OpenAIChat(BodyFormat):
    name = "openai"
    provider = "openai"
    one_entry_each = True
    overflow_phrases = (
        "context_length_exceeded|maximum context length|exceeds the context window",  # Also DeepSeek, vLLM.
        "exceed the configured limit",
        "too large for model with",  # Mistral
        "too many tokens: size limit exceeded",  # Cohere
        "total length of all messages is too long",  # Perplexity
        "maximum prompt length is",  # xAI
        "longer than the (model's )?context length",  # Ollama, SGLang
        "prompt too long",  # Ollama Cloud
        "exceeds the available context size",  # llama.cpp
        r"`inputs` (tokens \+ `max_new_tokens` must be|must have less than)",  # Text Generation Inference
        r"too many images|images?, exceeding the maximum|at most \d+ image",
    )

    def recognises(self, body: Body) -> bool:
        if "messages" not in body or "system" in body:
            return False
        # Anthropic's bodies look much the same, but must have `max_tokens`.
        if "max_tokens" not in body or any(key in body for key in _OWN_FIELDS):
            return True
        if any(field(tool, "type") == "function" for tool in body.get("tools") or ()):
            return True
        return _has_own_roles(self.list_in(body, "messages"))

    def request(self, body: Body) -> RequestParts:
        if is_bedrock_converse(body):
            raise UnreadableBody("This is a Bedrock Converse body, which threadview does not read.")
        sent = with_extra_body(body)
        return RequestParts(
            self.list_in(body, "messages"),
            tools=sent.get("tools") or sent.get("functions") or None,
            response_format=sent.get("response_format") or None,
            tool_choice=sent.get("tool_choice") or None,
            model=body.get("model"),
            inserted=sent.get("documents"),
        )

    def body(self, original: Body, instructions: list[Any], messages: list[Any]) -> JsonObject:
        return {**original, "messages": [*instructions, *messages]}

    def decode(self, messages: RawMessages, start: int, stop: int) -> list[Source]:
        fields = fields_of(messages[start])
        text = fields.get("content")
        # Most messages are only a role and a text, and are read here at a third of the cost.
        if len(fields) == 2 and type(text) is str and fields.get("role") in _SPEAKERS:
            return [Source(Entry(fields["role"], text), start, stop)]
        # Some servers return an empty list of calls, which OpenAI refuses. The timestamp is threadview's own.
        sendable = "timestamp" not in fields and fields.get("tool_calls") != []
        fields = function_calls.in_newer_form(fields, messages, start)
        entry = chat_messages.read_message(fields)
        marked_as = chat_messages.fingerprint_reading(fields, entry)
        if "images" in fields and (images := _ollama_images(fields)):
            entry, marked_as = entry._replace(media=(*entry.media, *images)), marked_as or entry
        return [Source(entry, start, stop, None, sendable, marked_as)]

    def encode(self, messages: RawMessages, outgoing: Sequence[Outgoing]) -> list[Any]:
        encoded: list[Any] = []
        for entry, source in outgoing:
            if source is None:
                encoded.append(create(entry, encoded))
            elif entry is source.entry and source.sendable:
                encoded.append(messages[source.start])
            else:
                encoded.append(rewrite(messages[source.start], source.entry, entry))
        return encoded

    def instructions(self, systems: RawMessages, added: str, messages: RawMessages) -> list[Any]:
        kept = [without(one, ("timestamp",)) if field(one, "timestamp") else one for one in systems]
        return [*kept[:-1], join_systems(kept[-1:], added)] if added else kept

    def read_usage(self, usage: Fields) -> Usage | None:
        if not (total := tokens(usage, "prompt_tokens")):
            return None
        cached = (
            tokens(usage, "prompt_tokens_details", "cached_tokens")
            or tokens(usage, "prompt_cache_hit_tokens")  # DeepSeek
            or tokens(usage, "cache_read_input_tokens")  # Gateways to Claude
            or tokens(usage, "cached_tokens")  # Moonshot, and agents' logs
        )
        written = (
            tokens(usage, "prompt_tokens_details", "cache_write_tokens")
            or tokens(usage, "cache_creation_input_tokens")  # Gateways to Claude
        )
        return Usage(total, cached, written, tokens(usage, "completion_tokens"))


def create(entry: Entry, earlier: RawMessages) -> JsonObject:
    """A new message, to follow `earlier`."""
    if entry.role == "tool" and function_calls.awaits_result(earlier):
        return {"role": "function", "name": entry.name, "content": entry.text}
    answers = {"tool_call_id": entry.call_id} if entry.role == "tool" else {}
    return {"role": entry.role, "content": entry.text, **answers}


def made_sendable(message: JsonObject) -> JsonObject:
    """A copy without what providers refuse. It is not cached, since the caller is free to change it."""
    copy = message.copy()
    copy.pop("timestamp", None)
    if copy.get("tool_calls") == []:
        del copy["tool_calls"]
    return copy


def rewrite(message: object, before: Entry, after: Entry) -> JsonObject:
    """`message`, which reads as `before`, made to read as `after`."""
    fields = fields_of(message)
    if after is before:
        return made_sendable(dict(fields))
    kept = chat_messages.without_reasoning(fields) if loses_reasoning(before, after) else fields
    result = without(kept, ("timestamp",))
    if (content := edit_content(fields.get("content"), before, after, CHAT)) is not None:
        result["content"] = content
        if not fields.get("content"):
            result.pop("refusal", None)  # The text was read from there.
    if after.call_id != before.call_id:
        result["tool_call_id"] = after.call_id
    if after.media != before.media and (images := _ollama_images(fields)):
        result["images"] = [image.data for image in images if image in after.media]
    if after.calls != before.calls and function_calls.call_in(fields):
        result |= function_calls.edited_call(fields, after)
    if edited := _edited_calls(fields, before, after):
        return result | {"tool_calls": edited}
    return without(result, ("tool_calls",))


def join_systems(systems: RawMessages, added: str) -> JsonObject:
    """One system message from several, then `added`."""
    first = fields_of(systems[0]) if systems else {"role": "system"}
    return without(first, ("timestamp",)) | {"content": joined_content(systems, added)}


def joined_content(systems: RawMessages, added: str) -> str | list[Block]:
    contents = [fields_of(system).get("content") for system in systems]
    blocks = (block for system in systems for block in blocks_of(system))
    # The Responses API, which takes chat messages too, refuses a mixture of the two types of text.
    spelling = INPUT_PARTS if any(field(block, "type") == "input_text" for block in blocks) else CHAT
    return join_contents([*contents, added], spelling)


def _has_own_roles(messages: RawMessages) -> bool:
    """Anthropic has none of these roles, and takes no system message at the front."""
    opens_with_system = bool(messages) and field(messages[0], "role") == "system"
    return opens_with_system or any(field(one, "role") in _OWN_ROLES for one in messages)


def _ollama_images(fields: Fields) -> list[Media]:
    """Ollama's own client keeps a message's images beside its content."""
    return [Media("image", data) for data in fields.get("images") or () if isinstance(data, str | bytes)]


def _edited_calls(fields: Fields, before: Entry, after: Entry) -> list[Block]:
    listed = zip(chat_messages.raw_calls(fields), before.calls, after.calls, strict=False)
    edited = [raw if new == old else _edit_call(raw, new) for raw, old, new in listed]
    return list(map(_unsigned_call, edited)) if loses_reasoning(before, after) else edited


def _edit_call(raw: Block, call: Call) -> Block:
    if "args" in raw:
        return {**raw, **calls.langchain_call(call)}
    if "custom" in raw:
        return {**raw, "id": call.id, "custom": {**fields_of(raw["custom"]), "input": calls.free_text(call)}}
    return {**raw, "id": call.id, "function": {**fields_of(raw.get("function")), "arguments": call.arguments}}


def _unsigned_call(raw: Block) -> Block:
    return {**raw, "extra_content": _UNSIGNED} if signature_size(raw.get("extra_content")) else raw
