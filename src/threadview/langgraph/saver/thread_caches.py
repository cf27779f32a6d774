"""The page caches of recently used threads, within a limit of memory."""

import threading
from collections.abc import Collection
from typing import Any

from cachetools import LRUCache
from langgraph.checkpoint.serde.base import SerializerProtocol

from threadview.langgraph.saver.page_cache import PageCache
from threadview.thread import caches

_EMPTY_CACHE_BYTES = 2048


class ThreadCaches:
    """Threads go by their text, because databases take the id 7, or a UUID, and its text for the same one."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        # A thread that is over the limit stays, alone: a run on it holds about as much anyway.
        self._caches: LRUCache[str, PageCache] = LRUCache(
            limit, lambda cache: min(cache.weight + _EMPTY_CACHE_BYTES, limit)
        )
        self._lock = threading.Lock()
        caches.register(self)

    def of(self, thread: Any, serde: SerializerProtocol) -> PageCache:
        with self._lock:
            cache = self._caches.get(str(thread))
            # A serialiser with another allowlist may read the same bytes differently.
            if cache is None or cache.serde is not serde:
                cache = self._caches[str(thread)] = PageCache(serde)
            return cache

    def weigh(self, thread: Any, cache: PageCache) -> None:
        """Make room for what `cache` has gained."""
        with self._lock:
            if self._caches.get(str(thread)) is not cache:
                return
            del self._caches[str(thread)]
            if cache.weight <= self._limit or not cache.is_mostly_history:
                self._caches[str(thread)] = cache

    def forget(self, threads: Collection[str]) -> None:
        with self._lock:
            for thread in threads:
                self._caches.pop(thread, None)
