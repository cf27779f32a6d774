"""The choices behind a view, and the view that they give."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from threadview.providers.rules.late_system import Moved
from threadview.record import ToolResults
from threadview.thread.entry import Quote
from threadview.tokens.meter import Count
from threadview.view.block import Block
from threadview.view.tally import Tally

FRONT = 2
"""Every draft opens with two blocks, even if they are empty: the head, and our notes on the thread."""


class RecordPlan(NamedTuple):
    """With the cut, all that it takes to write the same record again. The state holds none of its text."""

    stop: int
    """The length of the thread at the compaction."""
    tokens: int
    tools: ToolResults = ToolResults()


class Layout(NamedTuple):
    """Every choice behind a view. The same layout of the same thread gives the same bytes."""

    cut: int = 0
    """Steps before this position are left out, except the question of a turn that is partly kept."""
    masked: frozenset[int] = frozenset()
    """The results that are replaced with a mark."""
    caps: Mapping[int, int] = {}
    """The tokens allowed to each step that is excerpted."""
    recalls: Mapping[int, tuple[Quote, ...]] = {}
    """The passages quoted before each question."""
    thinking: int = 0
    """Steps before this position have lost their thinking blocks, for good."""
    windowed: bool = False
    """Whether `max_messages`, rather than the budget, caused the last compaction."""
    record: RecordPlan | None = None
    summary: str = ""
    """The labelled summary, which is sent only when the layout hides something."""
    summary_room: float = 0
    """Tokens that are held back for the summary to grow into."""

    @property
    def hides(self) -> bool:
        return bool(self.cut or self.masked or self.caps)

    def uncut(self) -> "Layout":
        """The layout of the whole thread. Thinking that has been removed cannot be put back."""
        return Layout(thinking=self.thinking, summary=self.summary, summary_room=self.summary_room)


class Cause(Enum):
    """Why a call took a compaction step."""

    FULL = auto()
    """The view had outgrown the budget or `max_messages`."""
    PAUSE = auto()
    """The provider's cache had expired, so it cost nothing."""
    ASKED = auto()
    RECALL = auto()
    SUMMARY = auto()


class Draft(NamedTuple):
    """A candidate view."""

    layout: Layout
    tally: Tally
    tokens: Count
    follows: bool
    """Whether the last view, but for its tail, is a prefix of this one."""
    extends: bool
    """Whether all of the last view is."""
    cause: Cause | None = None
    """Why this call compacted, if it did. Of several causes, the first."""
    moved: Moved = Moved()
    """The system messages that are not sent in their place."""
    rearranged: bool = False
    """Whether a provider's rule changed something because of what else the request holds."""

    @property
    def blocks(self) -> list[Block]:
        return self.tally.blocks

    @property
    def digests(self) -> list[int]:
        return self.tally.digests

    @property
    def compacted(self) -> bool:
        return self.cause is not None

    @property
    def body(self) -> str:
        """A fingerprint of everything after the system message and the notes."""
        return f"{self.tally.digest_from(FRONT):x}"

    @property
    def messages(self) -> int:
        """What `max_messages` counts: everything after the system message, the notes and the record."""
        record = sum(len(block.pieces) for block in self.tally.unusual_blocks if block.part == "record")
        return self.tally.pieces_from(FRONT) - record
