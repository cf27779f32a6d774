"""Notice any change to a message, even one made in place, without reading it again.

A snapshot copies a message's containers and shares its strings, so comparing the two runs in C and mostly
compares pointers.
"""

from collections.abc import Sequence
from typing import Any

from threadview.errors import InvalidInput

DEEPEST = 200
_CHUNK = 256
_UNREAD = ("artifact", "response_metadata")


class _Anything:
    """Stands in for a field that is never sent, and may be huge or not comparable."""

    def __eq__(self, other: object) -> bool:
        return True


_ANYTHING = _Anything()


def snapshot(message: Any) -> dict[str, Any]:
    fields = dict(_fields(message))
    for key, value in fields.items():
        if type(value) is not str and value is not None:
            unread = key in _UNREAD and (type(value) is not dict or value)
            fields[key] = _ANYTHING if unread else _copy(value, 1)
    return fields


def _copy(value: Any, depth: int) -> Any:
    if depth > DEEPEST:
        raise InvalidInput(
            f"A message is nested more than {DEEPEST} levels deep, or holds itself. Flatten it."
        )
    if isinstance(value, dict):
        return (
            {key: item if type(item) is str else _copy(item, depth + 1) for key, item in value.items()}
            if value
            else {}
        )
    if isinstance(value, list):
        return [_copy(item, depth + 1) for item in value] if value else []
    return value.model_copy(deep=True) if hasattr(value, "model_copy") else value


def _fields(message: Any) -> Any:
    return message if isinstance(message, dict) else getattr(message, "__dict__", message)


def unchanged_prefix(messages: Sequence[Any], snapshots: list[dict[str, Any]]) -> int:
    shared = min(len(messages), len(snapshots))
    for start in range(0, shared, _CHUNK):
        stop = min(start + _CHUNK, shared)
        chunk = messages[start:stop]
        try:
            fields = chunk if isinstance(chunk[0], dict) else [message.__dict__ for message in chunk]
        except AttributeError:
            fields = chunk
        if not _equal(snapshots[start:stop], fields):
            for position in range(start, stop):
                if not _equal(snapshots[position], _fields(messages[position])):
                    return position
    return shared


def _equal(left: Any, right: Any) -> bool:
    try:
        return bool(left == right)
    except (TypeError, ValueError):  # An array in a field of the caller's own has no single truth value.
        return False
