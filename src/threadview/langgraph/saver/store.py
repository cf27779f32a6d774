"""Turning message lists into references and back, with the reads and writes of pages that this takes."""

import secrets
from collections.abc import Container, Iterable
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.serde.base import SerializerProtocol

from threadview.langgraph.saver import format
from threadview.langgraph.saver.cache import Cache
from threadview.langgraph.saver.calls import Steps, call, listing
from threadview.langgraph.saver.format import DamagedThread, Payload
from threadview.langgraph.saver.shelf import Page, Shelf, fills_a_page

# Beyond this many, one query for all of a thread's pages is quicker.
_SEPARATE_READS = 24


class Store:
    """One operation's access to the pages of one thread."""

    def __init__(self, config: RunnableConfig, serde: SerializerProtocol, cache: Cache) -> None:
        self._thread = config["configurable"]["thread_id"]
        self._namespace = config["configurable"].get("checkpoint_ns", "")
        self._serde = serde
        self._cache = cache

    def pack(self, values: list[Any]) -> Steps[list[Any]]:
        """`values` with references for message lists, once every page that they name is stored."""
        found = format.find(values)
        is_long = [type(value) is list and fills_a_page(value, self._serde) for value in found]
        shelf = (yield from self._shelf_for_writing()) if any(is_long) else None
        long = {id(value) for value, chosen in zip(found, is_long, strict=True) if chosen}
        used: list[Page] = []

        def change(value: Any) -> Any:
            if format.is_reference(value):
                return format.escape(value)
            if shelf and id(value) in long:
                pages, tail = shelf.cut(value.copy())
                used.extend(pages)
                count = sum(page.count for page in pages) + len(tail)
                return format.reference([page.key for page in pages], tail, count)
            return value

        packed = [format.replace(value, change) for value in values]
        if shelf:
            self._cache.weigh(self._thread, shelf)
            if not shelf.token_is_saved:
                yield from write_token(self._thread, shelf.token)
                shelf.token_is_saved = True
            yield from self._save(used)
        return packed

    def unpack(self, values: list[Any]) -> Steps[list[Any]]:
        keys = keys_named(values)
        shelf = self._cached()
        if keys and not (shelf and all(key in shelf.pages for key in keys)):
            shelf = yield from self._current_shelf()
            if not shelf.token_is_saved:
                # Without a stored token there is no telling later whether these pages are still there.
                shelf = Shelf(self._serde, shelf.token, token_is_saved=False)
            yield from self._load(shelf, keys)

        def change(value: Any) -> Any:
            if not format.is_reference(value):
                return value
            if "literal" in value:
                return value["literal"]
            items = (shelf.read(format.keys_in(value)) if shelf else []) + value["tail"]
            if len(items) != value["count"]:
                raise _damaged(
                    self._thread, f"it has {len(items)} messages where {value['count']} were saved"
                )
            return items

        unpacked = [format.replace(value, change) for value in values]
        if shelf:
            self._cache.weigh(self._thread, shelf)
        return unpacked

    def _cached(self) -> Shelf | None:
        shelf = self._cache.get(self._thread)
        # A serialiser with another allowlist may read the same bytes differently.
        return shelf if shelf and shelf.serde is self._serde else None

    def _current_shelf(self) -> Steps[Shelf]:
        """A shelf whose saved pages are all in the database, whatever other processes have done."""
        shelf = self._cached()
        token_was_saved = shelf and shelf.token_is_saved
        token = yield from read_token(self._thread)
        if shelf and (token == shelf.token or (token is None and not token_was_saved)):
            return shelf
        new = Shelf(self._serde, token or new_token(), token_is_saved=token is not None)
        return self._cache.replace(self._thread, shelf, new)

    def _shelf_for_writing(self) -> Steps[Shelf]:
        shelf = yield from self._current_shelf()
        if shelf.token_is_saved and not shelf.pages:
            # Dropped since the run began. Without its pages, the whole thread would be stored again.
            for namespace in {"", self._namespace}:
                latest = {"configurable": {"thread_id": self._thread, "checkpoint_ns": namespace}}
                if saved := (yield call("get_tuple", latest)):
                    try:
                        yield from self._load(shelf, keys_named(format.values_of(saved)))
                    except DamagedThread:
                        continue  # The messages are in hand, so this write can still be made whole.
        return shelf

    def _load(self, shelf: Shelf, keys: list[bytes]) -> Steps[None]:
        shelf.load(keys, (yield from fetch(self._thread, keys, known=shelf.pages)))

    def _save(self, pages: Iterable[Page]) -> Steps[None]:
        # Children first, so that a stored page never names a missing one, wherever the process is killed.
        for page in pages:
            if page.unsaved:
                yield from self._save(page.children)
            if data := page.unsaved:
                yield call("put", *format.row(self._thread, page.key.hex(), data))
                page.unsaved = None


def keys_named(values: list[Any]) -> list[bytes]:
    return [key for found in format.references(values) for key in format.keys_in(found)]


def fetch(thread: Any, keys: Iterable[bytes], known: Container[bytes] = ()) -> Steps[dict[bytes, Payload]]:
    """The pages with these keys and all beneath them, but for the `known` ones. Each is checked."""
    payloads: dict[bytes, Payload] = {}
    rows: dict[str | None, Any] = {}
    wanted = list(keys)
    while wanted := [key for key in dict.fromkeys(wanted) if key not in known and key not in payloads]:
        if len(wanted) > _SEPARATE_READS and not rows:
            everything = {"configurable": {"thread_id": thread, "checkpoint_id": format.ROW_ID}}
            rows = dict((yield listing(lambda saved: (format.row_name(saved), _data(saved)), everything)))
        for key in wanted:
            data = rows.get(key.hex()) or _data((yield call("get_tuple", format.address(thread, key.hex()))))
            if not isinstance(data, bytes) or format.key_of(data) != key:
                fault = "is missing" if data is None else "fails its checksum"
                raise _damaged(thread, f"the page {format.PREFIX}{key.hex()} {fault}")
            payloads[key] = Payload.decode(data)
        wanted = [child for key in wanted for child in payloads[key].children]
    return payloads


def _data(saved: CheckpointTuple | None) -> Any:
    return saved and saved.checkpoint["channel_values"].get("page")


def new_token() -> str:
    return secrets.token_hex(8)


def read_token(thread: Any) -> Steps[str | None]:
    saved = yield call("get_tuple", format.address(thread, format.TOKEN))
    return saved.metadata.get("threadview_token") if saved else None


def write_token(thread: Any, token: str) -> Steps[None]:
    yield call("put", *format.row(thread, format.TOKEN, threadview_token=token))


def _damaged(thread: Any, fault: str) -> DamagedThread:
    return DamagedThread(
        f"Cannot read thread {str(thread)!r}: {fault}. Restore the thread's rows from a backup, or delete "
        f"the thread. Jobs that remove old checkpoints must leave the namespaces {format.PREFIX}* alone."
    )
