"""The dicts of `InMemorySaver`."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver

from threadview.langgraph.saver.calls import Operation
from threadview.langgraph.saver.tables.base import Cell, CellKind, Transaction

# One for all, because any number of `PagedSaver`s can wrap the same saver, and it has no lock of its own.
_LOCK = threading.Lock()


class MemoryTables:
    def __init__(self, saver: InMemorySaver) -> None:
        self._saver = saver

    @contextmanager
    def transaction(self, thread: Any) -> Iterator[Transaction]:
        with _LOCK:
            yield _MemoryTransaction(self._saver, thread)

    def fence(self, thread: Any) -> Operation[None]:
        with _LOCK:
            pass
        yield from ()

    def wipe_free_space(self) -> None:
        """Nothing is on the disk."""


class _MemoryTransaction:
    """It cannot roll back, so its users read every value before they change the first."""

    def __init__(self, saver: InMemorySaver, thread: Any) -> None:
        self._saver = saver
        self._thread = thread
        self._checkpoints = saver.storage.get(thread, {})

    def cells(self) -> list[Cell]:
        cells = [
            Cell(kind, "storage", namespace, (checkpoint, position))
            for namespace, checkpoints in list(self._checkpoints.items())
            for checkpoint in list(checkpoints)
            for position, kind in enumerate((CellKind.CHECKPOINT, CellKind.METADATA))
        ]
        cells += [
            Cell(CellKind.VALUE, "blobs", key[1], key[2:], key[2]) for key in self._keys(self._saver.blobs)
        ]
        for key in self._keys(self._saver.writes):
            writes = list(self._saver.writes[key].items())
            cells += [Cell(CellKind.VALUE, "writes", key[1], (key[2], at), write[1]) for at, write in writes]
        # A `TranscriptChannel` keeps each message in an entry of its own.
        for key in self._keys(self._saver.transcript_entries):
            entries = list(self._saver.transcript_entries[key])
            cells += [Cell(CellKind.VALUE, "transcript_entries", key[1], (key[2], at)) for at in entries]
        return cells

    def read(self, cell: Cell) -> tuple[str, bytes] | None:
        rows, key, position = self._place(cell)
        if key not in rows:
            return None
        kind, data = rows[key] if position is None else rows[key][position]
        return None if kind == "empty" else (kind, data)

    def write(self, cell: Cell, kind: str, data: bytes) -> None:
        rows, key, position = self._place(cell)
        if position is None:
            rows[key] = (kind, data)
        else:
            rows[key] = (*rows[key][:position], (kind, data), *rows[key][position + 1 :])

    def rename_namespace(self, old: str, new: str) -> None:
        self._checkpoints[new] = self._checkpoints.pop(old)
        for key in self._keys(self._saver.blobs):
            if key[1] == old:
                self._saver.blobs[self._thread, new, key[2], key[3]] = self._saver.blobs.pop(key)

    def drop_namespaces(self, namespaces: Iterable[str]) -> None:
        dropped = set(namespaces)
        for namespace in dropped:
            self._checkpoints.pop(namespace, None)
        saver = self._saver
        tables: list[dict[Any, Any]] = [
            saver.blobs,
            saver.writes,
            saver.transcripts,
            saver.transcript_entries,
        ]
        for table in tables:
            for key in self._keys(table):
                if key[1] in dropped:
                    del table[key]

    def drop_checkpoints(self, namespace: str, ids: Iterable[str]) -> None:
        checkpoints = self._checkpoints[namespace]
        freed = set()
        for checkpoint in ids:
            if checkpoint in checkpoints:
                freed |= self._versions(checkpoints.pop(checkpoint))
            self._saver.writes.pop((self._thread, namespace, checkpoint), None)
        for checkpoint, kept in list(checkpoints.items()):
            freed -= self._versions(kept)
            if kept[2] not in checkpoints:
                checkpoints[checkpoint] = (kept[0], kept[1], None)
        for channel, version in freed:
            self._saver.blobs.pop((self._thread, namespace, channel, version), None)

    def _versions(self, row: tuple[Any, ...]) -> set[tuple[str, Any]]:
        return set(self._saver.serde.loads_typed(row[0])["channel_versions"].items())

    def _keys(self, table: dict[Any, Any]) -> list[Any]:
        return [key for key in list(table) if key[0] == self._thread]

    def _place(self, cell: Cell) -> tuple[Any, Any, int | None]:
        """The dict that has the cell's row, the row's key, and the cell's position if the row has others."""
        if cell.table == "storage":
            return self._checkpoints.get(cell.namespace, {}), cell.key[0], cell.key[1]
        if cell.table == "blobs":
            return self._saver.blobs, (self._thread, cell.namespace, *cell.key), None
        rows = getattr(self._saver, cell.table).get((self._thread, cell.namespace, cell.key[0]), {})
        return rows, cell.key[1], 2 if cell.table == "writes" else 1
