"""The shelves of recently used threads, within a limit of memory."""

import threading
from typing import Any

from cachetools import LRUCache

from threadview.langgraph.saver.shelf import Shelf

_EMPTY_SHELF_BYTES = 2048


class Cache:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        # A thread that is over the limit stays, alone: a run on it holds about as much anyway.
        self._shelves: LRUCache[Any, Shelf] = LRUCache(
            limit, lambda shelf: min(shelf.weight + _EMPTY_SHELF_BYTES, limit)
        )
        self._lock = threading.Lock()

    def get(self, thread: Any) -> Shelf | None:
        with self._lock:
            return self._shelves.get(thread)

    def replace(self, thread: Any, stale: Shelf | None, new: Shelf) -> Shelf:
        """Take `new`, unless a concurrent write has just done the same: the two must share their pages."""
        with self._lock:
            current = self._shelves.get(thread)
            if current and current is not stale and current.serde is new.serde:
                return current
            self._shelves[thread] = new
            return new

    def weigh(self, thread: Any, shelf: Shelf) -> None:
        """Make room for what `shelf` has gained."""
        with self._lock:
            if self._shelves.get(thread) is not shelf:
                return
            del self._shelves[thread]
            if shelf.weight <= self._limit or not shelf.is_mostly_history:
                self._shelves[thread] = shelf

    def forget(self, thread: Any) -> None:
        with self._lock:
            self._shelves.pop(thread, None)

    def forget_all(self, threads: list[Any]) -> None:
        # Databases take the id 7, or a UUID, and its text for the same thread.
        names = set(map(str, threads))
        with self._lock:
            for thread in [thread for thread in self._shelves if str(thread) in names]:
                del self._shelves[thread]
