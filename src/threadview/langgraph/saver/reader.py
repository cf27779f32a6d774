"""Reading checkpoints, with each reference replaced by the value that it stands for."""

import logging
from collections.abc import Sequence
from itertools import filterfalse
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple, PendingWrite, get_checkpoint_id

from threadview.langgraph.saver import format
from threadview.langgraph.saver.calls import Operation, call, listing
from threadview.langgraph.saver.format import DamagedThread
from threadview.langgraph.saver.page_cache import PageCache
from threadview.langgraph.saver.rows import PageRows
from threadview.langgraph.saver.seal import unseal
from threadview.langgraph.saver.thread_caches import ThreadCaches

logger = logging.getLogger("threadview")


class Reader:
    def __init__(self, inner: BaseCheckpointSaver[Any], caches: ThreadCaches) -> None:
        self._inner = inner
        self._caches = caches

    def get_tuple(self, config: RunnableConfig) -> Operation[CheckpointTuple | None]:
        saved = yield call("get_tuple", config)
        while saved:
            opened = yield from self.open(saved)
            if opened or get_checkpoint_id(config):
                return opened
            saved = yield from _newest_before(saved)
        if not get_checkpoint_id(config) and not config["configurable"].get("checkpoint_ns"):
            self._caches.forget([str(config["configurable"]["thread_id"])])  # Another process deleted it.
        return None

    def open(self, saved: CheckpointTuple) -> Operation[CheckpointTuple | None]:
        """`saved` with its values. `None` if it has since been deleted, or its `put` never finished."""
        try:
            return (yield from self._open(saved, strict=True))
        except DamagedThread:
            # Between the two reads, another process may have deleted it, pruned it or erased a message.
            current = yield call("get_tuple", saved.config)
        try:
            return (yield from self._open(current, strict=False)) if current else None
        except DamagedThread:
            if format.was_reported_saved(current) and (yield call("get_tuple", saved.config)):
                raise
            return None

    def checkpoints(
        self, config: RunnableConfig | None, filter: dict[str, Any] | None, before: Any, limit: int | None
    ) -> Operation[list[CheckpointTuple]]:
        """The graph's checkpoints, still holding references."""
        asked, filter = limit, dict(filter or {})
        parents = filter.pop("parents", None)  # The seal hides it from the inner saver.
        while True:
            rows = yield listing(_unless_ours, config, filter=filter or None, before=before, limit=asked)
            found = [saved for saved in rows if saved and parents in (None, saved.metadata.get("parents"))]
            if limit is None or asked is None or limit < 1:
                return found
            if len(found) >= limit or len(rows) < asked:
                return found[:limit]
            asked *= 4  # Pages took up some of the limit.

    def delta_history(self, config: RunnableConfig, channels: Sequence[str]) -> Operation[dict[str, Any]]:
        try:
            return (yield from self._delta_history(config, channels))
        except DamagedThread:  # As in `open`, the thread may have changed between the two reads.
            return (yield from self._delta_history(config, channels))

    def unpack(self, config: RunnableConfig, values: list[Any]) -> Operation[list[Any]]:
        thread = config["configurable"]["thread_id"]
        keys = format.keys_named(values)
        cache = self._caches.of(thread, self._inner.serde) if keys else PageCache(self._inner.serde)
        cache.add_stored(keys, (yield from PageRows(thread).fetch(keys, known=cache.pages)))
        cache.note_use(cache.pages[key] for key in keys)
        self._caches.weigh(thread, cache)
        return [format.replace(value, lambda found: _resolved(found, cache, thread)) for value in values]

    def _open(self, saved: CheckpointTuple, *, strict: bool) -> Operation[CheckpointTuple]:
        """Unless `strict`, the writes of a task that lacks a page are left out, so that it runs again."""
        saved = unseal(saved)
        values = yield from self.unpack(saved.config, format.channel_values(saved))
        channels = dict(zip(saved.checkpoint["channel_values"], values, strict=True))
        writes: list[PendingWrite] = []
        unfinished = set()
        for task, channel, stored in filterfalse(format.is_receipt, saved.pending_writes or ()):
            try:
                (value,) = yield from self.unpack(saved.config, [stored])
                writes.append((task, channel, value))
            except DamagedThread as error:
                if strict:
                    raise
                logger.warning("The writes of task %s are left out, so it counts as not run. %s", task, error)
                unfinished.add(task)
        return saved._replace(
            checkpoint={**saved.checkpoint, "channel_values": channels},
            pending_writes=saved.pending_writes and [write for write in writes if write[0] not in unfinished],
        )

    def _delta_history(self, config: RunnableConfig, channels: Sequence[str]) -> Operation[dict[str, Any]]:
        histories = dict((yield call("get_delta_channel_history", config=config, channels=channels)))
        for channel, history in histories.items():
            writes = history["writes"]
            stored = [history.get("seed"), *(write[2] for write in writes)]
            seed, *values = yield from self.unpack(config, stored)
            histories[channel] = {
                **history,
                **({"seed": seed} if "seed" in history else {}),
                "writes": [(*write[:2], value) for write, value in zip(writes, values, strict=True)],
            }
        return histories


def _resolved(found: Any, cache: PageCache, thread: Any) -> Any:
    if not format.is_reference(found):
        return found
    if "literal" in found:
        return found["literal"]
    if not format.is_list_reference(found):
        return cache.pages[found["pages"]].load(cache.serde)
    items = cache.read_list(format.keys_in(found))
    items += found["tail"]
    if len(items) != found["count"]:
        raise format.damaged(thread, f"it has {len(items)} messages where {found['count']} were saved")
    return items


def _newest_before(saved: CheckpointTuple) -> Operation[CheckpointTuple | None]:
    place = {name: saved.config["configurable"][name] for name in ("thread_id", "checkpoint_ns")}
    rows = yield listing(_unless_ours, {"configurable": place}, before=saved.config, limit=1)
    return rows[0] if rows else None


def _unless_ours(saved: CheckpointTuple) -> CheckpointTuple | None:
    return unseal(saved) if format.row_name(saved) is None else None
