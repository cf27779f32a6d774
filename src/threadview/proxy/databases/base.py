"""What both databases share: the table, a thread that writes to it, and going on without it when it fails."""

import asyncio
import queue
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from threadview.proxy.log import logger
from threadview.relay.states import StateRow

PATIENCE = 2.0
"""Seconds that a call waits for the database before it goes on without."""
MOST_WAITING = 2_000
"""A database that is this many calls behind counts as failed, so that they do not pile up in memory."""
_REST = 10.0
"""Seconds for which calls leave the database alone after it has failed."""
_SWEEP = 60.0
"""Seconds between deletions of expired rows."""
_JOBS_AT_ONCE = 100

SCHEMA = (
    """CREATE TABLE IF NOT EXISTS threadview_states (
        key TEXT NOT NULL, setup TEXT NOT NULL, data BYTEA NOT NULL, expires DOUBLE PRECISION NOT NULL,
        PRIMARY KEY (key, setup))""",
    "CREATE INDEX IF NOT EXISTS threadview_states_expires ON threadview_states (expires)",
)
_DATA = "SELECT data FROM threadview_states WHERE key = ? AND setup = ?"
_DELETE = "DELETE FROM threadview_states WHERE expires <= ?"
_WRITE = """INSERT INTO threadview_states VALUES {rows}
    ON CONFLICT (key, setup) DO UPDATE SET data = excluded.data, expires = excluded.expires"""

Selected = list[tuple[Any, ...]]
"""The rows that a query gave."""


class _Write(NamedTuple):
    rows: Sequence[StateRow]
    expires: float


_Job = _Write | Future[None] | None
"""For the writer: rows to write, a future to finish once all before it are written, or `None` to stop."""


class StateDatabase(ABC):
    """Writes go through one thread, in order. No failure reaches a call, which goes on without its state."""

    is_shared: bool

    def __init__(self, lifetime: float) -> None:
        self._lifetime = lifetime
        self._resting_until = 0.0
        self._jobs = queue.SimpleQueue[_Job]()
        self._writer = threading.Thread(target=self._write_until_closed, name="threadview", daemon=True)
        self._writer.start()

    @abstractmethod
    async def _live_setups(self, keys: Sequence[str], now: float) -> Selected:
        """The key and the setup of each row that has one of `keys`, and expires after `now`."""

    @abstractmethod
    async def _select(self, query: str, values: Sequence[object]) -> Selected:
        """Called on the event loop."""

    @abstractmethod
    def _change(self, query: str, values: Sequence[object]) -> None:
        """Called on the writer's thread."""

    async def setups(self, keys: Sequence[str]) -> list[tuple[str, str]]:
        if keys and not self._is_resting:
            with self._surviving():
                return await self._live_setups(keys, time.time())
        return []

    async def data(self, key: str, setup: str) -> bytes | None:
        with self._surviving():
            return next((bytes(data) for (data,) in await self._select(_DATA, (key, setup))), None)
        return None

    def write(self, rows: Sequence[StateRow]) -> None:
        self._hand_over(_Write(rows, time.time() + self._lifetime))

    async def written(self) -> None:
        reached = Future[None]()
        reached.set_running_or_notify_cancel()  # So that a call which stops waiting cannot cancel it.
        if self._hand_over(reached):
            with self._surviving():
                await asyncio.wait_for(asyncio.wrap_future(reached), PATIENCE)

    def close(self) -> None:
        self._jobs.put(None)
        self._writer.join()

    @property
    def _is_resting(self) -> bool:
        return time.monotonic() < self._resting_until

    def _hand_over(self, job: _Job) -> bool:
        """Give `job` to the writer unless the database has failed, and say whether it was given."""
        if self._is_resting:
            return False
        if self._jobs.qsize() >= MOST_WAITING:
            self._rest("it is too far behind")
            return False
        self._jobs.put(job)
        return True

    def _write_until_closed(self) -> None:
        sweep_every, next_sweep = min(_SWEEP, self._lifetime), 0.0
        while True:
            if time.monotonic() >= next_sweep:
                next_sweep = time.monotonic() + sweep_every
                with self._surviving():
                    self._change(_DELETE, (time.time(),))
            jobs = self._next_jobs(sweep_every)
            self._write([job for job in jobs if isinstance(job, _Write)])
            for job in jobs:
                if isinstance(job, Future):
                    job.set_result(None)
            if None in jobs:
                return

    def _next_jobs(self, seconds: float) -> list[_Job]:
        """The jobs that are waiting, or else the first to come within `seconds`."""
        jobs: list[_Job] = []
        with suppress(queue.Empty):
            jobs.append(self._jobs.get(timeout=seconds))
            while len(jobs) < _JOBS_AT_ONCE:
                jobs.append(self._jobs.get_nowait())
        return jobs

    def _write(self, writes: Sequence[_Write]) -> None:
        """In one statement: beside a busy event loop, each one waits several milliseconds for the GIL."""
        latest = {(row.key, row.setup): (*row, write.expires) for write in writes for row in write.rows}
        if not latest or self._is_resting:
            return
        # In the order of their keys, so that two proxies cannot each wait for a row that the other has.
        values = [value for row in sorted(latest.values()) for value in row]
        with self._surviving():
            self._change(_WRITE.format(rows=", ".join(["(?, ?, ?, ?)"] * len(latest))), values)

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each driver has errors of its own.
            self._rest(str(error).partition("\n")[0] or type(error).__name__)

    def _rest(self, cause: str) -> None:
        self._resting_until = time.monotonic() + _REST
        logger.warning("The database failed (%s). States are kept in memory until it is back.", cause)
