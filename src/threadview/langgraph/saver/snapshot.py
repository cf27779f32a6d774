"""Private copies of messages: comparing live messages with them, and making new messages from them.

Messages are mutable all the way down, so identity says nothing about change, and no two reads may share an
object. A snapshot shares only immutable values with its copies, so `==`, in C, mostly compares pointers.

A warm turn spends most of its time here, which is why the work goes column by column, through `map`.
"""

from collections import deque
from collections.abc import Callable, Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from itertools import chain, repeat, zip_longest
from operator import attrgetter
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
_SET = model_setters()
_fields_of, _extras_of = attrgetter("__dict__"), attrgetter("__pydantic_extra__")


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


class _Columns(NamedTuple):
    """A list of items, taken apart. An item that is not a LangChain message is its own `fields`."""

    kinds: list[type]
    fields: list[Any]
    extras: list[Any]

    @classmethod
    def of(cls, items: list[Any]) -> "_Columns":
        kinds = list(map(type, items))
        messages = {kind for kind in set(kinds) if issubclass(kind, BaseMessage)}
        return cls(
            kinds,
            [_fields_of(item) if type(item) in messages else item for item in items],
            [_extras_of(item) if type(item) in messages else _EMPTY[dict] for item in items],
        )


_Gaps = tuple[tuple[Any, ...], tuple[Any, ...], tuple[Any, ...]]
"""The keys at which a shallow copy needs an empty dict, an empty list, or a value from the next level."""


class _Level(NamedTuple):
    """The containers at one depth, in order, each with its gaps."""

    parts: list[Any]
    gaps: list[_Gaps]


class Snapshot(NamedTuple):
    columns: _Columns
    fields: list[_Level]
    extras: list[_Level]
    names: list[frozenset[str] | None]
    """Each message's `model_fields_set`. `None` for an item that is not a LangChain message."""
    is_usual: bool
    """Whether every item is a LangChain message without extra fields."""

    @classmethod
    def take(cls, items: list[Any], shared: dict[Any, Any]) -> "Snapshot | None":
        """A snapshot of `items`, or `None` if they hold anything but plain data.

        `shared` gathers one instance of each set of names and of gaps. Give a thread's snapshots the same
        one: copying is quicker when equal parts are the same object.
        """
        live = _Columns.of(items)
        fields: list[_Level] = []
        extras: list[_Level] = []
        try:
            columns = _Columns(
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
        is_usual = None not in names and all(extra == {} for extra in live.extras)
        return cls(columns, fields, extras, names, is_usual)

    @classmethod
    def join(cls, parts: "list[Snapshot]") -> "Snapshot":
        def levels(each: Iterable[list[_Level]]) -> list[_Level]:
            return [_joined(_Level, level) for level in zip_longest(*each, fillvalue=_Level([], []))]

        columns, fields, extras, names, usual = zip(*parts, strict=True)
        return cls(
            _joined(_Columns, columns), levels(fields), levels(extras), list(chain(*names)), all(usual)
        )

    @property
    def containers(self) -> int:
        return sum(len(level.parts) for level in self.fields)

    def equals(self, items: list[Any]) -> bool:
        try:
            if not self.is_usual:
                return self.columns == _Columns.of(items)
            return (
                self.columns.kinds == list(map(type, items))
                and self.columns.fields == [item.__dict__ for item in items]
                and not any(map(_extras_of, items))
            )
        except Exception:  # An application's `==` may raise, as a numpy array's does.
            return False

    def copy(self) -> list[Any]:
        """New items, in which every dict, list and message is new too."""
        fields = _put_together(self.fields)
        if self.is_usual:
            return _new_messages(self.columns.kinds, fields, map(dict.copy, repeat({})), self.names)
        extras = _put_together(self.extras)
        positions = [position for position, names in enumerate(self.names) if names is not None]
        columns = (self.columns.kinds, fields, extras, self.names)
        messages = _new_messages(*([column[position] for position in positions] for column in columns))
        for position, message in zip(positions, messages, strict=True):
            fields[position] = message
        return fields


def _new_messages(kinds: list[Any], fields: list[Any], extras: Iterable[Any], names: list[Any]) -> list[Any]:
    messages: list[Any] = list(map(object.__new__, kinds))

    def set_each(setter: Callable[[Any, Any], None], values: Iterable[Any]) -> None:
        deque(map(setter, messages, values), maxlen=0)

    # The messages of one read share these sets, which pydantic only ever adds a new field's name to.
    sets = {each: set(each) for each in set(names)}
    set_each(_SET.fields, fields)
    set_each(_SET.extra, extras)
    set_each(_SET.fields_set, map(sets.get, names))
    set_each(_SET.private, repeat(None))
    return messages


_Lists = TypeVar("_Lists", _Columns, _Level)


def _joined(kind: type[_Lists], parts: Iterable[_Lists]) -> _Lists:
    return kind._make(list(chain(*lists)) for lists in zip(*parts, strict=True))


def _names(message: BaseMessage, shared: dict[Any, Any]) -> Any:
    if message.__pydantic_private__ is not None:
        raise _NotPlain
    names = frozenset(message.model_fields_set)
    return shared.setdefault(names, names)


def _take_apart(
    value: Any, levels: list[_Level], depth: int, shared: dict[Any, Any], as_is: Any = _AS_IS
) -> Any:
    """A private copy of `value`. It and each container in it are added to the level of their depth."""
    if depth == len(levels):
        levels.append(_Level([], []))
    kind = type(value)
    dicts: list[Any] = []
    lists: list[Any] = []
    deeper: list[Any] = []
    if kind in _EMPTY:
        private = value.copy() if value else _EMPTY[kind]
        for key, item in value.items() if kind is dict else enumerate(value):
            if type(item) in as_is:
                continue
            if type(item) in _EMPTY and not item:
                private[key] = _EMPTY[type(item)]
                (dicts if type(item) is dict else lists).append(key)
            else:
                within = _AS_IS_IN_COUNTS if depth < 2 and key in _COUNTS else as_is
                private[key] = _take_apart(item, levels, depth + 1, shared, within)
                deeper.append(key)
    elif kind in _IMMUTABLE or issubclass(kind, Enum):
        private = _StrictValue(value)
    else:
        raise _NotPlain
    gaps = (tuple(dicts), tuple(lists), tuple(deeper))
    levels[depth].parts.append(private)
    levels[depth].gaps.append(shared.setdefault(gaps, gaps))
    return private


def _put_together(levels: list[_Level]) -> list[Any]:
    """Copies of the values at the top level. Going level by level takes no call for each container."""
    copies: list[Any] = []
    for level in reversed(levels):
        deeper, copies = iter(copies), [part.copy() for part in level.parts]
        for copy, (empty_dicts, empty_lists, from_next_level) in zip(copies, level.gaps, strict=True):
            for key in empty_dicts:
                copy[key] = {}
            for key in empty_lists:
                copy[key] = []
            if from_next_level:
                for key in from_next_level:
                    copy[key] = next(deeper)
    return copies
