"""Read OpenAI chat dicts, OpenAI SDK messages and LangChain messages as entries, importing no library."""

from collections.abc import Mapping
from typing import Any

from threadview.errors import InvalidInput
from threadview.private_names import GEMINI_SIGNATURES
from threadview.thread import blocks
from threadview.thread.entry import Call, Entry, Media, Reasoning, Role, to_json

ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "tool": "tool",
    "SystemMessageChunk": "system",
    "HumanMessageChunk": "user",
    "AIMessageChunk": "assistant",
    "ToolMessageChunk": "tool",
}
_MAKERS = {
    "anthropic": "anthropic",
    "google_genai": "google",
    "google_vertexai": "google",
    "openai": "openai",
}
REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks")


def is_langchain(message: object) -> bool:
    return not isinstance(message, dict) and hasattr(message, "additional_kwargs")


def fields_of(message: Any) -> Mapping[str, Any]:
    if isinstance(message, dict):
        return message
    if is_langchain(message):
        fields: Mapping[str, Any] = vars(message)
        return fields
    if hasattr(message, "model_dump"):
        return dict(message.model_dump(exclude_none=True))
    return message if isinstance(message, Mapping) else {}


def read(message: Any, position: int = 0) -> Entry:
    """The entry for one message. `position` only names it in errors."""
    fields = fields_of(message)
    try:
        return _read(fields, fields.get("additional_kwargs", fields) or {})
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
        cause = error if isinstance(error, InvalidInput) else f"it is malformed ({error!r})"
        raise InvalidInput(
            f"Cannot read messages[{position}], a {type(message).__name__}: {cause}. Pass LangChain "
            'messages, or OpenAI chat dicts such as {"role": "user", "content": "Hi"}.'
        ) from error


def _read(fields: Mapping[str, Any], extra: Mapping[str, Any]) -> Entry:
    given = fields.get("role") or fields.get("type")
    role = ROLES.get(given) if isinstance(given, str) else None
    if role is None:
        raise InvalidInput(f"its role is {given!r}, not system, user, assistant or tool")
    content = fields.get("content") or fields.get("refusal") or ""
    entry = Entry(
        role,
        content if isinstance(content, str) else "",
        (),
        str(fields.get("tool_call_id") or ""),
        str(fields.get("name") or ""),
        str(extra.get("timestamp") or ""),
    )
    if role == "assistant":
        entry = _with_assistant_fields(entry, fields, extra)
    if isinstance(content, list | tuple):
        entry = _with_blocks(entry, content)
    elif not isinstance(content, str):
        raise InvalidInput(f"its content is of type {type(content).__name__}, not text or a list of blocks")
    if role == "assistant" and (tokens := _reasoning_tokens(fields)) is not None:
        # LangChain reports reasoning tokens even when the provider returned nothing to send back.
        reasoning = entry.reasoning or (Reasoning() if fields.get("reasoning_tokens") else None)
        entry = entry._replace(reasoning=reasoning and reasoning._replace(tokens=tokens))
    return _with_maker(entry, fields) if role == "assistant" and (entry.reasoning or entry.opaque) else entry


def _with_maker(entry: Entry, fields: Mapping[str, Any]) -> Entry:
    maker = _MAKERS.get((fields.get("response_metadata") or {}).get("model_provider", ""), "")
    if entry.reasoning and maker == "google":  # Gemini's thoughts are spelt like Claude's, but bind nothing.
        return entry._replace(maker=maker, reasoning=entry.reasoning._replace(thinking=False))
    return entry._replace(maker=maker)


def raw_calls(fields: Mapping[str, Any]) -> list[Any]:
    """The calls as the message holds them, in the order of `Entry.calls`."""
    calls = [*(fields.get("tool_calls") or ()), *(fields.get("invalid_tool_calls") or ())]
    return calls or list((fields.get("additional_kwargs") or {}).get("tool_calls") or ())


def _call(raw: Mapping[str, Any]) -> Call:
    inner = raw.get("function") or raw.get("custom") or raw
    arguments = inner.get("arguments", inner.get("args", inner.get("input"))) or {}
    return Call(
        str(raw.get("call_id") or raw.get("id") or ""),
        str(inner.get("name") or ""),
        arguments if isinstance(arguments, str) else to_json(arguments),
    )


def _with_assistant_fields(entry: Entry, fields: Mapping[str, Any], extra: Mapping[str, Any]) -> Entry:
    signature = sum(map(len, extra.get(GEMINI_SIGNATURES, {}).values()))
    if calls := raw_calls(fields):
        entry = entry._replace(calls=tuple(map(_call, calls)))
        signature += sum(blocks.signature_size(call.get("extra_content")) for call in calls)
    thoughts = [extra[key] for key in REASONING_FIELDS if extra.get(key)]
    if not thoughts and not signature:
        return entry
    text = max(map(blocks.reasoning_text, thoughts), key=len, default="")  # Gateways repeat it in each field.
    signature += blocks.signature_size(thoughts)
    return entry._replace(reasoning=Reasoning(text, signature, thinking=bool(extra.get("thinking_blocks"))))


def _with_blocks(entry: Entry, content: list[Any] | tuple[Any, ...]) -> Entry:
    texts: list[str] = []
    media: list[Media] = []
    opaque: list[Any] = []
    calls, reasoning = list(entry.calls), entry.reasoning
    known = {call.id for call in calls}
    for block in content:
        kind = blocks.kind_of(block)
        if kind == "text":
            texts.append(blocks.text_of(block))
        elif kind == "media":
            media.append(blocks.media_of(block))
        elif kind == "call":
            # LangChain lists a call both here and in `tool_calls`.
            calls += [call] if (call := _call(block)).id not in known else []
        elif kind == "result":
            raise InvalidInput("it holds an Anthropic tool_result block, where a tool message is needed")
        elif kind == "other":
            opaque.append(block)
        signature = blocks.signature_size(block) if entry.role == "assistant" and kind != "other" else 0
        if kind == "reasoning" or signature:
            old = reasoning or Reasoning()
            reasoning = Reasoning(
                old.text + (blocks.reasoning_text(block) if kind == "reasoning" else ""),
                old.signature + signature,
                thinking=old.thinking or blocks.is_thinking(block),
            )
    return entry._replace(
        text="\n".join(text for text in texts if text.strip()),
        calls=tuple(calls),
        media=tuple(media),
        reasoning=reasoning,
        opaque=to_json(opaque) if opaque else "",
        blank_blocks=not all(text.strip() for text in texts),
    )


def _reasoning_tokens(fields: Mapping[str, Any]) -> int | None:
    usage = fields.get("usage_metadata")
    tokens = (
        (usage.get("output_token_details") or {}).get("reasoning")
        if usage
        else fields.get("reasoning_tokens")
    )
    return tokens if isinstance(tokens, int) and tokens >= 0 else None
