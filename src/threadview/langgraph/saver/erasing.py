"""Erasing messages from every row of a thread, in one transaction."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage
from langgraph.checkpoint.base import BaseCheckpointSaver

from threadview.errors import InvalidInput
from threadview.langgraph.saver.raw import RawCodec
from threadview.langgraph.saver.redaction import Redaction
from threadview.langgraph.saver.stored_pages import StoredPages
from threadview.langgraph.saver.survey import Name, Survey, is_message, name_of
from threadview.langgraph.saver.tables import Cell, Holds, Transaction, tables_of
from threadview.thread import caches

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
    tables = tables_of(inner)
    if tables is None:
        raise InvalidInput(
            f"A {type(inner).__name__} cannot have single messages erased: only LangGraph's SQLite, "
            "PostgreSQL and in-memory savers can. Use `delete_thread`."
        )
    with tables.transaction(thread) as rows:
        erased = _erase(rows, inner, thread, names)
    caches.forget({str(thread)})
    tables.wipe_free_space()
    return erased


def _name(message: Any) -> Name:
    if message and isinstance(message, str):
        return message
    fields = message.model_dump() if isinstance(message, BaseMessage) else message
    if not is_message(fields):
        raise InvalidInput(f"`messages` has a {type(message).__name__} that is neither a message nor an id.")
    return name_of(fields)


def _erase(rows: Transaction, inner: BaseCheckpointSaver[Any], thread: str, names: list[Name]) -> Erased:
    pages, codec = StoredPages(rows, inner.serde), RawCodec(inner.serde)

    def stored_values() -> Iterator[tuple[Cell, str, Any]]:
        for cell in pages.graph_cells:
            if stored := rows.read(cell):
                yield cell, stored[0], codec.loads(*stored)

    survey = Survey(set(names), pages, codec)
    for cell, _, value in stored_values():
        _map_values(cell, value, survey.look_at)
    if unknown := [name for name in names if name not in survey.found]:
        which = f"the id {unknown[0]!r}" if isinstance(unknown[0], str) else "that content and no id"
        raise InvalidInput(
            f"Thread {str(thread)!r} has no message with {which}, now or in its history. Nothing was erased."
        )
    redaction = Redaction(survey, pages, codec)
    for cell, kind, value in stored_values():
        changed = _map_values(cell, value, redaction.value)
        if changed is not value and changed != value:
            rows.write(cell, *codec.dumps(kind, changed))
    pages.drop_all_but(redaction.pages_in_use)
    return Erased(len(names), sorted(redaction.quoting_messages), sorted(redaction.quoting_keys))


def _map_values(cell: Cell, stored: Any, change: Callable[[Any, str], Any]) -> Any:
    """Apply `change` to each of the application's values in a cell, with the value's name."""
    if cell.holds is Holds.VALUE:
        return change(stored, cell.channel)
    if cell.holds is Holds.METADATA:
        names = stored.keys() - _METADATA_BOOKKEEPING
        return stored | {name: change(stored[name], name) for name in names}
    changed = {}
    if channels := stored.get("channel_values"):
        changed["channel_values"] = {name: change(value, name) for name, value in channels.items()}
    if sends := stored.get("pending_sends"):  # Written by LangGraph before 0.5.
        changed["pending_sends"] = change(sends, "pending_sends")
    return stored | changed
