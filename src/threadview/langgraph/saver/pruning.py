"""Deleting a thread's history, and then the pages that nothing names any more."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple

from threadview.errors import InvalidInput
from threadview.langgraph.saver import format
from threadview.langgraph.saver.calls import Operation, call, listing
from threadview.langgraph.saver.seal import unseal
from threadview.langgraph.saver.stored_pages import StoredPages
from threadview.langgraph.saver.tables import CellKind, Tables, Transaction, tables_of
from threadview.thread import caches


def prune(inner: BaseCheckpointSaver[Any], threads: Sequence[str], strategy: str) -> None:
    if isinstance(threads, str):
        raise InvalidInput(f"`thread_ids` is one string. Give a list: [{threads!r}].")
    threads = list(map(str, threads))  # As a graph stores an id that is a number or a UUID.
    tables = tables_of(inner)
    if tables is None or type(inner).prune is not BaseCheckpointSaver.prune:
        inner.prune(threads, strategy=strategy)
    elif strategy == "delete":
        for thread in threads:
            inner.delete_thread(thread)
    elif strategy == "keep_latest":
        for thread in threads:
            _keep_latest(inner, tables, thread)
    else:
        raise InvalidInput(f'`strategy` is {strategy!r}. Pass "keep_latest" or "delete".')
    free_pages(inner, threads)


def delete_for_runs(run_ids: Sequence[str]) -> Operation[set[str]]:
    """Delete the runs' checkpoints, and return the threads that they were on."""
    threads: set[str] = set()
    for run_id in run_ids:
        rows = listing(
            lambda saved: saved.config["configurable"]["thread_id"], None, filter={"run_id": run_id}
        )
        threads.update((yield rows))
    yield call("delete_for_runs", run_ids)
    return threads


def free_pages(inner: BaseCheckpointSaver[Any], threads: Collection[str]) -> None:
    """Delete the pages that no checkpoint or write names, and what this process has cached of the threads.

    A run may be about to name one of those pages. Its save then finds the page missing, and writes it again.
    """
    if tables := tables_of(inner):
        for thread in threads:
            if _has_had_pages(inner, thread):
                with tables.transaction(thread) as rows:
                    _free_pages(rows, inner)
    caches.forget(set(map(str, threads)))


def _has_had_pages(inner: BaseCheckpointSaver[Any], thread: str) -> bool:
    our_rows: RunnableConfig = {"configurable": {"thread_id": thread, "checkpoint_id": format.ROW_ID}}
    return bool(list(inner.list(our_rows, limit=1)))


def _free_pages(rows: Transaction, inner: BaseCheckpointSaver[Any]) -> None:
    pages = StoredPages(rows, inner.serde)
    waiting: list[bytes] = []
    for cell in pages.graph_cells:
        if cell.kind in (CellKind.CHECKPOINT, CellKind.VALUE) and (stored := rows.read(cell)):
            value = inner.serde.loads_typed(stored)
            values = (
                [value] if cell.kind is CellKind.VALUE else list(value.get("channel_values", {}).values())
            )
            waiting += format.keys_named(values)
    named: set[bytes] = set()
    while waiting:
        if (key := waiting.pop()) not in named:
            named.add(key)
            payload = pages.read(key)
            waiting += payload.children if payload else ()
    pages.drop_all_but(named)


class _CheckpointOutline(NamedTuple):
    """What pruning needs to know of a checkpoint."""

    parent: str | None
    root: str | None
    """In a subgraph, the checkpoint of the top-level graph from which it was called."""
    written: set[str]
    """The channels that have ever been written to."""
    held: set[str]
    """The channels whose values it holds."""
    deltas: set[str]
    """The `DeltaChannel`s that it counts updates of."""

    @classmethod
    def of(cls, saved: CheckpointTuple) -> "_CheckpointOutline":
        return cls(
            saved.parent_config["configurable"]["checkpoint_id"] if saved.parent_config else None,
            saved.metadata.get("parents", {}).get(""),
            set(saved.checkpoint["channel_versions"]),
            set(saved.checkpoint["channel_values"]),
            set(saved.metadata.get("counters_since_delta_snapshot", ())),
        )


def _keep_latest(inner: BaseCheckpointSaver[Any], tables: Tables, thread: str) -> None:
    """What PostgreSQL's saver does, for the savers that cannot prune. A checkpoint saved meanwhile stays."""
    namespaces: dict[str, dict[str, _CheckpointOutline]] = defaultdict(dict)
    for saved in inner.list({"configurable": {"thread_id": thread}}):
        if format.row_name(saved) is None:
            namespace = saved.config["configurable"]["checkpoint_ns"]
            namespaces[namespace][saved.checkpoint["id"]] = _CheckpointOutline.of(unseal(saved))
    unneeded = {namespace: history.keys() - _needed(history) for namespace, history in namespaces.items()}
    # One call of a subgraph has its task's id after a ":". It goes with the checkpoint that it began from.
    finished_calls = [
        namespace
        for namespace, history in namespaces.items()
        if ":" in namespace and history[max(history)].root in unneeded.get("", ())
    ]
    with tables.transaction(thread) as rows:
        for namespace, ids in unneeded.items():
            rows.drop_checkpoints(namespace, ids)
        rows.drop_namespaces(finished_calls)


def _needed(history: dict[str, _CheckpointOutline]) -> set[str]:
    """The latest checkpoint, and the ancestors whose writes a `DeltaChannel` is rebuilt from."""
    at: str | None = max(history)
    deltas = {channel for outline in history.values() for channel in outline.deltas}
    unresolved = deltas & history[max(history)].written
    needed: set[str] = set()
    while at is not None and at in history and at not in needed:
        needed.add(at)
        unresolved -= history[at].held
        at = history[at].parent if unresolved else None
    return needed
