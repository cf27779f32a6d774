"""The tables of `PostgresSaver` and `AsyncPostgresSaver`."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from threadview.langgraph.saver import format
from threadview.langgraph.saver.calls import Operation
from threadview.langgraph.saver.tables.base import CellKind, Transaction, fence_by_row
from threadview.langgraph.saver.tables.sql import Column, Execute, SaverLoop, SqlTransaction, is_async
from threadview.private_names import postgres_cursor


def _json_column(kind: CellKind, name: str) -> Column:
    select = f"'json' AS type, convert_to({name}::text, 'UTF8')"
    return Column(kind, "checkpoints", ("checkpoint_id",), select, f"{name} = convert_from(?, 'UTF8')::jsonb")


_COLUMNS = (
    _json_column(CellKind.CHECKPOINT_AS_JSON, "checkpoint"),
    _json_column(CellKind.METADATA, "metadata"),
    Column(CellKind.VALUE, "checkpoint_blobs", ("channel", "version"), "type, blob", "type = ?, blob = ?"),
    Column(
        CellKind.VALUE,
        "checkpoint_writes",
        ("checkpoint_id", "task_id", "idx"),
        "type, blob",
        "type = ?, blob = ?",
    ),
)

# It makes the row if need be, so that a thread's first pages wait too.
_HOLD_FENCE = """
INSERT INTO checkpoints (thread_id, checkpoint_ns, checkpoint_id, checkpoint) VALUES (?, ?, ?, ?::jsonb)
ON CONFLICT (thread_id, checkpoint_ns, checkpoint_id) DO UPDATE SET metadata = checkpoints.metadata
"""


class PostgresTables:
    def __init__(self, saver: Any) -> None:
        self._saver = saver

    @contextmanager
    def transaction(self, thread: Any) -> Iterator[Transaction]:
        with self._transaction() as execute:
            fence = json.dumps(format.row(thread, format.FENCE)[1])
            execute(_HOLD_FENCE, [str(thread), format.PREFIX + format.FENCE, format.ROW_ID, fence])
            yield SqlTransaction(execute, thread, _COLUMNS, "checkpoint_writes")

    def fence(self, thread: Any) -> Operation[None]:
        return fence_by_row(thread)

    def wipe_free_space(self) -> None:
        """A client cannot: old rows stay until the server reuses their space, and in its log and backups."""

    @contextmanager
    def _transaction(self) -> Iterator[Execute]:
        if is_async(self._saver):
            loop = SaverLoop(self._saver)
            with (
                loop.enter(postgres_cursor(self._saver)) as cursor,
                loop.enter(cursor.connection.transaction()),
            ):
                yield _executing(cursor, loop.wait)
        else:
            with postgres_cursor(self._saver) as cursor, cursor.connection.transaction():
                yield _executing(cursor, lambda result: result)


def _executing(cursor: Any, wait: Callable[[Any], Any]) -> Execute:
    def execute(statement: str, values: Sequence[Any]) -> list[tuple[Any, ...]]:
        wait(cursor.execute(statement.replace("?", "%s"), values))
        rows = wait(cursor.fetchall()) if statement.startswith("SELECT") else []
        return [tuple(row.values()) for row in rows]

    return execute
