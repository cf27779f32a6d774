"""Notice any change to a message, even one made in place, without reading it again.

A snapshot copies a message's containers and shares its strings, so comparing the two runs in C and mostly
compares pointers.
"""

import copy
import dataclasses
from collections import UserList, deque
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from threadview.errors import InvalidInput
from threadview.formats.objects import is_langchain

DEEPEST = 200
_CHUNK = 256
_UNREAD = ("artifact", "response_metadata")
# Snapshots are never changed, so they share these. A LangChain message has up to four empty containers.
_EMPTY_DICT: dict[Any, Any] = {}
_EMPTY_LIST: list[Any] = []


class _Anything:
    """Stands in for a field that is never sent, and may be huge or not comparable."""

    def __eq__(self, other: object) -> bool:
        return True


_ANYTHING = _Anything()


class _Object:
    """Stands in for an SDK's object, and equals one that has the same fields."""

    __slots__ = ("extra", "fields")

    def __init__(self, value: Any, depth: int) -> None:
        self.fields = _copy(vars(value), depth)
        self.extra = _copy(getattr(value, "__pydantic_extra__", None), depth)

    def __eq__(self, other: object) -> bool:
        return bool(
            self.fields == getattr(other, "__dict__", None)
            and self.extra == getattr(other, "__pydantic_extra__", None)
        )


class Unchanging(list[Any]):
    """Messages that nobody changes in place. Each is its own snapshot, which is the quickest to compare."""


def snapshots_of(messages: Sequence[Any], start: int, stop: int | None = None) -> list[Any]:
    if isinstance(messages, Unchanging):
        return messages[start:stop]
    return list(map(snapshot, messages[start:stop]))


def snapshot(message: Any) -> Any:
    fields = message if isinstance(message, dict) else _comparable(message)
    if not isinstance(fields, dict):
        return _copy(fields, 1)
    fields = dict(fields)
    for key, value in fields.items():
        if (kind := type(value)) is str or value is None:
            continue
        if kind is dict and not value:
            fields[key] = _EMPTY_DICT
        else:
            fields[key] = _ANYTHING if key in _UNREAD else _copy(value, 1)
    return fields


def _copy(value: Any, depth: int) -> Any:
    if depth > DEEPEST:
        raise InvalidInput(
            f"A message is nested more than {DEEPEST} levels deep, or holds itself. Flatten it."
        )
    if isinstance(value, dict):
        if not value:
            return _EMPTY_DICT
        return {key: item if type(item) is str else _copy(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_copy(item, depth + 1) for item in value] if value else _EMPTY_LIST
    if value is None or isinstance(value, str | int | float | bytes | type):
        return value
    return _copy_rarer(value, depth)


def _copy_rarer(value: Any, depth: int) -> Any:
    if isinstance(value, tuple):
        return tuple(_copy(list(value), depth))
    if isinstance(value, Mapping):
        return _copy(dict(value), depth)
    if isinstance(value, deque | UserList):
        return type(value)(_copy(list(value), depth))
    if isinstance(value, set | bytearray):
        return copy.copy(value)
    is_record = hasattr(value, "model_dump") or dataclasses.is_dataclass(value)
    if (is_record or isinstance(value, SimpleNamespace)) and hasattr(value, "__dict__"):
        return _Object(value, depth + 1)
    return value


def _comparable(message: Any) -> Any:
    return vars(message) if is_langchain(message) else message


def first_change(messages: Sequence[Any], snapshots: list[Any], start: int = 0) -> int:
    """The first position from `start` where the two differ, or else the length of the shorter."""
    shared = min(len(messages), len(snapshots))
    for low in range(start, shared, _CHUNK):
        high = min(low + _CHUNK, shared)
        if not _equal(snapshots[low:high], _all_comparable(messages[low:high])):
            for position in range(low, high):
                if not _equal(snapshots[position], _comparable(messages[position])):
                    return position
    return shared


def _all_comparable(chunk: Sequence[Any]) -> Sequence[Any]:
    """Guesses that the messages are all of one kind. A wrong guess costs a comparison of each alone."""
    try:
        return [message.__dict__ for message in chunk] if is_langchain(chunk[0]) else chunk
    except AttributeError:
        return chunk


def _equal(left: Any, right: Any) -> bool:
    try:
        return bool(left == right)
    except (TypeError, ValueError):  # An array in a field of the caller's own has no single truth value.
        return False
