"""A sync checkpointer for an async graph."""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple


class AwaitableSaver(BaseCheckpointSaver[Any]):
    """What running a graph asks of a checkpointer. Each call blocks, so Ctrl-C cannot cancel half a write."""

    def __init__(self, inner: BaseCheckpointSaver[Any]) -> None:
        super().__init__(serde=inner.serde)
        self._inner = inner

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self._inner.get_tuple(config)

    async def aput(self, *args: Any, **options: Any) -> RunnableConfig:
        return self._inner.put(*args, **options)

    async def aput_writes(self, *args: Any, **options: Any) -> None:
        self._inner.put_writes(*args, **options)

    def get_next_version(self, current: Any, channel: None) -> Any:
        return self._inner.get_next_version(current, channel)
