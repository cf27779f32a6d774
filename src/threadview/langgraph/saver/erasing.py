"""Erasing messages from every row of a thread."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage
from langgraph.checkpoint.base import BaseCheckpointSaver

from threadview.errors import InvalidInput, ThreadviewError
from threadview.langgraph.saver import format
from threadview.langgraph.saver.raw import RawCodec
from threadview.langgraph.saver.redaction import Redaction
from threadview.langgraph.saver.stamps import Stamps, marks_in, new_stamp, stamped
from threadview.langgraph.saver.stored_pages import StoredPages
from threadview.langgraph.saver.survey import MessageName, Survey, is_message, name_of
from threadview.langgraph.saver.tables import Cell, CellKind, Tables, Transaction, tables_of
from threadview.thread import caches

logger = logging.getLogger("threadview")

_CHECKPOINTS = (CellKind.CHECKPOINT, CellKind.CHECKPOINT_AS_JSON)
_MOST_SWEEPS = 5
_METADATA_BOOKKEEPING = ("source", "step", "parents", "run_id", "counters_since_delta_snapshot")


class Erased(NamedTuple):
    """What an erasure did, and where the erased text can still be read."""

    removed: int
    quoting_messages: list[str]
    """The ids of other messages, in any checkpoint, that have the whole of an erased text. Erase them too."""
    quoting_keys: list[str]
    """Keys of the application's state that have an erased text where it cannot be told to be a copy."""


def erase_messages(inner: BaseCheckpointSaver[Any], thread: str, messages: Iterable[Any]) -> Erased:
    if isinstance(messages, str | dict | BaseMessage):
        raise InvalidInput("`messages` is a single value. Give a list of messages, or of their ids.")
    names = list(dict.fromkeys(map(_name, messages)))
    if not names:
        raise InvalidInput("`messages` is empty. Give the messages to erase, or their ids.")
    stamps = new_stamp(name for name in names if isinstance(name, str))
    erasure = _Erasure(inner, thread, names, stamps)
    erased = erasure.run(must_find_all=True)
    erasure.tables.wipe_free_space()
    return erased


def erase_again(inner: BaseCheckpointSaver[Any], thread: str, stamps: Stamps) -> None:
    """Repeat the erasures that a run has missed, after it has saved."""
    erasure = _Erasure(inner, thread, [*marks_in(stamps)], stamps)
    erasure.run(must_find_all=False)
    try:
        erasure.tables.wipe_free_space()
    except ThreadviewError as error:  # The save itself has succeeded.
        logger.warning("A run saved erased messages of thread %r again. %s", thread, error)


def _name(message: Any) -> MessageName:
    if message and isinstance(message, str):
        return message
    fields = message.model_dump() if isinstance(message, BaseMessage) else message
    if not is_message(fields):
        raise InvalidInput(
            f"`messages` has a {type(message).__name__} that is neither a message nor an id. "
            "If a message has no id, pass the message."
        )
    return name_of(fields)


class _Erasure:
    """Surveys a thread, rewrites it without the named messages, and stamps it."""

    def __init__(
        self, inner: BaseCheckpointSaver[Any], thread: str, names: list[MessageName], stamps: Stamps
    ) -> None:
        self.tables = _tables(inner)
        self._serde, self._codec = inner.serde, RawCodec(inner.serde)
        self._thread, self._names, self._stamps = str(thread), names, stamps

    def run(self, *, must_find_all: bool) -> Erased:
        with self.tables.transaction(self._thread) as rows:
            pages = StoredPages(rows, self._serde)
            survey = self._survey(rows, pages)
            if must_find_all:
                self._refuse_unknown(survey)
            erased = self._redact(rows, pages, survey)
        self._sweep(set(pages.graph_cells))
        caches.forget({self._thread})
        return erased

    def _sweep(self, cleaned: set[Cell]) -> None:
        """Clean what was saved during the transaction: its run could not yet see the stamps."""
        for _ in range(_MOST_SWEEPS):
            with self.tables.transaction(self._thread) as rows:
                pages = StoredPages(rows, self._serde)
                if cleaned.issuperset(pages.graph_cells):
                    return
                self._redact(rows, pages, self._survey(rows, pages))
            cleaned.update(pages.graph_cells)

    def _survey(self, rows: Transaction, pages: StoredPages) -> Survey:
        survey = Survey(set(self._names), pages, self._codec)
        for cell, _, value in self._values(rows, pages):
            _map_values(cell, value, survey.look_at)
        return survey

    def _refuse_unknown(self, survey: Survey) -> None:
        if unknown := [name for name in self._names if name not in survey.found]:
            which = f"the id {unknown[0]!r}" if isinstance(unknown[0], str) else "that content and no id"
            raise InvalidInput(
                f"Thread {self._thread!r} has no message with {which}, now or in its history. "
                "Nothing was erased."
            )

    def _redact(self, rows: Transaction, pages: StoredPages, survey: Survey) -> Erased:
        redaction = Redaction(survey, pages, self._codec)
        for cell, kind, value in self._values(rows, pages):
            changed = _map_values(cell, value, redaction.value)
            # Only a run on PagedSaver looks for stamps, and only that saver seals its checkpoints.
            if cell.kind in _CHECKPOINTS and format.TAG in value["channel_versions"]:
                changed = stamped(changed, self._stamps)
            if changed is not value and changed != value:
                rows.write(cell, *self._codec.dumps(kind, changed))
        pages.drop_all_but(redaction.pages_in_use)
        return Erased(len(self._names), sorted(redaction.quoting_messages), sorted(redaction.quoting_keys))

    def _values(self, rows: Transaction, pages: StoredPages) -> Iterator[tuple[Cell, str, Any]]:
        """Each of the graph's cells, with its serialiser's type name and its value."""
        for cell in pages.graph_cells:
            if stored := rows.read(cell):
                yield cell, stored[0], self._codec.loads(*stored)


def _tables(inner: BaseCheckpointSaver[Any]) -> Tables:
    tables = tables_of(inner)
    if tables is None:
        raise InvalidInput(
            f"A {type(inner).__name__} cannot have single messages erased: only LangGraph's SQLite, "
            "PostgreSQL and in-memory savers can. Use `delete_thread`."
        )
    return tables


def _map_values(cell: Cell, stored: Any, change: Callable[[Any, str], Any]) -> Any:
    """Apply `change` to each of the application's values in a cell, with the value's name."""
    if cell.kind is CellKind.VALUE:
        return change(stored, cell.channel)
    if cell.kind is CellKind.METADATA:
        names = stored.keys() - _METADATA_BOOKKEEPING
        return stored | {name: change(stored[name], name) for name in names}
    changed = {}
    if channels := stored.get("channel_values"):
        changed["channel_values"] = {name: change(value, name) for name, value in channels.items()}
    if sends := stored.get("pending_sends"):  # Written by LangGraph before 0.5.
        changed["pending_sends"] = change(sends, "pending_sends")
    return stored | changed
