"""Private copies of messages: comparing live messages with them, and making new messages from them.

Messages are mutable all the way down, so identity says nothing about change, and no two reads may share an
object. A snapshot shares only immutable values with its copies, so `==`, in C, mostly compares pointers.
"""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from itertools import chain, zip_longest
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

from langchain_core.messages import BaseMessage

from threadview.private_names import model_setters

_AS_IS = {str, bytes, type(None)}
_IMMUTABLE = _AS_IS | {int, bool, float, date, datetime, time, timedelta, Decimal, UUID}
# Most numbers in a thread are token counts. `==` is exact enough for those, and twice as quick.
_COUNTS = {"usage_metadata", "token_usage", "usage"}
_AS_IS_IN_COUNTS = _AS_IS | {int}
# Snapshots are never changed, so they can share these.
_EMPTY: dict[type, Any] = {dict: {}, list: []}
_set_fields, _set_extra, _set_names, _set_private = model_setters()


class _StrictValue:
    """A value that equals only its like, where `==` takes 1 for True, and noon in Paris for 11:00 UTC."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return other is self.value or (type(other) is type(self.value) and repr(other) == repr(self.value))

    def copy(self) -> Any:
        return self.value


class _NotPlain(Exception):
    """A value that only the serialiser can copy or compare."""


class Columns(NamedTuple):
    """A list of items, taken apart. An item that is not a LangChain message is its own `fields`."""

    kinds: list[type]
    fields: list[Any]
    extras: list[Any]

    @classmethod
    def of(cls, items: list[Any]) -> "Columns":
        kinds = list(map(type, items))
        distinct = set(kinds)
        messages = {kind for kind in distinct if issubclass(kind, BaseMessage)}
        if messages == distinct:
            return cls(kinds, [item.__dict__ for item in items], [item.__pydantic_extra__ for item in items])
        return cls(
            kinds,
            [item.__dict__ if type(item) in messages else item for item in items],
            [item.__pydantic_extra__ if type(item) in messages else _EMPTY[dict] for item in items],
        )

    def holds(self, other: "Columns", start: int) -> bool:
        stop = start + len(other.kinds)
        try:
            return all(theirs == ours[start:stop] for ours, theirs in zip(self, other, strict=True))
        except Exception:  # An application's `==` may raise, as a numpy array's does.
            return False


class _Level(NamedTuple):
    """The containers at one depth, each with the keys that the next level's containers fill, in order."""

    parts: list[Any]
    keys: list[tuple[Any, ...]]


class Snapshot(NamedTuple):
    columns: Columns
    fields: list[_Level]
    extras: list[_Level]
    names: list[frozenset[str] | None]  # A message's `model_fields_set`.

    @classmethod
    def take(cls, items: list[Any]) -> "Snapshot | None":
        """A snapshot of `items`, or `None` if they hold anything but plain data."""
        live = Columns.of(items)
        fields: list[_Level] = []
        extras: list[_Level] = []
        shared: dict[Any, Any] = {}
        try:
            columns = Columns(
                live.kinds,
                [_take_apart(value, fields, 0, shared) for value in live.fields],
                [_take_apart(value, extras, 0, shared) for value in live.extras],
            )
            names = [
                None if item is own else _names(item, shared)
                for item, own in zip(items, live.fields, strict=True)
            ]
        except (_NotPlain, RecursionError):
            return None
        return cls(columns, fields, extras, names)

    @classmethod
    def join(cls, parts: "list[Snapshot]") -> "Snapshot":
        def levels(each: Iterable[list[_Level]]) -> list[_Level]:
            return [_joined(_Level, level) for level in zip_longest(*each, fillvalue=_Level([], []))]

        columns, fields, extras, names = zip(*parts, strict=True)
        return cls(_joined(Columns, columns), levels(fields), levels(extras), list(chain(*names)))

    @property
    def containers(self) -> int:
        return sum(part is not _EMPTY.get(type(part)) for level in self.fields for part in level.parts)

    def copy(self) -> list[Any]:
        """New items, in which every dict, list and message is new too."""
        items = _put_together(self.fields)
        sets = {names: set(names) for names in set(self.names) if names is not None}
        rows = zip(self.columns.kinds, items, _put_together(self.extras), self.names, strict=True)
        new = object.__new__
        for position, (kind, fields, extra, names) in enumerate(rows):
            if names is not None:
                message: Any = new(kind)
                items[position] = message
                _set_fields(message, fields)
                _set_extra(message, extra)
                _set_names(message, sets[names])
                _set_private(message, None)
        return items


_Lists = TypeVar("_Lists", Columns, _Level)


def _joined(kind: type[_Lists], parts: Iterable[_Lists]) -> _Lists:
    return kind._make(list(chain(*lists)) for lists in zip(*parts, strict=True))


def _names(message: BaseMessage, shared: dict[Any, Any]) -> Any:
    if message.__pydantic_private__ is not None:
        raise _NotPlain
    names = frozenset(message.__pydantic_fields_set__)
    return shared.setdefault(names, names)


def _take_apart(
    value: Any, levels: list[_Level], depth: int, shared: dict[Any, Any], as_is: Any = _AS_IS
) -> Any:
    """A private copy of `value`. Each container in it is added to the level of its depth."""
    if depth == len(levels):
        levels.append(_Level([], []))
    kind = type(value)
    keys: tuple[Any, ...] = ()
    if kind in _IMMUTABLE or (kind not in _EMPTY and issubclass(kind, Enum)):
        frozen: Any = _StrictValue(value)
    elif kind not in _EMPTY:
        raise _NotPlain
    elif value:
        frozen = value.copy()
        pairs = value.items() if kind is dict else enumerate(value)
        keys = tuple([key for key, item in pairs if type(item) not in as_is])
        keys = shared.setdefault(keys, keys)
        for key in keys:
            within = _AS_IS_IN_COUNTS if depth < 2 and key in _COUNTS else as_is
            frozen[key] = _take_apart(value[key], levels, depth + 1, shared, within)
    else:
        frozen = _EMPTY[kind]
    parts, all_keys = levels[depth]
    parts.append(frozen)
    all_keys.append(keys)
    return frozen


def _put_together(levels: list[_Level]) -> list[Any]:
    """Copies of the values at the top level. Going level by level takes no call for each container."""
    copies: list[Any] = []
    for level in reversed(levels):
        deeper, copies = copies, [part.copy() for part in level.parts]
        if deeper:
            remaining = iter(deeper)
            for copy, keys in zip(copies, level.keys, strict=True):
                for key in keys:
                    copy[key] = next(remaining)
    return copies
