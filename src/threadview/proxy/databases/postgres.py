"""States in PostgreSQL, which several proxies can share."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from threadview.connections import postgres_pool
from threadview.proxy.databases.base import PATIENCE, SCHEMA, Selected, StateDatabase

if TYPE_CHECKING:
    from threadview.connections import PostgresConnection, PostgresPool

_CONNECTIONS = 4


class PostgresStates(StateDatabase):
    is_shared = True

    def __init__(self, pool: "PostgresPool", lifetime: float) -> None:
        self._pool = pool
        super().__init__(lifetime)

    async def _live_setups(self, keys: Sequence[str], now: float) -> Selected:
        query = "SELECT key, setup FROM threadview_states WHERE key = ANY(?) AND expires > ?"
        return await self._select(query, (list(keys), now))

    async def _select(self, query: str, values: Sequence[object]) -> Selected:
        return await asyncio.wait_for(asyncio.to_thread(self._execute, query, values), PATIENCE)

    def _change(self, query: str, values: Sequence[object]) -> None:
        self._execute(query, values)

    def _execute(self, query: str, values: Sequence[object]) -> Selected:
        with self._pool.connection(timeout=PATIENCE) as connection:
            cursor = connection.execute(query.replace("?", "%s"), values)
            return [tuple(row.values()) for row in cursor] if cursor.description else []


@contextmanager
def open_postgres(url: str, lifetime: float) -> Iterator[StateDatabase]:
    with (
        postgres_pool(url, _prepare, size=_CONNECTIONS) as pool,
        closing(PostgresStates(pool, lifetime)) as states,
    ):
        yield states


def _prepare(connection: "PostgresConnection") -> None:
    if connection.execute("SELECT 1 WHERE to_regclass('threadview_states') IS NOT NULL").fetchone():
        return  # So a role that may not create tables can still run a proxy.
    with connection.transaction():
        # Proxies that start together would race to create the table.
        connection.execute("SELECT pg_advisory_xact_lock(hashtext('threadview_states'))")
        for statement in SCHEMA:
            connection.execute(statement)
