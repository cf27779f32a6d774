"""Messages as different libraries save them, turned into dicts that `Memory` reads, and into OpenAI's."""

import base64
from typing import Any

from threadview.errors import InvalidInput
from threadview.formats import read
from threadview.formats.chat_messages import REASONING_FIELDS, ROLES, raw_calls
from threadview.formats.content.spelling import Kind
from threadview.formats.content.typed import TYPED, is_thinking, media_of, plain_kind
from threadview.private_names import GEMINI_SIGNATURES
from threadview.thread.entry import Call, Media, to_json

Message = dict[str, Any]

_ROLES = {name.lower(): role for name, role in ROLES.items()} | {
    "developer": "developer",
    "model": "assistant",
    "bot": "assistant",
    "function": "tool",
}
_BODIES = ("content", "tool_calls", "function_call", "refusal")
_PARTS = ("text", "image_url", "input_audio", "file", "refusal")
_ITEMS = ("reasoning", "_call", "mcp_list_tools")
"""How the types of the Responses API's items end. A server's own tools add `web_search_call` and its like."""


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and not value.keys().isdisjoint(("role", "type", "lc", "content"))


def append(messages: list[Message], saved: Any) -> None:
    """Add one saved message to `messages`. It may become several, or join the one before it."""
    try:
        message = unwrap(saved)
        kind = message.get("type")
        if "role" not in message and str(kind).endswith(_ITEMS):
            _append_item(messages, message)
            return
        if kind in ("function_call_output", "custom_tool_call_output"):
            message = {"role": "tool", "tool_call_id": message["call_id"], "content": message["output"]}
        for part in _split_results(_with_result_text(_with_calls(_with_role(message)))):
            read(part)
            messages.append(part)
    except InvalidInput as error:
        if error.__cause__ is None:
            raise
        cause = error.__cause__
        raise InvalidInput(str(cause) if isinstance(cause, InvalidInput) else _malformed(cause)) from None
    except (AttributeError, LookupError, TypeError) as error:
        raise InvalidInput(_malformed(error)) from None


def _malformed(error: BaseException) -> str:
    if isinstance(error, KeyError):
        return f"it lacks the field {error}"
    return "one of its content blocks or tool calls is not an object of the usual shape"


def unwrap(saved: Any) -> Message:
    """A message's fields, without what LangChain's `dumpd` or `messages_to_dict` puts round them."""
    if isinstance(saved, list | tuple) and len(saved) == 2 and isinstance(saved[0], str):
        return {"role": saved[0], "content": saved[1]}
    if not isinstance(saved, dict):
        raise InvalidInput(f"it is {to_json([saved])[1:-1][:40]}, not an object with a role and content")
    if saved.get("type") == "constructor":
        return {"type": saved["id"][-1], **saved["kwargs"]}
    if isinstance(saved.get("data"), dict) and "content" not in saved:
        return {"type": saved.get("type"), **saved["data"]}
    return saved


def _with_role(message: Message) -> Message:
    key = "role" if message.get("role") else "type"
    given = message.get(key)
    if not isinstance(given, str):
        raise InvalidInput(f'it has no "role"; its fields are {to_json(list(message))[:120]}')
    name = given.strip().lower()
    role = _ROLES.get(name) or _ROLES.get(name.removesuffix("message"))
    if role is None and message.get("type") in ("chat", "ChatMessage"):
        # LangChain's message for a role of the application's own, such as one agent among several.
        return message | {"role": "assistant", "name": given}
    if role is None:
        raise InvalidInput(f"its role is {given[:40]!r}, not system, user, assistant or tool")
    if message.keys().isdisjoint(_BODIES):
        raise InvalidInput(f'it has no "content"; its fields are {to_json(list(message))[:120]}')
    if name == "function":
        return message | {"role": role, "tool_call_id": message.get("name")}
    return message if message.get("role") == role else message | {"role": role}


def _with_calls(message: Message) -> Message:
    """OpenAI's older `function_call` has no id: its result names the function."""
    if not (call := message.get("function_call")) or message.get("tool_calls"):
        return message
    rest = {key: value for key, value in message.items() if key != "function_call"}
    return rest | {"tool_calls": [{"id": call["name"], "type": "function", "function": call}]}


def _with_result_text(message: Message) -> Message:
    """Logs often keep a tool's result as the value that it returned. The model was sent its JSON."""
    if message["role"] != "tool" or isinstance(content := message.get("content"), str | None):
        return message
    if isinstance(content, list) and all(isinstance(block, str | dict) for block in content):
        return message
    return message | {"content": to_json(content)}


def _split_results(message: Message) -> list[Message]:
    """Anthropic carries results inside a user message. Everywhere else each is a message."""
    content = message.get("content")
    if not isinstance(content, list):
        return [message]
    texts = (
        block
        for block in content
        if plain_kind(TYPED.fields(block)) is Kind.TEXT and not isinstance(block, str)
    )
    if not all(isinstance(block.get("text"), str) for block in texts):
        raise InvalidInput('one of its text blocks has no string as its "text"')
    results = [
        {"role": "tool", "tool_call_id": block["tool_use_id"], "content": block.get("content") or ""}
        for block in content
        if plain_kind(TYPED.fields(block)) is Kind.RESULT
    ]
    if not results:
        return [message]
    rest = [block for block in content if plain_kind(TYPED.fields(block)) is not Kind.RESULT]
    return [*results, message | {"content": rest}] if rest else results


def _append_item(messages: list[Message], item: Message) -> None:
    """The Responses API lists a reply's reasoning and calls as items of their own."""
    previous = messages.pop() if messages and messages[-1]["role"] == "assistant" else {"role": "assistant"}
    content = previous.get("content") or []
    earlier = [{"type": "text", "text": content}] if isinstance(content, str) else content
    messages.append(previous | {"content": [*earlier, item]})
    read(messages[-1])


def to_openai(message: Message) -> Message:
    """`message` in OpenAI chat form. Reasoning goes in the fields that gateways use for it."""
    if _is_openai(message):
        return message
    entry, content, extra = read(message), message.get("content"), message.get("additional_kwargs", message)
    result: Message = {"role": entry.role, "content": content}
    result |= {key: extra[key] for key in REASONING_FIELDS if extra.get(key)}
    if isinstance(content, list):
        parts = []
        for block in content:
            kind = plain_kind(TYPED.fields(block))
            if kind is Kind.REASONING:
                key = "thinking_blocks" if is_thinking(block) else "reasoning_details"
                result[key] = [*result.get(key, ()), block]
            elif kind is not Kind.CALL:
                parts.append(_part(block, kind))
        result["content"] = parts or (None if entry.calls else "")
    if entry.calls:
        signed = {str(raw.get("id")): raw.get("extra_content") for raw in raw_calls(message)}
        signed |= {
            call_id: {"google": {"thought_signature": signature}}
            for call_id, signature in extra.get(GEMINI_SIGNATURES, {}).items()
        }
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


def _call(call: Call, signature: Any) -> Message:
    plain = {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
    return plain | {"extra_content": signature} if signature else plain


def _part(block: Any, kind: Kind) -> Any:
    if kind is Kind.TEXT:
        return {"type": "text", "text": TYPED.text(TYPED.fields(block))}
    if kind is not Kind.MEDIA or isinstance(block.get(block["type"]), dict):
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
    return {"type": "file", "file": {"file_data" if data else "file_id": url}}
