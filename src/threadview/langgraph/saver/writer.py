"""Saving checkpoints and pending writes, so that whatever is reported saved can be read.

A checkpoint and its pages are separate rows, and between any two writes the thread may be deleted or pruned,
or the database may go back to an earlier state. No check made beforehand can rule that out. So a save goes:

1. Write the new pages, then the checkpoint.
2. Wait for any deletion that is under way (`Tables.fence`).
3. Look in the database for every page that the checkpoint needs, and write again any that is missing.
4. Write the checkpoint's receipt.

What removes a page after step 3 removes the checkpoint as well. Step 3 is quick because a checkpoint that is
found with its receipt vouches for its own pages: only the others are read back.
"""

import secrets
from collections.abc import Iterable, Sequence
from contextlib import suppress
from inspect import signature
from typing import Any, NamedTuple

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointTuple,
    get_checkpoint_id,
)
from langgraph.constants import START

from threadview.errors import ThreadviewError
from threadview.langgraph.saver import format
from threadview.langgraph.saver.calls import Operation, call, listing
from threadview.langgraph.saver.packing import Packing
from threadview.langgraph.saver.page import Page, walk
from threadview.langgraph.saver.page_cache import PageCache
from threadview.langgraph.saver.rows import PageRows
from threadview.langgraph.saver.seal import seal
from threadview.langgraph.saver.tables import fence_for
from threadview.langgraph.saver.thread_caches import ThreadCaches

# Shorter lists are compared in less time than a query takes.
_LONG = 256
# With more pages than this to read back, it is quicker to look for other checkpoints that vouch for them.
_FEW_PAGES = 8
_RECENT_CHECKPOINTS = 6
_REPAIRS = 5


class Saved(NamedTuple):
    config: RunnableConfig
    parent: CheckpointTuple | None
    """The checkpoint before it, as stored once the save's last page was written."""


class Writer:
    def __init__(self, inner: BaseCheckpointSaver[Any], caches: ThreadCaches) -> None:
        self._inner = inner
        self._caches = caches
        self._fence = fence_for(inner)
        # Savers from before `task_path` do not take it.
        methods = (inner.put_writes, inner.aput_writes)
        self._takes_path = all("task_path" in signature(method).parameters for method in methods)

    def put(
        self, config: RunnableConfig, checkpoint: Checkpoint, metadata: Any, new_versions: ChannelVersions
    ) -> Operation[Saved]:
        channels, versions = checkpoint["channel_values"], checkpoint["channel_versions"]
        starts_a_run = metadata.get("source") == "input" and START in new_versions
        carried, pages = (yield from self._carried(config, checkpoint)) if starts_a_run else ({}, [])
        # Savers keep references by version, so a value without one has to stay as it is.
        rest = {
            name: value
            for name, value in channels.items()
            if name not in carried and (name in versions or not isinstance(value, str))
        }
        packing = Packing(list(rest.values()), self._inner.serde)
        pages += yield from self._write_new_pages(config, packing)
        packed = {**channels, **carried, **dict(zip(rest, packing.values, strict=True))}
        # PostgreSQL's saver stores a string with every checkpoint, but a reference only with a new version.
        strings = [name for name in rest if isinstance(rest[name], str) and format.is_reference(packed[name])]
        new_versions = {**new_versions, **{name: versions[name] for name in strings}}
        sealed = seal({**checkpoint, "channel_values": packed}, metadata)
        saved: RunnableConfig = yield call("put", config, *sealed, new_versions)
        if not pages:
            return Saved(saved, (yield from _stored(config)))
        is_whole, parent = yield from self._make_whole(config, pages, saved)
        if is_whole:
            yield call("put_writes", saved, [format.RECEIPT], format.INPUT_TASK)
        return Saved(saved, parent)

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str
    ) -> Operation[None]:
        writes = list(writes)
        packing = Packing([value for _, value in writes], self._inner.serde)
        pages = yield from self._write_new_pages(config, packing)
        packed = [(channel, value) for (channel, _), value in zip(writes, packing.values, strict=True)]
        yield call("put_writes", config, packed, task_id, *([task_path] if self._takes_path else []))
        if pages:
            yield from self._make_whole(config, pages, None)

    def _cache(self, config: RunnableConfig) -> PageCache:
        return self._caches.of(_thread(config), self._inner.serde)

    def _carried(
        self, config: RunnableConfig, checkpoint: Checkpoint
    ) -> Operation[tuple[dict[str, Any], list[Page]]]:
        """The parent's references for the long lists that a run has only just read from it, and their pages.

        No node has run yet, so comparing the lists, message by message, could find no change.
        """
        channels = checkpoint["channel_values"]
        long = [
            name for name, value in channels.items() if format.is_message_list(value) and len(value) > _LONG
        ]
        if not (long and get_checkpoint_id(config) and (parent := (yield call("get_tuple", config)))):
            return {}, []
        known = self._cache(config).pages
        carried = {
            name: reference | {format.TAG: format.VERSION}
            for name in long
            if format.is_list_reference(reference := parent.checkpoint["channel_values"].get(name))
            and parent.checkpoint["channel_versions"].get(name) == checkpoint["channel_versions"].get(name)
            and all(key in known for key in format.keys_in(reference))
        }
        return carried, [known[key] for key in format.keys_named(list(carried.values()))]

    def _write_new_pages(self, config: RunnableConfig, packing: Packing) -> Operation[list[Page]]:
        """Returns every page that the references in `packing` name, new or not."""
        if not packing.needs_pages:
            return []
        cache = self._cache(config)
        if not cache.pages:
            yield from _refill(cache, config)
        pages = packing.fill(cache)
        cache.note_use(pages)
        self._caches.weigh(_thread(config), cache)
        if new := list(dict.fromkeys(_new_among(pages))):
            yield from self._fence(_thread(config))  # A deletion must find this row to be able to hold it.
            for page in new:
                yield call("put", *format.row(_thread(config), page.key.hex(), page.data))
                page.is_new = False
        return pages

    def _make_whole(
        self, config: RunnableConfig, pages: list[Page], saved: RunnableConfig | None
    ) -> Operation[tuple[bool, CheckpointTuple | None]]:
        """See that `pages` and all beneath them are stored.

        Returns false if the checkpoint `saved` has gone, and the checkpoint at `config` as it now is.
        """
        thread = _thread(config)
        yield from self._fence(thread)
        parent = yield from _stored(config)
        doubtful = yield from self._not_vouched_for(config, pages, parent)
        # A job that removes old rows by itself would take the oldest page, and leave the latest checkpoint.
        if not (yield from _missing(thread, [next(walk(pages)), *doubtful])):
            return True, parent
        for _ in range(_REPAIRS):
            missing = yield from _missing(thread, walk(pages))
            if not missing:
                return True, (yield from _stored(config))
            if saved and not (yield call("get_tuple", saved)):
                return False, None
            for page in missing:
                # Under a new version, because savers never overwrite a value, even a damaged one.
                yield call("put", *format.row(thread, page.key.hex(), page.data, secrets.token_hex(4)))
            yield from self._fence(thread)
        raise ThreadviewError(
            f"Cannot save thread {str(thread)!r}: its pages were written {_REPAIRS} times and cannot be read "
            "back. Stop whatever is deleting them, and check that reads do not go to a replica that lags."
        )

    def _not_vouched_for(
        self, config: RunnableConfig, pages: list[Page], parent: CheckpointTuple | None
    ) -> Operation[list[Page]]:
        vouched = _vouched_for(parent) if parent else set()
        doubtful = list(walk(pages, skip=vouched))
        if len(doubtful) <= _FEW_PAGES:
            return doubtful
        # A subgraph's first checkpoint has no parent, and writes can arrive before their checkpoint.
        root = {"configurable": {"thread_id": _thread(config), "checkpoint_ns": ""}}
        vouched = vouched.union(*(yield listing(_vouched_for, root, limit=_RECENT_CHECKPOINTS)))
        # After an edit, a checkpoint names pages that lay beneath those of the one before.
        known = self._cache(config).pages
        vouched |= {page.key for page in walk([known[key] for key in vouched if key in known])}
        return list(walk(pages, skip=vouched))


def _thread(config: RunnableConfig) -> Any:
    return config["configurable"]["thread_id"]


def _stored(config: RunnableConfig) -> Operation[CheckpointTuple | None]:
    return (yield call("get_tuple", config)) if get_checkpoint_id(config) else None


def _refill(cache: PageCache, config: RunnableConfig) -> Operation[None]:
    """A cache that was dropped during a run needs the thread's pages, or they would all be stored again."""
    for namespace in {"", config["configurable"].get("checkpoint_ns", "")}:
        latest = {"configurable": {"thread_id": _thread(config), "checkpoint_ns": namespace}}
        if saved := (yield call("get_tuple", latest)):
            keys = format.keys_named(format.values_of(saved))
            with suppress(format.DamagedThread):  # The values are in hand, so this write can still be whole.
                cache.add_stored(keys, (yield from PageRows(_thread(config)).fetch(keys, known=cache.pages)))


def _new_among(pages: Iterable[Page]) -> Iterable[Page]:
    """Children first. A page is written after its children, so an old one has no new ones beneath it."""
    for page in pages:
        if page.is_new:
            yield from _new_among(page.children)
            yield page


def _vouched_for(saved: CheckpointTuple) -> set[bytes]:
    """The keys of pages that the database must hold, with all beneath them, given that it holds `saved`."""
    return set(format.keys_named(format.channel_values(saved))) if format.has_receipt(saved) else set()


def _missing(thread: Any, pages: Iterable[Page]) -> Operation[list[Page]]:
    by_key = {page.key: page for page in pages}
    stored = yield from PageRows(thread).read(list(by_key))
    return [page for key, page in by_key.items() if stored[key] != page.data]
