"""What is stored: pages, the rows that hold them, and the references that stand in for message lists.

Later releases must read all of this, so a change here needs a new `VERSION`.
"""

import os
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple

import xxhash
from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import Checkpoint, CheckpointTuple
from langgraph.types import Overwrite, Send

from threadview.errors import ThreadviewError
from threadview.private_names import delta_snapshot_type

VERSION = 1
TAG = "threadview.paged"
# What people see without PagedSaver. It has no full stop, because savers cut a version there.
NOTE = "Open this thread with threadview's PagedSaver, or turn it back with unpage()"

# A row has a namespace to itself, because pruning keeps only the latest checkpoint of each. The names avoid
# ":" and "|", which mark subgraphs. The ids sort before every real checkpoint's.
PREFIX = "threadview.page."
TOKEN = "token"
ROW_ID = "00000000-0000-0000-0000-000000000001"
ERASED_ID = "00000000-0000-0000-0000-000000000002"

DeltaSnapshot = delta_snapshot_type()

_KEY_BYTES = 16
_SALT_BYTES = 8
_SEARCH_DEPTH = 4


class DamagedThread(ThreadviewError):
    """A stored thread cannot be read back as it was written."""


class Payload(NamedTuple):
    """A page of height 0 holds serialised messages; a higher one holds the keys of other pages."""

    height: int
    kind: str
    body: bytes

    def encode(self) -> bytes:
        # The salt keeps the key, which is never encrypted, from confirming a guess at the text. It also means
        # that a key is never written again after its page has been erased.
        return b"".join((os.urandom(_SALT_BYTES), bytes([self.height]), self.kind.encode(), b"\0", self.body))

    @classmethod
    def decode(cls, data: bytes) -> "Payload":
        kind, _, body = data[_SALT_BYTES + 1 :].partition(b"\0")
        return cls(data[_SALT_BYTES], kind.decode(), body)

    @property
    def children(self) -> list[bytes]:
        return split_keys(self.body) if self.height else []


def key_of(data: bytes) -> bytes:
    return xxhash.xxh3_128_digest(data)


def split_keys(keys: bytes) -> list[bytes]:
    return [keys[start : start + _KEY_BYTES] for start in range(0, len(keys), _KEY_BYTES)]


def address(thread: Any, name: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread, "checkpoint_ns": PREFIX + name}}


def row(thread: Any, name: str, data: bytes | None = None, *, row_id: str = ROW_ID, **metadata: str) -> Any:
    """The arguments of the `put` that stores one row. It names no run, so `delete_for_runs` leaves it."""
    values = {} if data is None else {"page": data}
    versions = dict.fromkeys(values, "1")
    checkpoint = {
        "v": 4,
        "id": row_id,
        "ts": datetime.now(UTC).isoformat(),
        "channel_values": values,
        "channel_versions": versions,
        "versions_seen": {},
    }
    return address(thread, name), checkpoint, metadata, versions


def row_name(saved: CheckpointTuple) -> str | None:
    """The name of one of our rows, or `None` for a graph's checkpoint."""
    namespace: str = saved.config["configurable"].get("checkpoint_ns", "")
    return namespace.removeprefix(PREFIX) if namespace.startswith(PREFIX) else None


def seal(checkpoint: Checkpoint, metadata: Any) -> tuple[Checkpoint, Any]:
    """Make LangGraph fail on a checkpoint that it gets from the bare saver.

    A reference alone would not: a reducer that takes it for a list gets its keys as the thread. A run stops
    at the note as a version, which it cannot count on from, and `get_state` at the note as `parents`.
    """
    versions = {**checkpoint["channel_versions"], TAG: NOTE}
    parents = {"parents": NOTE} if metadata.get("parents") == {} else {}
    return {**checkpoint, "channel_versions": versions}, {**metadata, **parents}


def is_sealed(saved: CheckpointTuple) -> bool:
    return TAG in saved.checkpoint["channel_versions"]


def unseal(saved: CheckpointTuple) -> CheckpointTuple:
    if not is_sealed(saved):
        return saved
    versions = {
        name: version for name, version in saved.checkpoint["channel_versions"].items() if name != TAG
    }
    metadata = saved.metadata
    return saved._replace(
        checkpoint={**saved.checkpoint, "channel_versions": versions},
        metadata={**metadata, "parents": {}} if isinstance(metadata.get("parents"), str) else metadata,
    )


def reference(keys: list[bytes], tail: list[Any], count: int) -> dict[str, Any]:
    return {TAG: VERSION, "note": NOTE, "count": count, "pages": b"".join(keys), "tail": tail}


def escape(value: dict[str, Any]) -> dict[str, Any]:
    """Wrap an application's own dict that would otherwise be taken for a reference."""
    return {TAG: VERSION, "literal": value}


def is_reference(value: Any) -> bool:
    return isinstance(value, dict) and TAG in value


def keys_in(found: dict[str, Any]) -> list[bytes]:
    if found[TAG] != VERSION:
        raise ThreadviewError(
            f"This thread is stored in format {found[TAG]!r}, and this threadview reads format {VERSION}. "
            "Upgrade threadview."
        )
    return split_keys(found.get("pages", b""))


def is_message_list(value: Any) -> bool:
    if type(value) is not list or not value:
        return False
    last = value[-1]
    return isinstance(last, BaseMessage) or (type(last) is dict and ("role" in last or "content" in last))


def replace(value: Any, change: Callable[[Any], Any], depth: int = _SEARCH_DEPTH) -> Any:
    """`value` with `change` applied to each message list and reference, wherever LangGraph carries state."""
    if is_reference(value) or is_message_list(value):
        return change(value)
    if not depth:
        return value
    kind = type(value)
    if kind is dict:
        # A copy, since LangGraph saves in the background while the next node may be changing the dict.
        return {key: replace(item, change, depth - 1) for key, item in value.copy().items()}
    if kind is list and value and type(value[0]) is Send:
        return [replace(item, change, depth - 1) for item in value]
    if kind is Send:
        return Send(value.node, replace(value.arg, change, depth - 1), timeout=value.timeout)
    if kind is Overwrite or kind is DeltaSnapshot:
        return kind(replace(value.value, change, depth - 1))
    return value


def find(values: list[Any]) -> list[Any]:
    """Each message list and reference in `values`."""
    found: list[Any] = []
    for value in values:
        replace(value, found.append)
    return found


def values_of(saved: CheckpointTuple) -> list[Any]:
    return [*saved.checkpoint["channel_values"].values(), *(write[2] for write in saved.pending_writes or ())]


def references(values: list[Any]) -> list[dict[str, Any]]:
    return list(filter(is_reference, find(values)))
