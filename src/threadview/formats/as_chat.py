"""Write what was read from any format as an OpenAI chat dict, for the command line to work on and to show."""

import base64
import json
from collections.abc import Sequence

from threadview.formats.chat_messages import CHAT, REASONING_FIELDS, raw_calls, read_message
from threadview.formats.content.spelling import Block, BlockKind
from threadview.formats.content.typed import is_thinking, media_of
from threadview.formats.objects import Fields, JsonObject
from threadview.private_names import GEMINI_SIGNATURES
from threadview.thread.entry import Call, Entry, Media

Message = JsonObject

_PARTS = ("text", "image_url", "input_audio", "file", "refusal")


def entry_as_chat(entry: Entry) -> Message:
    """All of `entry` but its reasoning, of which it knows only the size."""
    others = [*map(_media_part, entry.media), *(json.loads(entry.opaque) if entry.opaque else ())]
    texts = [CHAT.new_text(entry.text)] if entry.text else []
    optional = {
        "tool_calls": list(map(_call, entry.calls)),
        "name": entry.name,
        "tool_call_id": entry.call_id,
        "status": entry.failed and "error",
    }
    content = [*texts, *others] if others else entry.text
    return {"role": entry.role, "content": content} | _filled(optional)


def to_openai(message: Message) -> Message:
    """A chat message with any library's blocks, in OpenAI's form. Reasoning goes where gateways put it."""
    if _is_openai(message):
        return message
    entry, content = read_message(message), message.get("content")
    extra = message.get("additional_kwargs", message)
    result: Message = {"role": entry.role, "content": content}
    result |= _filled({key: extra.get(key) for key in REASONING_FIELDS})
    if isinstance(content, list):
        blocks = list(map(CHAT.fields, content))
        result["content"] = _parts(blocks) or (None if entry.calls else "")
        result = _with_reasoning(result, blocks)
    if entry.calls:
        signed = _signatures(message, extra)
        result["tool_calls"] = [_call(call, signed.get(call.id)) for call in entry.calls]
    thought = entry.reasoning and entry.reasoning.tokens
    return result | _filled({"name": entry.name, "tool_call_id": entry.call_id, "reasoning_tokens": thought})


def _filled(optional: Fields) -> JsonObject:
    return {key: value for key, value in optional.items() if value}


def _parts(blocks: Sequence[Block]) -> list[Block]:
    """What stays in the content. Calls and reasoning have fields of their own."""
    apart = (BlockKind.CALL, BlockKind.REASONING)
    return [_part(block, kind) for block in blocks if (kind := CHAT.kind(block)) not in apart]


def _with_reasoning(message: Message, blocks: Sequence[Block]) -> Message:
    for block in blocks:
        if CHAT.kind(block) is BlockKind.REASONING:
            key = "thinking_blocks" if is_thinking(block) else "reasoning_details"
            message = message | {key: [*message.get(key, ()), block]}
    return message


def _is_openai(message: Message) -> bool:
    parts = content if isinstance(content := message.get("content"), list) else []
    return (
        message.keys().isdisjoint(("type", "additional_kwargs", "langchain"))
        and not any("args" in call for call in raw_calls(message))
        and all(
            isinstance(part, dict) and part.get("type") in _PARTS and part["type"] in part for part in parts
        )
    )


def _signatures(message: Message, extra: Fields) -> JsonObject:
    """Gemini's signature for each call id, as its OpenAI-compatible endpoint writes it."""
    signatures = {str(raw.get("id")): raw.get("extra_content") for raw in raw_calls(message)}
    for call_id, signature in extra.get(GEMINI_SIGNATURES, {}).items():
        signatures[call_id] = {"google": {"thought_signature": signature}}
    return signatures


def _call(call: Call, signature: object = None) -> Message:
    plain = {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
    return plain | {"extra_content": signature} if signature else plain


def _part(block: Block, kind: BlockKind) -> Block:
    if kind is BlockKind.TEXT:
        return CHAT.new_text(CHAT.text(block))
    if kind is not BlockKind.MEDIA or isinstance(block.get(block.get("type", "")), dict):
        return block
    return _media_part(media_of(block))


def _media_part(media: Media) -> Message:
    data = media.data if isinstance(media.data, str) else base64.b64encode(media.data).decode()
    url = f"data:{media.mime};base64,{data}" if data else media.url
    if media.kind == "image":
        return {
            "type": "image_url",
            "image_url": {"url": url} | ({"detail": media.detail} if media.detail else {}),
        }
    if media.kind == "audio" and data:
        return {"type": "input_audio", "input_audio": {"data": data, "format": media.mime.split("/")[-1]}}
    linked = {"mime_type": media.mime} if media.mime and not data else {}
    return {"type": "file", "file": {"file_data" if data else "file_id": url} | linked}
