"""Skipping the messages that a body begins with, when its caller has sent the very same bytes before."""

import re
import secrets
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import msgspec
from cachetools import LRUCache
from xxhash import xxh3_128_digest

T = TypeVar("T")

CACHE_BYTES = 32 * 2**20
SHORTEST = 2**14
"""Bytes. Less is as quick to read again."""
_ITEM_BYTES = 1_000  # What an item takes in memory beside its text.
_COMMA = re.compile(rb"\s*,\s*")


class Opening(NamedTuple, Generic[T]):
    """Bytes `start` to `stop` of a body hold `items`, with commas between them."""

    start: int
    stop: int
    items: list[T]

    def followed_by(self, raw: bytes, texts: Sequence[msgspec.Raw], items: Sequence[T]) -> "Opening[T]":
        """With the `items` that were read from `texts`, for as long as those come next in `raw`."""
        stop, added = self.stop, []
        for text, item in zip(texts, items, strict=False):
            comma = _COMMA.match(raw, stop)
            if comma is None or not raw.startswith(text, comma.end()):
                break
            stop = comma.end() + len(text)
            added.append(item)
        return Opening(self.start, stop, self.items + added)


class _Kept(NamedTuple, Generic[T]):
    opening: Opening[T]
    digest: bytes
    """Of the body up to the opening's end."""


class Openings(Generic[T]):
    """The latest opening of each thread. It is found by a hash of at least half of it, then checked."""

    def __init__(self) -> None:
        self.gap = msgspec.Raw(f'"{secrets.token_hex()}"'.encode())
        """Stands in for an opening. No client can know it, so none can send it."""
        self._kept = LRUCache[tuple[str, bytes], _Kept[T]](CACHE_BYTES, getsizeof=_size)

    def take(self, raw: bytes, caller: str) -> Opening[T] | None:
        """Remove and return the opening that `raw` has, if one is known."""
        length = _power_of_two(len(raw))
        while length >= SHORTEST:
            key = (caller, _digest(raw, length))
            if (kept := self._kept.get(key)) and kept.digest == _digest(raw, kept.opening.stop):
                return self._kept.pop(key).opening
            length //= 2
        return None

    def put(self, raw: bytes, caller: str, opening: Opening[T]) -> None:
        if opening.stop >= SHORTEST:
            key = (caller, _digest(raw, _power_of_two(opening.stop)))
            self._kept[key] = _Kept(opening, _digest(raw, opening.stop))

    def skipped(self, raw: bytes, opening: Opening[T]) -> bytes:
        """`raw` with the `gap` in place of `opening`."""
        return b"".join((raw[: opening.start], self.gap, raw[opening.stop :]))


def _digest(raw: bytes, length: int) -> bytes:
    return xxh3_128_digest(memoryview(raw)[:length])


def _power_of_two(length: int) -> int:
    """The greatest that is at most `length`."""
    return (1 << length.bit_length()) // 2


def _size(kept: _Kept[T]) -> int:
    return min(kept.opening.stop + _ITEM_BYTES * len(kept.opening.items), CACHE_BYTES)
