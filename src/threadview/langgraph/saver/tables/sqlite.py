"""The tables of `SqliteSaver` and `AsyncSqliteSaver`."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from threadview.errors import ThreadviewError
from threadview.langgraph.saver.calls import Operation
from threadview.langgraph.saver.tables.base import CellKind, Transaction
from threadview.langgraph.saver.tables.sql import Column, Execute, SaverLoop, SqlTransaction, is_async

_COLUMNS = (
    Column(
        CellKind.CHECKPOINT, "checkpoints", ("checkpoint_id",), "type, checkpoint", "type = ?, checkpoint = ?"
    ),
    Column(
        CellKind.METADATA, "checkpoints", ("checkpoint_id",), "'json', CAST(metadata AS BLOB)", "metadata = ?"
    ),
    Column(
        CellKind.VALUE, "writes", ("checkpoint_id", "task_id", "idx"), "type, value", "type = ?, value = ?"
    ),
)


class SqliteTables:
    def __init__(self, saver: Any) -> None:
        self._saver = saver

    @contextmanager
    def transaction(self, thread: Any) -> Iterator[Transaction]:
        with self._connection() as execute:
            execute("BEGIN IMMEDIATE", ())
            try:
                yield SqlTransaction(execute, thread, _COLUMNS, "writes")
                execute("COMMIT", ())
            finally:
                if self._saver.conn.in_transaction:
                    execute("ROLLBACK", ())

    def fence(self, thread: Any) -> Operation[None]:
        """SQLite has one writer at a time, so the last write has already waited."""
        yield from ()

    def wipe_free_space(self) -> None:
        """Old text lies in free pages, in the unused parts of live ones, and in the write-ahead log."""
        with self._connection() as execute:
            try:
                execute("VACUUM", ())
                is_blocked = execute("PRAGMA wal_checkpoint(TRUNCATE)", ())[0][0]
                fault = "another connection is still reading it" if is_blocked else None
            except sqlite3.OperationalError as error:
                fault = str(error)
        if fault:
            raise ThreadviewError(
                "The messages are gone from the thread, but the SQLite file may still hold their text: "
                f"{fault}. Do not erase again. Once the file is free, run this on it: "
                "VACUUM; PRAGMA wal_checkpoint(TRUNCATE);"
            )

    @contextmanager
    def _connection(self) -> Iterator[Execute]:
        saver = self._saver
        if is_async(saver):
            loop = SaverLoop(saver)
            loop.wait(saver.setup())
            with loop.enter(saver.lock):
                yield lambda statement, values: loop.wait(saver.conn.execute_fetchall(statement, values))
        else:
            with saver.cursor(transaction=False) as cursor:
                yield lambda statement, values: cursor.execute(statement, values).fetchall()
