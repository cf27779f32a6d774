"""A thread's pages as a transaction sees them."""

from collections import defaultdict
from collections.abc import Iterable

from langgraph.checkpoint.serde.base import SerializerProtocol

from threadview.langgraph.saver import format
from threadview.langgraph.saver.format import Payload
from threadview.langgraph.saver.tables import Cell, CellKind, Transaction


class StoredPages:
    """Sorts a thread's cells into the graph's own and those of pages, which it can read and change."""

    def __init__(self, rows: Transaction, serde: SerializerProtocol) -> None:
        self._rows = rows
        self._serde = serde
        self._cells: dict[str, list[Cell]] = defaultdict(list)
        self.graph_cells: list[Cell] = []
        """The cells of the graph's own checkpoints and writes."""
        for cell in rows.cells():
            if not cell.namespace.startswith(format.PREFIX):
                self.graph_cells.append(cell)
            elif cell.namespace != format.PREFIX + format.FENCE:
                self._cells[cell.namespace].append(cell)

    def read(self, key: bytes) -> Payload | None:
        """`None` if the page is missing or damaged."""
        for cell in self._data_cells(key):
            if stored := self._rows.read(cell):
                value = self._serde.loads_typed(stored)
                if cell.kind is CellKind.CHECKPOINT:
                    value = value.get("channel_values", {}).get(format.PAGE_CHANNEL)
                if isinstance(value, bytes) and format.key_of(value) == key:
                    return Payload.decode(value)
        return None

    def replace(self, key: bytes, data: bytes) -> None:
        """Put `data` in the rows of the page `key`, and move them to its own key."""
        for cell in self._data_cells(key):
            if cell.kind is CellKind.VALUE:
                self._rows.write(cell, *self._serde.dumps_typed(data))
            elif stored := self._rows.read(cell):
                checkpoint = self._serde.loads_typed(stored) | {"channel_values": {format.PAGE_CHANNEL: data}}
                self._rows.write(cell, *self._serde.dumps_typed(checkpoint))
        self._rows.rename_namespace(_namespace(key), _namespace(format.key_of(data)))
        del self._cells[_namespace(key)]

    def drop_all_but(self, keys: Iterable[bytes]) -> None:
        self._rows.drop_namespaces(self._cells.keys() - set(map(_namespace, keys)))

    def _data_cells(self, key: bytes) -> list[Cell]:
        """The cells that may hold the page's bytes. Only SQLite's saver keeps them inside the checkpoint."""
        cells = self._cells.get(_namespace(key), [])
        values = [cell for cell in cells if cell.kind is CellKind.VALUE]
        return values or [cell for cell in cells if cell.kind is CellKind.CHECKPOINT]


def _namespace(key: bytes) -> str:
    return format.PREFIX + key.hex()
