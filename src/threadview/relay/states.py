"""The states that calls have left, found by the fingerprints of a later request.

Each call's state is kept, not only a thread's latest. So a fork, an edit or a retry goes on from the last
call that it has in common with the thread, and a side request takes nothing away from the thread.
"""

import secrets
import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

import orjson
from cachetools import LRUCache, TTLCache

from threadview.formats.objects import JsonObject
from threadview.relay.fingerprints import Fingerprints
from threadview.thread import caches
from threadview.thread.entry import to_json

LIFETIME = 7 * 24 * 3600.0
"""Seconds for which a state is kept, unless the operator says otherwise."""
CACHE_BYTES = 16 * 2**20
_ENTRY_BYTES = 600  # What the cache spends on an entry beside its data.
_SETUPS_PER_KEY = 4
_ONE_STEP = 2  # A reply and the answer to it. No other call fits between two that are this far apart.
_LONGEST_STEP = 64
_OPENINGS = 1_000


class SavedCall(NamedTuple):
    """What one call left."""

    thread: str
    number: int
    """Of the call in its thread, from 1."""
    id: str
    """Of the call. Later calls have greater ids."""
    messages: int
    """In the call's request, without the instructions."""
    state: JsonObject


class StateRow(NamedTuple):
    key: str
    setup: str
    data: bytes


class Database(Protocol):
    """Where states outlive the process. A failure is logged, and only costs the state."""

    async def read(self, keys: Sequence[str]) -> list[tuple[str, str]]:
        """The key and the setup of each live row that has one of `keys`."""

    async def data(self, key: str, setup: str) -> bytes | None: ...

    def write(self, row: StateRow) -> None:
        """Returns at once, and writes in the background."""

    async def written(self) -> None:
        """Wait until other proxies can read what was written so far."""


class States:
    def __init__(self, database: Database | None = None, lifetime: float = LIFETIME) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._cache: TTLCache[str, dict[str, bytes]] = TTLCache(CACHE_BYTES, lifetime, getsizeof=_size)
        self._second_calls = LRUCache[str, str](_OPENINGS)
        caches.register(self)

    async def find(self, prints: Fingerprints) -> SavedCall | None:
        """The latest call that this request continues.

        A call with the same setup comes first, because it is the one that the provider has cached. Where a
        later call would fit between it and this request, the client may have edited what that one sent.
        """
        exact = await self._first_of(prints.prefixes[::-1], prints.setup)
        longest = len(prints.prefixes) - _ONE_STEP
        shortest = max((exact.messages if exact else 0) + _ONE_STEP, longest - _LONGEST_STEP)
        loose = [prints.loose_key(length) for length in range(longest, shortest - 1, -1)]
        return (await self._first_of(loose, prints.setup) if loose else None) or exact

    async def _first_of(self, keys: list[str], setup: str) -> SavedCall | None:
        with self._lock:
            rows = self._cached(keys, setup)
        if self._database is not None:
            # Another proxy may have served a later call than any that this one knows.
            matched = rows and rows[-1].setup == setup
            longer = keys[: keys.index(rows[-1].key)] if matched else keys
            if not matched or len(longer) > _ONE_STEP:
                rows += [StateRow(key, other, b"") for key, other in await self._database.read(longer)]
        if not rows:
            return None
        ranks = {key: rank for rank, key in enumerate(keys)}
        best = min(rows, key=lambda row: (row.setup != setup, ranks[row.key]))
        data = best.data or (self._database and await self._database.data(best.key, best.setup))
        return _decoded(data) if data else None

    def place(self, prints: Fingerprints, previous: SavedCall | None) -> tuple[str, int]:
        """The name of a request's thread, for logs and recordings, and the number of its call.

        A fork keeps its thread's name. But conversations that only open with the same words get one each.
        """
        if previous is None:
            return _new_name(), 1
        is_repeat = previous.messages == len(prints.prefixes)
        if previous.number > 1:
            return previous.thread, previous.number + (not is_repeat)
        if is_repeat:
            return _new_name(), 1
        with self._lock:
            taken_by = self._second_calls.setdefault(previous.id, prints.prefixes[-1])
        return previous.thread if taken_by == prints.prefixes[-1] else _new_name(), 2

    def save(self, prints: Fingerprints, saved: SavedCall, *, is_final: bool) -> None:
        """Only a call's final state goes to the database."""
        if not prints.prefixes:
            return
        data = _encoded(saved)
        self._put(StateRow(prints.prefixes[-1], prints.setup, data), is_final=is_final)
        if len(prints.prefixes) > 1:
            self._put(StateRow(prints.loose_key(len(prints.prefixes)), prints.setup, data), is_final=is_final)

    def _put(self, row: StateRow, *, is_final: bool) -> None:
        with self._lock:
            others = [item for item in self._cache.get(row.key, {}).items() if item[0] != row.setup]
            self._cache[row.key] = dict([*others, (row.setup, row.data)][-_SETUPS_PER_KEY:])
        if is_final and self._database is not None:
            self._database.write(row)

    def forget(self, threads: Collection[str]) -> None:
        """A state may hold a summary of its thread."""
        openings = tuple(to_json([name]).encode(errors="replace")[:-1] for name in threads)
        with self._lock:
            for key, setups in list(self._cache.items()):
                if any(data.startswith(openings) for data in setups.values()):
                    self._cache.pop(key, None)

    def clear(self) -> None:
        with self._lock:
            self._cache.clear()

    async def written(self) -> None:
        if self._database is not None:
            await self._database.written()

    def _cached(self, keys: Sequence[str], setup: str) -> list[StateRow]:
        """The rows for `keys`, as far as the first that has `setup`."""
        rows: list[StateRow] = []
        for key in keys:
            setups = self._cache.get(key, {})
            if setup in setups:
                return [*rows, StateRow(key, setup, setups[setup])]
            rows += [StateRow(key, other, data) for other, data in setups.items()]
        return rows


def _new_name() -> str:
    return secrets.token_hex(6)


def _size(setups: dict[str, bytes]) -> int:
    return min(sum(_ENTRY_BYTES + len(data) for data in setups.values()), CACHE_BYTES)


def _encoded(saved: SavedCall) -> bytes:
    try:
        return orjson.dumps(list(saved))
    except orjson.JSONEncodeError:  # A lone surrogate in a summary.
        return to_json(list(saved)).encode(errors="replace")


def _decoded(data: bytes) -> SavedCall | None:
    """A damaged row is only a lost hint."""
    with suppress(ValueError):
        match orjson.loads(data):
            case [str(thread), int(number), str(call), int(messages), dict(state)]:
                return SavedCall(thread, number, call, messages, state)
    return None
