"""Make LangGraph fail on a checkpoint that it gets from the bare saver, before it runs any node.

A reference alone would not stop it: a node or a reducer would take the reference for the value. LangGraph has
no hook for this, so a note is put in three places where it expects something else.
"""

from typing import Any

from langgraph.checkpoint.base import Checkpoint, CheckpointTuple
from langgraph.checkpoint.serde.types import INTERRUPT

from threadview.langgraph.saver.format import NOTE, TAG
from threadview.langgraph.saver.stamps import STAMPS


def seal(checkpoint: Checkpoint, metadata: Any) -> tuple[Checkpoint, Any]:
    # Input and `update_state` stop at a version that they cannot count on from.
    versions = {**checkpoint["channel_versions"], TAG: NOTE}
    # A resumed run stops there too if there is a receipt, and else when it records what it has seen.
    seen: dict[str, Any] = {**checkpoint["versions_seen"], INTERRUPT: [NOTE]}
    if INTERRUPT in checkpoint["versions_seen"]:
        seen[TAG] = checkpoint["versions_seen"][INTERRUPT]
    # `get_state` stops when it reads the parents.
    parents = {"parents": NOTE} if metadata.get("parents") == {} else {}
    return {**checkpoint, "channel_versions": versions, "versions_seen": seen}, {**metadata, **parents}


def is_sealed(saved: CheckpointTuple) -> bool:
    return TAG in saved.checkpoint["channel_versions"]


def unseal(saved: CheckpointTuple) -> CheckpointTuple:
    if not is_sealed(saved):
        return saved
    versions = dict(saved.checkpoint["channel_versions"])
    del versions[TAG]
    seen = {
        INTERRUPT if node == TAG else node: channels
        for node, channels in saved.checkpoint["versions_seen"].items()
        if not isinstance(channels, list)
    }
    if STAMPS in seen:  # Without the marks, which a run would copy into every later checkpoint.
        seen[STAMPS] = dict.fromkeys(seen[STAMPS], "")
    metadata = saved.metadata
    return saved._replace(
        checkpoint={**saved.checkpoint, "channel_versions": versions, "versions_seen": seen},
        metadata={**metadata, "parents": {}} if isinstance(metadata.get("parents"), str) else metadata,
    )
