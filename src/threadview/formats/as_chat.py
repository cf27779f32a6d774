"""Write what was read from any format as an OpenAI chat dict, for the command line to work on and to show."""

import base64
import json
from typing import Any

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
    return {"role": entry.role, "content": content} | {key: value for key, value in optional.items() if value}


def to_openai(message: Message) -> Message:
    """A chat message with any library's blocks, in OpenAI's form. Reasoning goes where gateways put it."""
    if _is_openai(message):
        return message
    entry, content = read_message(message), message.get("content")
    extra = message.get("additional_kwargs", message)
    result: Message = {"role": entry.role, "content": content}
    result |= {key: extra[key] for key in REASONING_FIELDS if extra.get(key)}
    if isinstance(content, list):
        parts = []
        for block in map(CHAT.fields, content):
            kind = CHAT.kind(block)
            if kind is BlockKind.REASONING:
                key = "thinking_blocks" if is_thinking(block) else "reasoning_details"
                result[key] = [*result.get(key, ()), block]
            elif kind is not BlockKind.CALL:
                parts.append(_part(block, kind))
        result["content"] = parts or (None if entry.calls else "")
    if entry.calls:
        signed = _signatures(message, extra)
        result["tool_calls"] = [_call(call, signed.get(call.id)) for call in entry.calls]
    thought = entry.reasoning and entry.reasoning.tokens
    optional = {"name": entry.name, "tool_call_id": entry.call_id, "reasoning_tokens": thought}
    return result | {key: value for key, value in optional.items() if value}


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
    return {str(raw.get("id")): raw.get("extra_content") for raw in raw_calls(message)} | {
        call_id: {"google": {"thought_signature": signature}}
        for call_id, signature in extra.get(GEMINI_SIGNATURES, {}).items()
    }


def _call(call: Call, signature: Any = None) -> Message:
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
