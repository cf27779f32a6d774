"""Access to the rows of LangGraph's own savers, for what their interface cannot do.

It has no way to change a stored value or to delete one row. Saving and reading need neither, and work with
any saver. Erasing a message and freeing pages need both, in one transaction.
"""

from collections.abc import Callable
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver

from threadview.langgraph.saver.calls import Operation
from threadview.langgraph.saver.tables.base import Cell, CellKind, Tables, Transaction, fence_by_row
from threadview.langgraph.saver.tables.memory import MemoryTables
from threadview.langgraph.saver.tables.postgres import PostgresTables
from threadview.langgraph.saver.tables.sqlite import SqliteTables

__all__ = ["Cell", "CellKind", "Tables", "Transaction", "fence_for", "tables_of"]

# By name, because PostgreSQL's package is optional.
_KNOWN: dict[str, Callable[[Any], Tables]] = {
    "InMemorySaver": MemoryTables,
    "SqliteSaver": SqliteTables,
    "AsyncSqliteSaver": SqliteTables,
    "PostgresSaver": PostgresTables,
    "AsyncPostgresSaver": PostgresTables,
}


def tables_of(saver: BaseCheckpointSaver[Any]) -> Tables | None:
    """`None` for a saver whose layout we do not know."""
    for kind in type(saver).__mro__:
        if kind.__module__.startswith("langgraph.checkpoint.") and kind.__name__ in _KNOWN:
            return _KNOWN[kind.__name__](saver)
    return None


def fence_for(saver: BaseCheckpointSaver[Any]) -> Callable[[Any], Operation[None]]:
    tables = tables_of(saver)
    return tables.fence if tables else fence_by_row
