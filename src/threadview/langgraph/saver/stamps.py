"""Noticing that a run has saved messages which were erased after it began.

A run holds the thread in memory and saves all of it at each step. It may have begun at any checkpoint,
so an erasure leaves a stamp in each, under `versions_seen`, which LangGraph copies from one checkpoint to
the next. A run that begins later carries the stamp. One that began earlier saves a checkpoint without the
stamp that its parent now has, and the erasure is then repeated.
"""

import secrets
import threading
from collections.abc import Iterable, Mapping
from typing import Any

import xxhash
from cachetools import FIFOCache
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import Checkpoint, CheckpointMetadata, CheckpointTuple, get_checkpoint_id

STAMPS = "threadview.erased"
Stamps = dict[str, str]
"""Each erasure's random name, with the marks of its messages in hex. Runs carry the names alone."""

_REMEMBERED_CHECKPOINTS = 256


def mark_of(message_id: str) -> bytes:
    """What stands for an erased message's id, which may itself say something."""
    return xxhash.xxh3_64_digest(ascii(message_id).encode())


def new_stamp(ids: Iterable[str]) -> Stamps:
    return {secrets.token_hex(4): " ".join(mark_of(name).hex() for name in ids)}


def marks_in(stamps: Stamps) -> list[bytes]:
    return [bytes.fromhex(mark) for marks in stamps.values() for mark in marks.split()]


def stamped(checkpoint: dict[str, Any], stamps: Stamps) -> dict[str, Any]:
    seen = checkpoint["versions_seen"]
    return checkpoint | {"versions_seen": seen | {STAMPS: _stamps_of(checkpoint) | stamps}}


def _stamps_of(checkpoint: Mapping[str, Any]) -> Stamps:
    return dict(checkpoint["versions_seen"].get(STAMPS, {}))


class StaleRuns:
    """Tells, after each save, which erasures its run has missed."""

    def __init__(self) -> None:
        # Writes, and the first checkpoint of a subgraph, have no parent to compare with. They are known by
        # the checkpoint that they stem from.
        self._missed_at: FIFOCache[str | None, Stamps] = FIFOCache(_REMEMBERED_CHECKPOINTS)
        self._lock = threading.Lock()

    def missed_by_checkpoint(
        self, checkpoint: Checkpoint, metadata: CheckpointMetadata, parent: CheckpointTuple | None
    ) -> Stamps:
        """`parent` is as the inner saver had it after `checkpoint` was saved."""
        stamps = self._missed_at_any(metadata.get("parents", {}).values())
        if parent:
            stamps |= {name: marks for name, marks in _stamps_of(parent.checkpoint).items() if marks}
        carried = _stamps_of(checkpoint)
        missed = {name: marks for name, marks in stamps.items() if name not in carried}
        if missed:
            with self._lock:
                self._missed_at[checkpoint["id"]] = missed
                if parent:
                    self._missed_at[parent.checkpoint["id"]] = missed
        return missed

    def missed_by_writes(self, config: RunnableConfig) -> Stamps:
        return self._missed_at_any([get_checkpoint_id(config)])

    def _missed_at_any(self, checkpoint_ids: Iterable[str | None]) -> Stamps:
        missed: Stamps = {}
        with self._lock:
            for checkpoint_id in checkpoint_ids:
                missed |= self._missed_at.get(checkpoint_id, {})
        return missed
