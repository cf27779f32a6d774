"""Anthropic and OpenAI can summarise a thread themselves, into a `compaction` block or item.

The block stands for everything before it. Anthropic neither reads nor bills the earlier messages, and refuses
a signed block that is not the conversation's first. So notes or excerpts before it would be lost or refused.

A view that only passes the thread on leaves the block where it is. Any other view opens with the latest
block, and goes on from the turn that held it.
"""

from threadview.providers.traits import Rules
from threadview.thread import server_blocks
from threadview.thread.entry import Entry
from threadview.thread.piece import Piece
from threadview.thread.thread import Thread


def latest(thread: Thread, provider: Rules) -> Piece | None:
    """The latest block that `provider` can read, as a message of its own."""
    if not thread.compactions or provider.maker not in ("anthropic", "openai"):
        return None
    position = thread.compactions[-1]
    entry = thread.entries[position]
    if entry.maker not in ("", provider.maker):
        return None
    opaque = server_blocks.opaque_with(entry, server_blocks.is_compaction)
    alone = Entry("assistant", opaque=opaque, maker=entry.maker, ends_on_opaque=True)
    return Piece(position, alone, reason="the provider's own summary, which opens the view")


def may_stay_in_place(thread: Thread) -> bool:
    """Whether the provider would accept the thread's blocks where they are stored."""
    later = (thread.entries[position] for position in thread.compactions if position != thread.steps[0])
    blocks = (block for entry in later for block in server_blocks.blocks_in(entry))
    return not any(block.get("signature") for block in blocks if server_blocks.is_compaction(block))


def hides_earlier(provider: Rules) -> bool:
    """Whether the messages before a block are known to cost nothing."""
    return provider.maker == "anthropic"


def first_step(thread: Thread) -> int:
    """Where a view that opens with the latest block goes on from."""
    position = thread.compactions[-1]
    following = thread.step_after(position)
    return following if following is not None and _is_empty(_without(thread.entries[position])) else position


def removed(piece: Piece) -> Piece:
    """A message without its block."""
    entry = _without(piece.entry)
    entry = entry._replace(text="[a summary left out]") if _is_empty(entry) else entry
    return piece._replace(entry=entry).repaired("only the provider's latest summary is sent, at the front")


def _without(entry: Entry) -> Entry:
    opaque = server_blocks.opaque_with(entry, lambda block: not server_blocks.is_compaction(block))
    was_last = any(map(server_blocks.is_compaction, server_blocks.blocks_in(entry)[-1:]))
    return entry._replace(opaque=opaque, ends_on_opaque=entry.ends_on_opaque and not was_last)


def _is_empty(entry: Entry) -> bool:
    return not (entry.text or entry.calls or entry.media or entry.opaque)
