"""Each method of a checkpointer, as steps that `calls.run` or `calls.arun` performs on the inner saver."""

from collections.abc import Sequence
from inspect import signature
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointTuple,
    get_checkpoint_id,
)
from langgraph.constants import START

from threadview.langgraph.saver import format, store
from threadview.langgraph.saver.cache import Cache
from threadview.langgraph.saver.calls import Steps, call, listing
from threadview.thread import caches

# Shorter lists are compared in less time than a query takes.
_LONG = 256


class Operations:
    def __init__(self, inner: BaseCheckpointSaver[Any], cache: Cache) -> None:
        self._inner = inner
        self.cache = cache
        # Savers from before `task_path` do not take it.
        methods = (inner.put_writes, inner.aput_writes)
        self._takes_path = all("task_path" in signature(method).parameters for method in methods)

    def _store(self, config: RunnableConfig) -> store.Store:
        return store.Store(config, self._inner.serde, self.cache)

    def get_tuple(self, config: RunnableConfig) -> Steps[CheckpointTuple | None]:
        while saved := (yield call("get_tuple", config)):
            if opened := (yield from self.open(saved)):
                return opened
        if not get_checkpoint_id(config) and not config["configurable"].get("checkpoint_ns"):
            self.cache.forget(config["configurable"]["thread_id"])  # Another process may have deleted it.
        return None

    def open(self, saved: CheckpointTuple) -> Steps[CheckpointTuple | None]:
        """`saved` with its messages, or `None` if it has been deleted since it was read."""
        try:
            values = iter((yield from self._store(saved.config).unpack(format.values_of(saved))))
        except format.DamagedThread:
            exactly = {**saved.config["configurable"], "checkpoint_id": saved.checkpoint["id"]}
            if (yield call("get_tuple", {"configurable": exactly})):
                raise
            return None
        saved = format.unseal(saved)
        channels = {name: next(values) for name in saved.checkpoint["channel_values"]}
        writes = saved.pending_writes and [
            (task, name, next(values)) for task, name, _ in saved.pending_writes
        ]
        return saved._replace(
            checkpoint={**saved.checkpoint, "channel_values": channels}, pending_writes=writes
        )

    def rows(
        self, config: RunnableConfig | None, filter: dict[str, Any] | None, before: Any, limit: int | None
    ) -> Steps[list[CheckpointTuple]]:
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

    def put(
        self, config: RunnableConfig, checkpoint: Checkpoint, metadata: Any, new_versions: ChannelVersions
    ) -> Steps[RunnableConfig]:
        channels = checkpoint["channel_values"]
        starts_a_run = metadata.get("source") == "input" and START in new_versions
        carried = (yield from _carried(config, checkpoint)) if starts_a_run else {}
        rest = {name: value for name, value in channels.items() if name not in carried}
        values = yield from self._store(config).pack(list(rest.values()))
        packed = {**channels, **carried, **dict(zip(rest, values, strict=True))}
        sealed = format.seal({**checkpoint, "channel_values": packed}, metadata)
        saved: RunnableConfig = yield call("put", config, *sealed, new_versions)
        return saved

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], *task: str
    ) -> Steps[None]:
        writes = list(writes)
        values = yield from self._store(config).pack([value for _, value in writes])
        packed = [(name, value) for (name, _), value in zip(writes, values, strict=True)]
        yield call("put_writes", config, packed, *task[: 2 if self._takes_path else 1])

    def delta_history(self, config: RunnableConfig, channels: Sequence[str]) -> Steps[dict[str, Any]]:
        histories = dict((yield call("get_delta_channel_history", config=config, channels=channels)))
        for channel, history in histories.items():
            writes = history["writes"]
            stored = [history.get("seed"), *(write[2] for write in writes)]
            seed, *values = yield from self._store(config).unpack(stored)
            histories[channel] = {
                **history,
                **({"seed": seed} if "seed" in history else {}),
                "writes": [(*write[:2], value) for write, value in zip(writes, values, strict=True)],
            }
        return histories

    def delete_thread(self, thread: str) -> Steps[None]:
        yield call("delete_thread", thread)
        self.cache.forget_all([thread])
        caches.forget({str(thread)})

    def copy_thread(self, source: str, target: str) -> Steps[None]:
        yield call("copy_thread", source, target)
        # Restoring a thread from an old copy would bring back its token, but not all pages known under it.
        if (yield from store.read_token(target)):
            yield from store.write_token(target, store.new_token())

    def prune(self, threads: Sequence[str], strategy: str) -> Steps[None]:
        """Prune, then erase the pages that only the pruned checkpoints named.

        Any other page without a checkpoint is left: a run may be about to save the checkpoint that names it.
        """
        before = {}
        for thread in threads if strategy == "keep_latest" else ():
            if (yield from store.read_token(thread)):
                before[thread] = yield from _keys_in_use(thread)
        yield call("prune", threads, strategy=strategy)
        self.cache.forget_all(list(threads))
        caches.forget(set(map(str, threads)))
        for thread, keys in before.items():
            kept = yield from _keys_in_use(thread)
            live = yield from store.fetch(thread, kept)
            if dead := (yield from store.fetch(thread, keys, known=live)):
                # Before, in case this is cut short, and after, for whoever read a page in between.
                yield from store.write_token(thread, store.new_token())
                for key in dead:
                    # Savers cannot delete one row. They can prune it, once an empty one has followed it.
                    yield call("put", *format.row(thread, key.hex(), row_id=format.ERASED_ID))
                yield from store.write_token(thread, store.new_token())
                yield call("prune", [thread], strategy=strategy)


def _unless_ours(saved: CheckpointTuple) -> CheckpointTuple | None:
    return format.unseal(saved) if format.row_name(saved) is None else None


def _carried(config: RunnableConfig, checkpoint: Checkpoint) -> Steps[dict[str, Any]]:
    """The parent's references for the long lists that a run's first checkpoint has only just read from it.

    No node has run yet, so comparing them, message by message, could find no change.
    """
    channels = checkpoint["channel_values"]
    long = [name for name, value in channels.items() if format.is_message_list(value) and len(value) > _LONG]
    if not (long and get_checkpoint_id(config) and (parent := (yield call("get_tuple", config)))):
        return {}
    return {
        name: found
        for name in long
        if format.is_reference(found := parent.checkpoint["channel_values"].get(name))
        and parent.checkpoint["channel_versions"].get(name) == checkpoint["channel_versions"].get(name)
    }


def _keys_in_use(thread: str) -> Steps[set[bytes]]:
    named = yield listing(
        lambda saved: store.keys_named(format.values_of(saved)), {"configurable": {"thread_id": thread}}
    )
    return {key for keys in named for key in keys}
