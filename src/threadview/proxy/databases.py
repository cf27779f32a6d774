"""Keeping states in SQLite or PostgreSQL, so that they outlive a proxy and can be shared between several."""

import asyncio
import logging
import queue
import sqlite3
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import orjson

from threadview.connections import CHOICES, connect_sqlite, data_folder, is_postgres, postgres_pool
from threadview.errors import ThreadviewError
from threadview.relay.states import StateRow

logger = logging.getLogger("threadview.proxy")

_PATIENCE = 2.0
"""Seconds that a call waits for the database before it goes on without."""
_REST = 10.0
"""Seconds for which calls leave the database alone after it has failed."""
_SWEEP = 60.0
"""Seconds between deletions of expired rows."""
_POSTGRES_CONNECTIONS = 4

_SCHEMA = (
    """CREATE TABLE IF NOT EXISTS threadview_states (
        key TEXT NOT NULL, setup TEXT NOT NULL, data BYTEA NOT NULL, expires DOUBLE PRECISION NOT NULL,
        PRIMARY KEY (key, setup))""",
    "CREATE INDEX IF NOT EXISTS threadview_states_expires ON threadview_states (expires)",
)
_DATA = "SELECT data FROM threadview_states WHERE key = ? AND setup = ?"
_DELETE = "DELETE FROM threadview_states WHERE expires <= ?"
_WRITE = """INSERT INTO threadview_states VALUES (?, ?, ?, ?)
    ON CONFLICT (key, setup) DO UPDATE SET data = excluded.data, expires = excluded.expires"""


class StateDatabase(ABC):
    """Writes go through one thread, in order. No failure reaches a call, which goes on without its state."""

    def __init__(self, lifetime: float) -> None:
        self._lifetime = lifetime
        self._resting_until = 0.0
        self._queue = queue.SimpleQueue[StateRow | Future[None] | None]()
        self._writer = threading.Thread(target=self._write_until_closed, name="threadview", daemon=True)
        self._writer.start()

    @abstractmethod
    async def _find(self, keys: Sequence[str], now: float) -> list[Any]: ...

    @abstractmethod
    async def _select(self, query: str, values: Sequence[Any]) -> list[Any]: ...

    @abstractmethod
    def _change(self, query: str, values: Sequence[Any]) -> None: ...

    async def read(self, keys: Sequence[str]) -> list[tuple[str, str]]:
        if keys and not self._is_resting:
            with self._surviving():
                return await self._find(keys, time.time())
        return []

    async def data(self, key: str, setup: str) -> bytes | None:
        with self._surviving():
            return next((bytes(data) for (data,) in await self._select(_DATA, (key, setup))), None)
        return None

    def write(self, row: StateRow) -> None:
        self._queue.put(row)

    async def written(self) -> None:
        if not self._is_resting:
            self._queue.put(reached := Future[None]())
            reached.set_running_or_notify_cancel()
            with self._surviving():
                await asyncio.wait_for(asyncio.wrap_future(reached), _PATIENCE)

    def close(self) -> None:
        self._queue.put(None)
        self._writer.join()

    @property
    def _is_resting(self) -> bool:
        return time.monotonic() < self._resting_until

    def _write_until_closed(self) -> None:
        next_sweep = 0.0
        while True:
            if time.monotonic() >= next_sweep:
                next_sweep = time.monotonic() + min(_SWEEP, self._lifetime)
                with self._surviving():
                    self._change(_DELETE, (time.time(),))
            with suppress(queue.Empty):
                job = self._queue.get(timeout=min(_SWEEP, self._lifetime))
                if job is None:
                    return
                if isinstance(job, Future):
                    job.set_result(None)
                elif not self._is_resting:
                    with self._surviving():
                        self._change(_WRITE, (*job, time.time() + self._lifetime))

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each driver has errors of its own.
            self._resting_until = time.monotonic() + _REST
            cause = str(error).partition("\n")[0] or type(error).__name__
            logger.warning("The database failed (%s). States are kept in memory until it is back.", cause)


class SqliteStates(StateDatabase):
    """Reads run on the event loop: in WAL mode they wait for no writer, and take less than a thread hop."""

    def __init__(self, reading: sqlite3.Connection, writing: sqlite3.Connection, lifetime: float) -> None:
        self._reading, self._writing = reading, writing
        super().__init__(lifetime)

    async def written(self) -> None:
        """Returns at once. A file serves one proxy's threads, and that proxy has them in memory."""

    async def _find(self, keys: Sequence[str], now: float) -> list[Any]:
        query = """SELECT key, setup FROM threadview_states
            WHERE key IN (SELECT value FROM json_each(?)) AND +expires > ?"""
        return await self._select(query, (orjson.dumps(keys).decode(), now))

    async def _select(self, query: str, values: Sequence[Any]) -> list[Any]:
        return self._reading.execute(query, values).fetchall()

    def _change(self, query: str, values: Sequence[Any]) -> None:
        self._writing.execute(query, values)


class PostgresStates(StateDatabase):
    def __init__(self, pool: Any, lifetime: float) -> None:
        self._pool = pool
        super().__init__(lifetime)

    async def _find(self, keys: Sequence[str], now: float) -> list[Any]:
        query = "SELECT key, setup FROM threadview_states WHERE key = ANY(?) AND expires > ?"
        return await self._select(query, (list(keys), now))

    async def _select(self, query: str, values: Sequence[Any]) -> list[Any]:
        return await asyncio.wait_for(asyncio.to_thread(self._execute, query, values), _PATIENCE)

    def _change(self, query: str, values: Sequence[Any]) -> None:
        self._execute(query, values)

    def _execute(self, query: str, values: Sequence[Any]) -> list[Any]:
        with self._pool.connection(timeout=_PATIENCE) as connection:
            cursor = connection.execute(query.replace("?", "%s"), values)
            return [tuple(row.values()) for row in cursor] if cursor.description else []


@contextmanager
def open_states(location: str | None, lifetime: float) -> Iterator[StateDatabase]:
    """The states in a SQLite file or at a PostgreSQL URL. By default, in a file in the user's data folder."""
    if location and is_postgres(location):
        with (
            postgres_pool(location, _prepare_postgres, size=_POSTGRES_CONNECTIONS) as pool,
            closing(PostgresStates(pool, lifetime)) as states,
        ):
            yield states
    else:
        path = Path(location).expanduser() if location else data_folder() / "proxy.sqlite"
        with closing(connect_sqlite(path)) as writing, closing(connect_sqlite(path)) as reading:
            _prepare_sqlite(writing, path)
            with closing(SqliteStates(reading, writing, lifetime)) as states:
                yield states


def _prepare_sqlite(connection: sqlite3.Connection, path: Path) -> None:
    connection.isolation_level = None
    try:
        for statement in ("PRAGMA journal_mode = WAL", "PRAGMA synchronous = NORMAL", *_SCHEMA):
            connection.execute(statement)
    except sqlite3.Error as error:
        raise ThreadviewError(f"Cannot open {path}: {error}. {CHOICES}") from None


def _prepare_postgres(connection: Any) -> None:
    if connection.execute("SELECT to_regclass('threadview_states') AS found").fetchone()["found"]:
        return  # So a role that may not create tables can still run a proxy.
    with connection.transaction():
        # Proxies that start together would race to create the table.
        connection.execute("SELECT pg_advisory_xact_lock(hashtext('threadview_states'))")
        for statement in _SCHEMA:
            connection.execute(statement)
