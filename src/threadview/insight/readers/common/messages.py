"""Small helpers for writing the chat dicts of a `Conversation`, and its remarks."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from threadview.formats.as_chat import Message
from threadview.thread.entry import to_json

_MILLISECONDS = 1e11
"""A Unix time above this is in milliseconds: in seconds, it would be the year 5138."""


def stamped(message: Message, time: object) -> Message:
    """`message` with the `timestamp` for an ISO 8601 or Unix time, if `time` is one."""
    if isinstance(time, int | float) and 0 < time < 1_000 * _MILLISECONDS:
        seconds = time / 1_000 if time > _MILLISECONDS else time
        time = datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
    return message | {"timestamp": time} if time and isinstance(time, str) else message


def tool_call(id: str, name: str, arguments: Any) -> Message:
    text = arguments if isinstance(arguments, str) else to_json(arguments or {})
    return {"id": id, "type": "function", "function": {"name": name, "arguments": text}}


def attach(message: Message, content: str | list[Any]) -> None:
    """Add text or blocks to the end of `message`."""
    message["content"] = [*_blocks(message["content"]), *_blocks(content)]


def _blocks(content: str | list[Any]) -> list[Any]:
    return [{"type": "text", "text": content}] if content and isinstance(content, str) else list(content)


def last_model(messages: Sequence[Message]) -> str | None:
    return next((str(message["model"]) for message in reversed(messages) if message.get("model")), None)


def counted(number: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("ch") else "s")
    return f"{number:,} {noun if number == 1 else plural}"


def compactions(number: int) -> list[str]:
    """The remark for an agent that summarised its own thread, which threadview would have done instead."""
    remark = (
        f"The agent made {counted(number, 'compaction')}. The whole thread is read, and no summary of it."
    )
    return [remark] if number else []


def skipped(kinds: Counter[str]) -> list[str]:
    """The remark for records that may have reached the model, in a form that the reader does not know."""
    listed = ", ".join(f"{kind[:40]} ({number:,})" for kind, number in kinds.most_common(5))
    return [f"Skipped, as what the model was sent of them is not known: {listed}."] if kinds else []
