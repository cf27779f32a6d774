"""What each kind of database offers to pruning and erasing."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol

from threadview.langgraph.saver import format
from threadview.langgraph.saver.calls import Operation, call


class CellKind(Enum):
    """What a cell holds."""

    CHECKPOINT = auto()
    """A checkpoint, with any values that the saver keeps inside it."""
    CHECKPOINT_AS_JSON = auto()
    """The same, but not written by the serialiser. Its only values are strings and numbers."""
    METADATA = auto()
    VALUE = auto()
    """The value of one channel, or one pending write to it."""


class Cell(NamedTuple):
    """The place of one serialised value."""

    kind: CellKind
    table: str
    namespace: str
    key: tuple[Any, ...]
    """The rest of the row's key, after the thread and the namespace."""
    channel: str = ""


class Transaction(Protocol):
    """One thread's rows. A save that overlaps it checks its pages only after it has ended."""

    def cells(self) -> list[Cell]: ...

    def read(self, cell: Cell) -> tuple[str, bytes] | None:
        """The serialiser's type name and bytes, or `None` if the row has gone."""

    def write(self, cell: Cell, kind: str, data: bytes) -> None: ...

    def rename_namespace(self, old: str, new: str) -> None: ...

    def drop_namespaces(self, namespaces: Iterable[str]) -> None: ...

    def drop_checkpoints(self, namespace: str, ids: Iterable[str]) -> None:
        """Delete checkpoints with their writes, and the values that no other checkpoint has."""


class Tables(Protocol):
    """Direct access to one saver's database."""

    def transaction(self, thread: Any) -> AbstractContextManager[Transaction]:
        """It blocks. With an async saver, call it from a thread other than the event loop's."""

    def fence(self, thread: Any) -> Operation[None]:
        """Wait until no transaction that began before the last write is still removing the thread's rows."""

    def wipe_free_space(self) -> None:
        """Overwrite what deleted rows have left on the disk, where the database allows it."""


def fence_by_row(thread: Any) -> Operation[None]:
    """A transaction that deletes a thread's rows holds each of them until it ends, this one included."""
    yield call("put", *format.row(thread, format.FENCE))
