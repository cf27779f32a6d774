"""States in a SQLite file, for one proxy."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import orjson

from threadview.connections import CHOICES, connect_sqlite
from threadview.errors import ThreadviewError
from threadview.proxy.databases.base import SCHEMA, Selected, StateDatabase


class SqliteStates(StateDatabase):
    """Reads run on the event loop: in WAL mode they wait for no writer, and take less than a thread hop."""

    is_shared = False

    def __init__(self, reading: sqlite3.Connection, writing: sqlite3.Connection, lifetime: float) -> None:
        self._reading, self._writing = reading, writing
        super().__init__(lifetime)

    async def _live_setups(self, keys: Sequence[str], now: float) -> Selected:
        # The plus sign keeps SQLite from searching by the index on `expires`.
        query = """SELECT key, setup FROM threadview_states
            WHERE key IN (SELECT value FROM json_each(?)) AND +expires > ?"""
        return await self._select(query, (orjson.dumps(keys).decode(), now))

    async def _select(self, query: str, values: Sequence[object]) -> Selected:
        return self._reading.execute(query, values).fetchall()

    def _change(self, query: str, values: Sequence[object]) -> None:
        self._writing.execute(query, values)


@contextmanager
def open_sqlite(path: Path, lifetime: float) -> Iterator[StateDatabase]:
    with closing(connect_sqlite(path)) as writing, closing(connect_sqlite(path)) as reading:
        _prepare(writing, path)
        with closing(SqliteStates(reading, writing, lifetime)) as states:
            yield states


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    connection.isolation_level = None
    try:
        for statement in ("PRAGMA journal_mode = WAL", "PRAGMA synchronous = NORMAL", *SCHEMA):
            connection.execute(statement)
    except sqlite3.Error as error:
        raise ThreadviewError(f"Cannot open {path}: {error}. {CHOICES}") from None
