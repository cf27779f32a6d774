"""Tell the stored thread from the messages that other middleware put round it for one call."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from langchain_core.messages import AnyMessage, ToolMessage


class CallMessages(NamedTuple):
    """A call's messages, in three parts."""

    before: list[AnyMessage]
    thread: list[AnyMessage]
    after: list[AnyMessage]
    skipped: int
    """How many stored messages other middleware took from the front of the thread."""


def split(messages: list[AnyMessage], stored: Sequence[AnyMessage]) -> CallMessages:
    start, skipped = _first_stored(messages, stored)
    end = _end_of_stored(messages, stored)
    return CallMessages(messages[:start], messages[start:end], messages[end:], skipped)


def _first_stored(messages: Sequence[AnyMessage], stored: Sequence[AnyMessage]) -> tuple[int, int]:
    """The position of the first stored message among `messages`, and its position in `stored`."""
    if not (messages and stored) or messages[0] is stored[0]:
        return 0, 0
    numbers = {_id_of(message): number for number, message in enumerate(stored)}
    for position, message in enumerate(messages):
        if (name := _id_of(message)) and name in numbers:
            return position, numbers[name]
    return 0, 0


def _end_of_stored(messages: Sequence[AnyMessage], stored: Sequence[AnyMessage]) -> int:
    """Where the messages begin that other middleware appended."""
    if not stored:
        return len(messages)
    for end in range(len(messages), 0, -1):
        if _is_same(messages[end - 1], stored[-1]):
            # The agent itself appends the results of invalid calls, and stores them afterwards.
            results = takewhile(lambda message: isinstance(message, ToolMessage), messages[end:])
            return end + len(list(results))
    return len(messages)


def _is_same(one: AnyMessage, other: AnyMessage) -> bool:
    return one is other or (bool(_id_of(one)) and _id_of(one) == _id_of(other))


def _id_of(message: object) -> str | None:
    """Middleware may add a dict or a tuple, which has no such attribute."""
    return getattr(message, "id", None)
