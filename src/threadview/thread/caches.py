"""Lets whatever deletes a thread reach every cache in this process that may hold its text."""

import functools
import threading
from collections.abc import Callable, Collection
from typing import Any, Protocol, TypeVar, cast
from weakref import WeakSet

Function = TypeVar("Function", bound=Callable[..., Any])


class Cache(Protocol):
    def forget(self, threads: Collection[str]) -> None: ...


_CACHES: WeakSet[Cache] = WeakSet()
_TEXT_CACHES: WeakSet[Any] = WeakSet()
_LOCK = threading.Lock()


def register(cache: Cache) -> None:
    with _LOCK:
        _CACHES.add(cache)


def text_cache(size: int) -> Callable[[Function], Function]:
    """`lru_cache` for a function of users' text. Not knowing whose text it holds, `forget` empties it."""

    def decorate(function: Function) -> Function:
        cached = functools.lru_cache(size)(function)
        with _LOCK:
            _TEXT_CACHES.add(cached)
        return cast(Function, cached)

    return decorate


def forget(threads: Collection[str]) -> None:
    with _LOCK:
        caches, text_caches = list(_CACHES), list(_TEXT_CACHES)
    for text_cached in text_caches:
        text_cached.cache_clear()
    for cache in caches:
        cache.forget(threads)
