"""What is stored: pages, the rows that hold them, and the references that stand in for large values.

Later releases must read all of this, so a change here needs a new `VERSION`. docs/formats.md describes it.
"""

import os
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple

import xxhash
from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple, PendingWrite
from langgraph.checkpoint.serde.types import SCHEDULED
from langgraph.types import Overwrite, Send

from threadview.errors import ThreadviewError
from threadview.private_names import delta_snapshot_type

VERSION = 2
"""Format 2 added pages that hold a whole value, and receipts."""
TAG = "threadview.paged"
NOTE = "Open this thread with threadview's PagedSaver, or turn it back with unpage()"
"""What people see without PagedSaver. It has no full stop, because savers cut a version there."""

PREFIX = "threadview.page."
"""Each of our rows has a namespace to itself, because pruning keeps only the latest checkpoint of each.

The names avoid ":" and "|", which mark subgraphs.
"""
ROW_ID = "00000000-0000-0000-0000-000000000001"
"""The checkpoint id of each of our rows. It sorts before every real checkpoint's."""
PAGE_CHANNEL = "page"
FENCE = "token"
"""The name of an empty row. Writing it waits for any transaction that is removing the thread's pages."""
INPUT_TASK = "00000000-0000-0000-0000-000000000000"
"""The task that owns the writes of a `Command` given as input."""
RECEIPT = (SCHEDULED, TAG)
"""A pending write of `INPUT_TASK` which says that all of a checkpoint's pages were seen in place.

LangGraph applies that task's writes before it resumes, so a run on the bare saver stops there, with `NOTE`.
It no longer uses the channel, and savers keep a place for it apart from a command's own writes.
"""

WHOLE_VALUE = 255
"""The height of a page that holds one value of any kind."""
SEARCH_DEPTH = 4
"""How far inside a channel's value a reference may stand."""

DeltaSnapshot = delta_snapshot_type()

_READABLE_VERSIONS = (1, 2)
_KEY_BYTES = 16
_SALT_BYTES = 8


class DamagedThread(ThreadviewError):
    """A stored thread cannot be read back as it was written."""


def damaged(thread: Any, fault: str) -> DamagedThread:
    return DamagedThread(
        f"Cannot read thread {str(thread)!r}: {fault}. Restore the thread's rows from a backup, or delete "
        f"the thread. To remove old checkpoints, use `PagedSaver.prune`, which keeps the rows {PREFIX}*."
    )


class Payload(NamedTuple):
    """A page of height 0 holds serialised messages, and a higher one the keys of other pages."""

    height: int
    kind: str
    body: bytes

    def encode(self) -> bytes:
        # The salt keeps the key, which is never encrypted, from confirming a guess at the text.
        return b"".join((os.urandom(_SALT_BYTES), bytes([self.height]), self.kind.encode(), b"\0", self.body))

    @classmethod
    def decode(cls, data: bytes) -> "Payload":
        kind, _, body = data[_SALT_BYTES + 1 :].partition(b"\0")
        return cls(data[_SALT_BYTES], kind.decode(), body)

    @property
    def children(self) -> list[bytes]:
        return [] if self.height in (0, WHOLE_VALUE) else split_keys(self.body)


def key_of(data: bytes) -> bytes:
    return xxhash.xxh3_128_digest(data)


def split_keys(keys: bytes) -> list[bytes]:
    return [keys[start : start + _KEY_BYTES] for start in range(0, len(keys), _KEY_BYTES)]


def address(thread: Any, name: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread, "checkpoint_ns": PREFIX + name}}


def row(thread: Any, name: str, data: bytes | None = None, version: str = "1") -> Any:
    """The arguments of the `put` that stores one row. It names no run, so `delete_for_runs` leaves it."""
    values = {} if data is None else {PAGE_CHANNEL: data}
    versions = dict.fromkeys(values, version)
    checkpoint = {
        "v": 4,
        "id": ROW_ID,
        "ts": datetime.now(UTC).isoformat(),
        "channel_values": values,
        "channel_versions": versions,
        "versions_seen": {},
    }
    return address(thread, name), checkpoint, {}, versions


def row_name(saved: CheckpointTuple) -> str | None:
    """The name of one of our rows, or `None` for a graph's checkpoint."""
    namespace: str = saved.config["configurable"].get("checkpoint_ns", "")
    return namespace.removeprefix(PREFIX) if namespace.startswith(PREFIX) else None


def list_reference(keys: list[bytes], tail: list[Any], count: int) -> dict[str, Any]:
    return {TAG: VERSION, "note": NOTE, "count": count, "pages": b"".join(keys), "tail": tail}


def value_reference(key: bytes) -> dict[str, Any]:
    return {TAG: VERSION, "note": NOTE, "pages": key}


def escape(value: dict[str, Any]) -> dict[str, Any]:
    """Wrap an application's own dict that would otherwise be taken for a reference."""
    return {TAG: VERSION, "literal": value}


def is_reference(value: Any) -> bool:
    return isinstance(value, dict) and TAG in value


def is_list_reference(value: Any) -> bool:
    return is_reference(value) and "tail" in value


def keys_in(reference: dict[str, Any]) -> list[bytes]:
    if reference[TAG] not in _READABLE_VERSIONS:
        raise ThreadviewError(
            f"This thread is stored in format {reference[TAG]!r}, and this threadview reads up to format "
            f"{VERSION}. Upgrade threadview."
        )
    return split_keys(reference.get("pages", b""))


def is_message_list(value: Any) -> bool:
    if type(value) is not list or not value:
        return False
    last = value[-1]
    return isinstance(last, BaseMessage) or (type(last) is dict and ("role" in last or "content" in last))


def map_parts(value: Any, change: Callable[[Any], Any]) -> Any:
    """Apply `change` one level inside any container in which LangGraph carries state."""
    kind = type(value)
    if kind is dict:
        # A copy, since LangGraph saves in the background while the next node may be changing the dict.
        return {key: change(item) for key, item in value.copy().items()}
    if kind is list and value and type(value[0]) is Send:
        return [change(item) for item in value]
    if kind is Send:
        return Send(value.node, change(value.arg), timeout=value.timeout)
    if kind is Overwrite or kind is DeltaSnapshot:
        return kind(change(value.value))
    return value


def replace(value: Any, change: Callable[[Any], Any], depth: int = SEARCH_DEPTH) -> Any:
    """`value` with `change` applied to each message list and reference in it."""
    if is_reference(value) or is_message_list(value):
        return change(value)
    return map_parts(value, lambda part: replace(part, change, depth - 1)) if depth else value


def references(values: list[Any]) -> list[dict[str, Any]]:
    found: list[Any] = []
    for value in values:
        replace(value, found.append)
    return list(filter(is_reference, found))


def keys_named(values: list[Any]) -> list[bytes]:
    """The keys in every reference in `values`, without those of the pages beneath them."""
    return [key for reference in references(values) for key in keys_in(reference)]


def channel_values(saved: CheckpointTuple) -> list[Any]:
    return list(saved.checkpoint["channel_values"].values())


def values_of(saved: CheckpointTuple) -> list[Any]:
    return [*channel_values(saved), *(write[2] for write in saved.pending_writes or ())]


def is_receipt(write: PendingWrite) -> bool:
    """Format 2 allows a write to the channel `TAG` as well."""
    task, channel, _ = write
    return channel == TAG or (task, channel) == (INPUT_TASK, SCHEDULED)


def has_receipt(saved: CheckpointTuple) -> bool:
    return any(map(is_receipt, saved.pending_writes or ()))


def was_reported_saved(saved: CheckpointTuple) -> bool:
    """False while the `put` of a checkpoint with pages has not finished. Format 1 had no receipts to tell."""
    return has_receipt(saved) or all(reference[TAG] == 1 for reference in references(channel_values(saved)))
