"""The states that calls have left, found by the fingerprints of a later request.

Each call's state is kept, not only a thread's latest. So a fork, an edit or a retry goes on from the last
call that it has in common with the thread, and a side request takes nothing away from the thread.
"""

import secrets
import threading
from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from cachetools import LRUCache, TTLCache

from threadview.relay.fingerprints import Fingerprints
from threadview.relay.saved_call import SavedCall, opening_of
from threadview.thread import caches

LIFETIME = 7 * 24 * 3600.0
"""Seconds for which a state is kept, unless the operator says otherwise."""
CACHE_BYTES = 16 * 2**20
_ENTRY_BYTES = 600  # What the cache spends on an entry beside its data.
_SETUPS_PER_KEY = 4
_ONE_STEP = 2  # A reply and the answer to it. No other call fits between two that are this far apart.
_LONGEST_STEP = 64  # Messages that one call may add to a thread whose earlier messages it has edited.
_FIRST_CALLS = 1_000  # For this many first calls, it is remembered which request went on from each.


class StateRow(NamedTuple):
    key: str
    setup: str
    """The `key` and the `setup` are from the request's `Fingerprints`."""
    data: bytes
    """The `dump` of a `SavedCall`. Empty while it is still to be read from the database."""


class Database(Protocol):
    """Where states outlive the process. A failure is logged, and only costs the state."""

    is_shared: bool
    """Whether other proxies read it."""

    async def setups(self, keys: Sequence[str]) -> list[tuple[str, str]]:
        """The key and the setup of each live row that has one of `keys`."""

    async def data(self, key: str, setup: str) -> bytes | None: ...

    def write(self, rows: Sequence[StateRow]) -> None:
        """Returns at once, and writes in the background."""

    async def written(self) -> None:
        """Wait until other proxies can read what was written so far."""


class States:
    """The latest states in memory, and all of them in the database if there is one."""

    def __init__(self, database: Database | None = None, lifetime: float = LIFETIME) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._cache: TTLCache[str, dict[str, bytes]] = TTLCache(CACHE_BYTES, lifetime, getsizeof=_size)
        self._second_calls = LRUCache[str, str](_FIRST_CALLS)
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
        """The call under the first of `keys` that has `setup`, or else under the first that has any."""
        with self._lock:
            rows = self._cached(keys, setup)
        if self._database is not None and (unsure := _worth_asking_for(keys, setup, rows)):
            rows += [StateRow(key, other, b"") for key, other in await self._database.setups(unsure)]
        if not rows:
            return None
        ranks = {key: rank for rank, key in enumerate(keys)}
        best = min(rows, key=lambda row: (row.setup != setup, ranks[row.key]))
        data = best.data or (self._database and await self._database.data(best.key, best.setup))
        return SavedCall.load(data) if data else None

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
        # Only the first request to go on from a first call inherits its name.
        with self._lock:
            taken_by = self._second_calls.setdefault(previous.id, prints.prefixes[-1])
        return previous.thread if taken_by == prints.prefixes[-1] else _new_name(), 2

    def save(self, prints: Fingerprints, saved: SavedCall, *, is_final: bool) -> None:
        """Only a call's final state goes to the database."""
        data = saved.dump()
        rows = [StateRow(key, prints.setup, data) for key in prints.own_keys()]
        with self._lock:
            for row in rows:
                self._remember(row)
        if is_final and self._database is not None:
            self._database.write(rows)

    def _remember(self, row: StateRow) -> None:
        others = [(setup, data) for setup, data in self._cache.get(row.key, {}).items() if setup != row.setup]
        self._cache[row.key] = dict([*others, (row.setup, row.data)][-_SETUPS_PER_KEY:])

    def forget(self, threads: Collection[str]) -> None:
        """Drop the states of `threads` from memory, since a state may hold a summary of its thread."""
        openings = tuple(map(opening_of, threads))
        with self._lock:
            for key, setups in list(self._cache.items()):
                if any(data.startswith(openings) for data in setups.values()):
                    self._cache.pop(key, None)

    def clear(self) -> None:
        with self._lock:
            self._cache.clear()

    @property
    def is_shared(self) -> bool:
        return self._database is not None and self._database.is_shared

    async def written(self) -> None:
        if self._database is not None and self._database.is_shared:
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


def _worth_asking_for(keys: list[str], setup: str, cached: Sequence[StateRow]) -> list[str]:
    """The keys under which another proxy may have saved a later call than any that is `cached`."""
    if not cached or cached[-1].setup != setup:
        return keys
    later = keys[: keys.index(cached[-1].key)]
    return later if len(later) > _ONE_STEP else []


def _new_name() -> str:
    return secrets.token_hex(6)


def _size(setups: dict[str, bytes]) -> int:
    return min(sum(_ENTRY_BYTES + len(data) for data in setups.values()), CACHE_BYTES)
