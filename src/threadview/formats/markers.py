"""Keep the caller's prompt-cache markers working in a view.

A provider that caches on request does so only up to a marker. Markers are no part of an entry, so moving
one between calls is not an edit.
"""

from typing import Any

from threadview.formats.objects import Fields, RawMessages, field, fields_of, is_langchain, without

MARKERS = ("cache_control", "prompt_cache_breakpoint")
MOST_MARKERS = 4
"""Anthropic refuses a request with more `cache_control` markers."""

Marker = Fields
_UNMARKABLE = ("thinking", "redacted_thinking", "reasoning")


def markers_in(message: Any) -> list[Marker]:
    """The markers on a message, on its blocks and on the blocks inside those."""
    # An SDK's own objects are replies, which have none.
    fields = message if isinstance(message, dict) else vars(message) if is_langchain(message) else {}
    found: list[Marker] = []
    if "cache_control" in fields or "prompt_cache_breakpoint" in fields:
        found += [{key: fields[key]} for key in MARKERS if fields.get(key)]
    content = fields.get("content") or fields.get("output")
    if isinstance(content, (list, tuple)):
        for block in content:
            found += markers_in(block)
    return found


def with_last_marked(messages: list[Any], marker: Marker, text_type: str) -> list[Any]:
    """`messages` with `marker` on the last block that can take one."""
    for at in reversed(range(len(messages))):
        content = field(messages[at], "content")
        if isinstance(content, str) and content:
            content = [{"type": text_type, "text": content}]
        if not isinstance(content, list | tuple) or not content:
            continue
        last = {"type": text_type, "text": content[-1]} if isinstance(content[-1], str) else content[-1]
        takes_it = "cache_control" in marker or field(messages[at], "role") != "assistant"
        if takes_it and field(last, "type") not in _UNMARKABLE:
            marked = _with_content(messages[at], [*content[:-1], {**fields_of(last), **marker}])
            return [*messages[:at], marked, *messages[at + 1 :]]
    return messages


def without_oldest_markers(messages: RawMessages, excess: int) -> list[Any]:
    """`messages` without their first `excess` markers of the kind that Anthropic limits."""
    result = list(messages)
    for at, message in enumerate(result):
        if excess <= 0:
            break
        if held := count_limited([message]):
            content = field(message, "content")
            if isinstance(content, list | tuple):
                message = _with_content(message, without_oldest_markers(content, excess))
            if held <= excess and isinstance(message, dict):
                message = without(message, ("cache_control",))
            result[at], excess = message, excess - held
    return result


def count_limited(messages: RawMessages) -> int:
    """How many markers `messages` have of the kind that Anthropic limits."""
    return sum("cache_control" in marker for message in messages for marker in markers_in(message))


def _with_content(message: Any, content: list[Any]) -> Any:
    if is_langchain(message):
        return message.model_copy(update={"content": content})
    return {**fields_of(message), "content": content}
