"""`PagedSaver`: LangGraph's checkpointer interface, sync and async, over a reader and a writer."""

import copy
import functools
from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
)

from threadview.errors import InvalidInput
from threadview.langgraph.saver import erasing, pruning
from threadview.langgraph.saver.calls import arun, run
from threadview.langgraph.saver.off_loop import off_loop
from threadview.langgraph.saver.reader import Reader
from threadview.langgraph.saver.stamps import StaleRuns, Stamps
from threadview.langgraph.saver.tables import tables_of
from threadview.langgraph.saver.thread_caches import ThreadCaches
from threadview.langgraph.saver.writer import Writer
from threadview.thread import caches

_OPTIONAL = ("copy_thread", "delete_for_runs", "get_transcript")


class PagedSaver(BaseCheckpointSaver[Any]):
    """Wraps a checkpointer so that it stores each message and large value about once, not at every step.

    The graph sees no difference. `cache_bytes` limits the memory that keeps recent threads ready.
    """

    def __new__(cls, inner: Any = None, *args: Any, **options: Any) -> Self:
        # LangGraph's server and its conformance suite tell what a saver can do by what its class overrides.
        optional = _OPTIONAL if tables_of(inner) else (*_OPTIONAL, "prune")
        lacking = tuple(
            name
            for method in optional
            for name in (method, "a" + method)
            if getattr(type(inner), name, None) is getattr(BaseCheckpointSaver, name)
            and getattr(cls, name) is getattr(PagedSaver, name)
        )
        return super().__new__(_without(cls, lacking))  # type: ignore[arg-type]

    def __init__(self, inner: BaseCheckpointSaver[Any], *, cache_bytes: int = 256 * 2**20) -> None:
        if not isinstance(inner, BaseCheckpointSaver) or isinstance(inner, PagedSaver):
            raise InvalidInput(
                f"PagedSaver cannot wrap a {type(inner).__name__}. Give it one of LangGraph's checkpointers, "
                "as in `with SqliteSaver.from_conn_string(path) as inner: saver = PagedSaver(inner)`."
            )
        # The Redis saver's name for it, and the MongoDB saver's.
        if getattr(inner, "ttl_config", None) or getattr(inner, "ttl", None):
            raise InvalidInput(
                f"This {type(inner).__name__} expires old rows, which would take the early messages from "
                "threads still in use. Turn its `ttl` off, and remove old threads with `delete_thread`."
            )
        if not isinstance(cache_bytes, int) or cache_bytes < 1:
            raise InvalidInput(f"`cache_bytes` is {cache_bytes!r}. Give a positive number of bytes.")
        self._caches = ThreadCaches(cache_bytes)
        self._wrap(inner)

    def _wrap(self, inner: BaseCheckpointSaver[Any]) -> None:
        self.inner = inner
        self._reader = Reader(inner, self._caches)
        self._writer = Writer(inner, self._caches)
        self._stale_runs = StaleRuns()
        self._with_allowlist: dict[frozenset[tuple[str, ...]], Self] = {}

    @property
    def serde(self) -> Any:
        return self.inner.serde

    @serde.setter
    def serde(self, serde: Any) -> None:
        self.inner.serde = serde

    @property
    def config_specs(self) -> Any:
        return self.inner.config_specs

    def setup(self) -> Any:
        """The inner saver's `setup`. Await it if that is async."""
        return self.inner.setup()  # type: ignore[attr-defined]

    def get_next_version(self, current: Any, channel: None) -> Any:
        return self.inner.get_next_version(current, channel)

    def with_allowlist(self, extra_allowlist: Collection[tuple[str, ...]]) -> Self:
        # LangGraph asks at every run, and a new serialiser each time would make every turn a cold one.
        allowed = frozenset(extra_allowlist)
        if allowed not in self._with_allowlist:
            clone = copy.copy(self)
            clone._wrap(self.inner.with_allowlist(extra_allowlist))
            self._with_allowlist[allowed] = self if clone.inner is self.inner else clone
        return self._with_allowlist[allowed]

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return run(self.inner, self._reader.get_tuple(config))

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await arun(self.inner, self._reader.get_tuple(config))

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        for saved in run(self.inner, self._reader.checkpoints(config, filter, before, limit)):
            if opened := run(self.inner, self._reader.open(saved)):
                yield opened

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        for saved in await arun(self.inner, self._reader.checkpoints(config, filter, before, limit)):
            if opened := await arun(self.inner, self._reader.open(saved)):
                yield opened

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        saved, parent = run(self.inner, self._writer.put(config, checkpoint, metadata, new_versions))
        if missed := self._stale_runs.missed_by_checkpoint(checkpoint, metadata, parent):
            self._erase_again(config, missed)
        return saved

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        saved, parent = await arun(self.inner, self._writer.put(config, checkpoint, metadata, new_versions))
        if missed := self._stale_runs.missed_by_checkpoint(checkpoint, metadata, parent):
            await off_loop(self._erase_again, config, missed)
        return saved

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        run(self.inner, self._writer.put_writes(config, writes, task_id, task_path))
        if missed := self._stale_runs.missed_by_writes(config):
            self._erase_again(config, missed)

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        await arun(self.inner, self._writer.put_writes(config, writes, task_id, task_path))
        if missed := self._stale_runs.missed_by_writes(config):
            await off_loop(self._erase_again, config, missed)

    def _erase_again(self, config: RunnableConfig, missed: Stamps) -> None:
        erasing.erase_again(self.inner, config["configurable"]["thread_id"], missed)

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        return run(self.inner, self._reader.delta_history(config, channels))

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        return await arun(self.inner, self._reader.delta_history(config, channels))

    def resolve(self, config: RunnableConfig, values: Sequence[Any]) -> Sequence[Any]:
        """`values`, which were read from the inner saver, as a graph would get them.

        With this a tool can walk through a long history, and load only the channels that it needs.
        """
        return run(self.inner, self._reader.unpack(config, [*values]))

    def delete_thread(self, thread_id: str) -> None:
        self.inner.delete_thread(thread_id)
        caches.forget({str(thread_id)})

    async def adelete_thread(self, thread_id: str) -> None:
        await self.inner.adelete_thread(thread_id)
        caches.forget({str(thread_id)})

    def erase_messages(self, thread_id: str, messages: Iterable[Any]) -> erasing.Erased:
        """Remove messages for good: from every checkpoint and write, from caches, and from a SQLite file.

        Give the messages or their ids. The rest of the thread and its history stay. If a run that is under
        way saves the messages again, they are erased again before that save returns.
        """
        return erasing.erase_messages(self.inner, thread_id, messages)

    async def aerase_messages(self, thread_id: str, messages: Iterable[Any]) -> erasing.Erased:
        return await off_loop(self.erase_messages, thread_id, messages)

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        self.inner.copy_thread(source_thread_id, target_thread_id)

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        await self.inner.acopy_thread(source_thread_id, target_thread_id)

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """Delete the history of threads, and the pages that only it used. `"delete"` deletes them whole."""
        pruning.prune(self.inner, thread_ids, strategy)

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        if tables_of(self.inner):
            await off_loop(pruning.prune, self.inner, thread_ids, strategy)
        else:
            await self.inner.aprune(thread_ids, strategy=strategy)
            caches.forget(set(map(str, thread_ids)))

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        threads = run(self.inner, pruning.delete_for_runs(run_ids))
        pruning.free_pages(self.inner, threads)

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        threads = await arun(self.inner, pruning.delete_for_runs(run_ids))
        await off_loop(pruning.free_pages, self.inner, threads)

    def get_transcript(self, *, config: RunnableConfig, ref: Any) -> Any:
        return self.inner.get_transcript(config=config, ref=ref)

    async def aget_transcript(self, *, config: RunnableConfig, ref: Any) -> Any:
        return await self.inner.aget_transcript(config=config, ref=ref)


@functools.cache
def _without(cls: type, methods: tuple[str, ...]) -> type:
    inherited = {name: getattr(BaseCheckpointSaver, name) for name in methods}
    return type(cls.__name__, (cls,), {**inherited, "__module__": cls.__module__}) if methods else cls
