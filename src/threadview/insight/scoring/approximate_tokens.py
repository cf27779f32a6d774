"""LangChain's own estimate of a message's size, which is what `trim_messages` trims by."""

import json

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.messages.utils import count_tokens_approximately

from threadview.formats.objects import JsonObject
from threadview.thread.entry import Entry


def approximate_tokens(entry: Entry) -> int:
    return count_tokens_approximately([_as_langchain(entry)])


def _as_langchain(entry: Entry) -> BaseMessage:
    content: str | list[str | JsonObject] = entry.text + entry.opaque
    if entry.media:
        content = [{"type": "text", "text": content}, *({"type": "image"} for _ in entry.media)]
    name = entry.name or None
    if entry.role == "tool":
        return ToolMessage(content, tool_call_id=entry.call_id, name=name)
    if entry.role == "assistant":
        calls = [
            {"name": call.name, "args": _arguments(call.arguments), "id": call.id} for call in entry.calls
        ]
        return AIMessage(content, tool_calls=calls, name=name)
    return (SystemMessage if entry.role == "system" else HumanMessage)(content, name=name)


def _arguments(text: str) -> JsonObject:
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        parsed = None
    return parsed if isinstance(parsed, dict) else {"unparsed": text}
