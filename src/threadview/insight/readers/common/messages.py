"""Small helpers for writing the chat dicts of a `Conversation`, and its remarks."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from threadview.formats.as_chat import Message
from threadview.insight.wording import counted
from threadview.thread.entry import to_json
from threadview.thread.timestamps import from_unix


def stamped(message: Message, time: object) -> Message:
    """`message` with `time` as its `timestamp`. A Unix time is written as ISO 8601."""
    if isinstance(time, int | float) and (moment := from_unix(time)):
        time = moment.isoformat(timespec="milliseconds")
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


def compactions(number: int) -> list[str]:
    """The remark for an agent that summarised its own thread, which threadview would have done instead."""
    remark = f"The agent made {counted(number, 'compaction')}. Its whole thread is read, not its summaries."
    return [remark] if number else []


def skipped(kinds: Counter[str]) -> list[str]:
    """The remark for records that may have reached the model, in a form that the reader does not know."""
    listed = ", ".join(f"{kind[:40]} ({number:,})" for kind, number in kinds.most_common(5))
    return [f"Skipped, as what the model was sent of them is not known: {listed}."] if kinds else []
