"""What SQLite and PostgreSQL share: a transaction in SQL, and a way to use an async saver from a thread."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager
from typing import Any, NamedTuple, TypeVar

from threadview.errors import InvalidInput
from threadview.langgraph.saver.tables.base import Cell, CellKind

T = TypeVar("T")
Execute = Callable[[str, Sequence[Any]], list[tuple[Any, ...]]]
"""Runs a statement, whose parameters are marked `?`, and returns its rows."""


class Column(NamedTuple):
    """A column of serialised values."""

    kind: CellKind
    table: str
    key: tuple[str, ...]
    """The columns of the primary key after the thread and the namespace."""
    select: str
    """SQL for the type name and the bytes."""
    assign: str
    """SQL that sets the type name and the bytes, or only the bytes if it has one parameter."""


class SqlTransaction:
    def __init__(self, execute: Execute, thread: Any, columns: Sequence[Column], writes_table: str) -> None:
        self._execute = execute
        self._thread = str(thread)
        self._columns = {(column.table, column.kind): column for column in columns}
        self._tables = list(dict.fromkeys(column.table for column in columns))
        self._writes_table = writes_table

    def cells(self) -> list[Cell]:
        cells = []
        for column in self._columns.values():
            channel = "channel" if column.kind is CellKind.VALUE else "''"
            names = f"checkpoint_ns, {channel} AS held_channel, {', '.join(column.key)}"
            rows = self._execute(f"SELECT {names} FROM {column.table} WHERE thread_id = ?", [self._thread])
            cells += [Cell(column.kind, column.table, row[0], tuple(row[2:]), row[1]) for row in rows]
        return cells

    def read(self, cell: Cell) -> tuple[str, bytes] | None:
        column = self._columns[cell.table, cell.kind]
        rows = self._execute(f"SELECT {column.select} FROM {cell.table} {_where(column)}", self._key(cell))
        return (rows[0][0], bytes(rows[0][1])) if rows and rows[0][1] is not None else None

    def write(self, cell: Cell, kind: str, data: bytes) -> None:
        column = self._columns[cell.table, cell.kind]
        values = [kind, data] if column.assign.count("?") == 2 else [data]
        self._execute(
            f"UPDATE {cell.table} SET {column.assign} {_where(column)}", [*values, *self._key(cell)]
        )

    def rename_namespace(self, old: str, new: str) -> None:
        for table in self._tables:
            self._execute(f"UPDATE {table} SET checkpoint_ns = ? {_IN_NAMESPACE}", [new, self._thread, old])

    def drop_namespaces(self, namespaces: Iterable[str]) -> None:
        for namespace in namespaces:
            for table in self._tables:
                self._execute(f"DELETE FROM {table} {_IN_NAMESPACE}", [self._thread, namespace])

    def drop_checkpoints(self, namespace: str, ids: Iterable[str]) -> None:
        for checkpoint in ids:
            for table in ("checkpoints", self._writes_table):
                statement = f"DELETE FROM {table} {_IN_NAMESPACE} AND checkpoint_id = ?"
                self._execute(statement, [self._thread, namespace, checkpoint])
        self._execute(
            f"UPDATE checkpoints SET parent_checkpoint_id = NULL {_IN_NAMESPACE} "
            f"AND parent_checkpoint_id NOT IN (SELECT checkpoint_id FROM checkpoints {_IN_NAMESPACE})",
            [self._thread, namespace] * 2,
        )

    def _key(self, cell: Cell) -> list[Any]:
        return [self._thread, cell.namespace, *cell.key]


_IN_NAMESPACE = "WHERE thread_id = ? AND checkpoint_ns = ?"


def _where(column: Column) -> str:
    return _IN_NAMESPACE + "".join(f" AND {name} = ?" for name in column.key)


class SaverLoop:
    """Runs an async saver's calls on its event loop, and waits for them in the calling thread."""

    def __init__(self, saver: Any) -> None:
        self._loop: asyncio.AbstractEventLoop = saver.loop
        try:
            running = asyncio.get_running_loop()
        except RuntimeError:
            return
        if running is self._loop:
            raise InvalidInput(f"This {type(saver).__name__} is async. Await `aprune` or `aerase_messages`.")

    def wait(self, awaitable: Awaitable[T]) -> T:
        async def awaited() -> T:
            return await awaitable

        return asyncio.run_coroutine_threadsafe(awaited(), self._loop).result()

    @contextmanager
    def enter(self, manager: AbstractAsyncContextManager[T]) -> Iterator[T]:
        entered = self.wait(manager.__aenter__())
        try:
            yield entered
        except BaseException as error:
            self.wait(manager.__aexit__(type(error), error, error.__traceback__))
            raise
        self.wait(manager.__aexit__(None, None, None))


def is_async(saver: Any) -> bool:
    return isinstance(saver.lock, asyncio.Lock)
