"""Turning threads back into what the inner saver would have stored by itself."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import WRITES_IDX_MAP, BaseCheckpointSaver, CheckpointTuple

from threadview.errors import InvalidInput
from threadview.langgraph.saver import format
from threadview.langgraph.saver.calls import run
from threadview.langgraph.saver.paged import PagedSaver
from threadview.langgraph.saver.rows import PageRows
from threadview.langgraph.saver.seal import is_sealed

_SPARE = ".threadview-unpaging"


def unpage(saver: BaseCheckpointSaver[Any], thread_ids: Iterable[str] | None = None) -> list[str]:
    """Rewrite threads, by default all, so that they open without `PagedSaver`. Returns those it rewrote.

    Nothing else may use them meanwhile. If it is cut short, nothing is lost: call it again.
    """
    if isinstance(thread_ids, str):
        raise InvalidInput(f"`thread_ids` is one string. Give a list: [{thread_ids!r}].")
    paged = saver if isinstance(saver, PagedSaver) else PagedSaver(saver)
    if thread_ids is None:
        stored = (saved.config["configurable"]["thread_id"] for saved in paged.inner.list(None))
        thread_ids = [name.removesuffix(_SPARE) if isinstance(name, str) else name for name in stored]
    return [thread for thread in dict.fromkeys(thread_ids) if _unpage(paged, thread)]


def _unpage(paged: PagedSaver, thread: str) -> bool:
    # Savers never overwrite a stored write, so the thread has to be deleted and written again. A spare copy
    # holds it in between.
    inner, spare = paged.inner, f"{thread}{_SPARE}"
    rows = list(inner.list(_config(thread)))
    if any(format.row_name(saved) or is_sealed(saved) for saved in rows):
        _copy_to_spare(inner, rows, thread, spare)
        paged.delete_thread(thread)
    elif not list(inner.list(_config(spare), limit=1)):
        return False  # It is not paged, and no earlier attempt left a spare copy to finish from.
    for saved in paged.list(_config(spare)):
        _write(inner, thread, saved)
    paged.delete_thread(spare)
    return True


def _copy_to_spare(
    inner: BaseCheckpointSaver[Any], rows: list[CheckpointTuple], thread: str, spare: str
) -> None:
    """Copy the rows as they are, and check every page before and after."""
    # A checkpoint that was never reported saved may lack pages. Reading the copy leaves it out.
    reported = filter(format.was_reported_saved, rows)
    keys = [key for saved in reported for key in format.keys_named(format.values_of(saved))]
    run(inner, PageRows(thread).fetch(keys))  # A damaged page stops this before anything has changed.
    for saved in rows:
        _write(inner, spare, saved)
    run(inner, PageRows(spare).fetch(keys))


def _config(thread: str, **more: Any) -> RunnableConfig:
    return {"configurable": {"thread_id": thread, **more}}


def _write(saver: BaseCheckpointSaver[Any], thread: str, saved: CheckpointTuple) -> None:
    parent = saved.parent_config and saved.parent_config["configurable"]["checkpoint_id"]
    config = _config(
        thread, checkpoint_ns=saved.config["configurable"]["checkpoint_ns"], checkpoint_id=parent
    )
    config = saver.put(config, saved.checkpoint, saved.metadata, saved.checkpoint["channel_versions"])
    tasks = groupby(saved.pending_writes or (), lambda write: (write[0], write[1] in WRITES_IDX_MAP))
    for position, ((task, _), writes) in enumerate(tasks):
        # Savers order tasks by a path that they do not give back, so a number takes its place.
        path = "" if task == format.INPUT_TASK else f"{position:08}"
        saver.put_writes(config, [write[1:] for write in writes], task, path)
