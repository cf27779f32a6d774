"""A cache of bounded size that keeps working when more threads are active than it can hold."""

import itertools
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, NamedTuple, TypeVar

from cachetools import LRUCache

T = TypeVar("T")

_REMEMBERED_MISSES = 20_000


class _Held(NamedTuple, Generic[T]):
    value: T
    size: int
    used: int
    """When it was last put back, on the cache's own clock."""


class ThreadCache(Generic[T]):
    """Drops what was least recently used, except in favour of something that waits even longer between uses.

    Conversations take turns. Plain LRU then always drops the one that is needed next, so that one thread too
    many makes every call a miss. Here the threads that are held stay, and only the others miss. Not locked.
    """

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._held: OrderedDict[Hashable, _Held[T]] = OrderedDict()
        self._bytes = 0
        self._clock = itertools.count()
        self._last_used = LRUCache[Hashable, int](_REMEMBERED_MISSES)
        """For keys that were dropped or turned away."""

    def take(self, keys: Iterable[Hashable]) -> tuple[T | None, int | None]:
        """Remove and return the value of the first of `keys` that is held, and when it was last used."""
        missed = []
        for key in keys:
            if key in self._held:
                held = self._remove(key)
                return held.value, held.used
            missed.append(key)
        return None, next((self._last_used.pop(key) for key in missed if key in self._last_used), None)

    def put(self, key: Hashable, value: T, size: int, last_used: int | None) -> None:
        """`last_used` is what `take` gave. A value larger than the whole cache is held alone."""
        if key in self._held:
            self._remove(key)
        size, now = min(size, self._most_bytes), next(self._clock)
        making_way = self._oldest(self._bytes + size - self._most_bytes)
        if making_way and last_used is not None and self._held[making_way[-1]].used > last_used:
            self._last_used[key] = now
            return
        for other in making_way:
            self._last_used[other] = self._remove(other).used
        self._held[key] = _Held(value, size, now)
        self._bytes += size

    def drop(self, unwanted: Callable[[T], bool]) -> None:
        for key in [key for key, held in self._held.items() if unwanted(held.value)]:
            self._remove(key)

    def _oldest(self, wanted_bytes: int) -> list[Hashable]:
        keys = []
        for key, held in self._held.items():
            if wanted_bytes <= 0:
                break
            keys.append(key)
            wanted_bytes -= held.size
        return keys

    def _remove(self, key: Hashable) -> _Held[T]:
        held = self._held.pop(key)
        self._bytes -= held.size
        return held
