"""Lets whatever deletes a thread reach every cache in this process that may hold its text."""

import threading
from collections.abc import Collection
from typing import Protocol
from weakref import WeakSet


class Cache(Protocol):
    def forget(self, threads: Collection[str]) -> None: ...


_CACHES: WeakSet[Cache] = WeakSet()
_LOCK = threading.Lock()


def register(cache: Cache) -> None:
    with _LOCK:
        _CACHES.add(cache)


def forget(threads: Collection[str]) -> None:
    with _LOCK:
        caches = list(_CACHES)
    for cache in caches:
        cache.forget(threads)
