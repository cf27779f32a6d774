"""Apply the providers' rules that look at a whole request, not at one step."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

from threadview.providers.rules import compaction_block, late_system, media_limits, server_tools
from threadview.providers.rules.late_system import Moved
from threadview.providers.traits import UNCAPPED
from threadview.thread.entry import Entry, digest
from threadview.thread.piece import Piece
from threadview.tokens.media import longest_side, pages_of
from threadview.view.block import Block, block_of, total
from threadview.view.inputs import Inputs
from threadview.view.layout import FRONT, Layout

_MOVED_SHARE = 0.5
"""Of the room beside the head, the most that moved system messages may take."""
_SUMMARY_SHARE = 0.8
"""Of what they leave, the most for a provider's summary, which may be the only trace of the earlier turns."""


class Arranger:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs, self._thread, self._provider = inputs, inputs.thread, inputs.meter.rules
        self.late_systems = late_system.late(self._thread) if self._thread.systems else []
        self._moved: dict[int, Moved] = {}
        self.reserved = 0.0
        """The most tokens that a view may gain at its front."""
        self.summary: Block | None = None
        """The provider's latest compaction block, if there is room for it."""
        if self.late_systems:
            self.reserved += self._most_moved()
        piece = compaction_block.latest(self._thread, self._provider)
        self.has_compaction = piece is not None
        if piece is not None:
            block = block_of("head", [piece], inputs.meter)
            if block.tokens.upper <= (self._room() - self.reserved) * _SUMMARY_SHARE:
                self.summary = block
                self.reserved += block.tokens.upper

    @property
    def is_needed(self) -> bool:
        """Whether `arranged` could change anything."""
        return bool(self.reserved or self.late_systems or self._thread.halves or self._thread.has_media)

    def leaves_compaction_in_place(self, layout: Layout) -> bool:
        if self.summary is None or layout.hides or self._inputs.model_notes:
            return False
        return compaction_block.may_stay_in_place(self._thread)

    def arranged(self, blocks: list[Block], *, with_summary: bool) -> tuple[list[Block], Moved]:
        """`blocks` as the provider accepts them, and the system messages that are not in their place."""
        thread, provider = self._thread, self._provider
        head, notes, *body = blocks
        moved = self._moved_from(body)
        if moved.texts:
            head = self._with_texts(head, moved.texts)
        if with_summary and self.summary is not None:
            head = _joined(head, self.summary, [*head.pieces, *self.summary.pieces])
        steps: list[Sequence[Piece]] = [block.pieces for block in body]
        if thread.halves and provider.maker in ("anthropic", "openai") and steps:
            steps = server_tools.paired(steps, thread, provider)
        steps = late_system.with_tool_changes(steps, thread, provider, moved.tool_changes)
        if thread.has_media and provider.caps is not UNCAPPED:
            tokens = list(accumulate(block.tokens.upper for block in [head, notes, *body]))[FRONT:]
            steps = media_limits.within(steps, tokens, provider.caps, longest_side, pages_of)
        return [head, notes, *map(self.edited, body, steps)], moved

    def edited(self, block: Block, pieces: Sequence[Piece]) -> Block:
        """A block of the same step as `block`, with these pieces."""
        if pieces is block.pieces:
            return block
        current = any((piece.position or 0) >= self._thread.question for piece in block.pieces)
        edited = block_of(block.part, pieces, self._inputs.meter, current_turn=current)
        return edited if block.tokens.upper else edited._replace(tokens=block.tokens)  # It is never read.

    def _moved_from(self, body: list[Block]) -> Moved:
        """Every late system message before the first one that `body` holds is moved."""
        if not self.late_systems:
            return Moved()
        held = (piece.position for block in body for piece in block.pieces if piece.entry.role == "system")
        return self._moved_before(next(held, None) or len(self._thread.entries))

    def _moved_before(self, stop: int) -> Moved:
        if stop not in self._moved:
            positions = self.late_systems[: bisect_left(self.late_systems, stop)]
            instructions = self._inputs.head.instructions
            self._moved[stop] = late_system.moved(
                self._thread, self._provider, positions, instructions, self._room() * _MOVED_SHARE, self._size
            )
        return self._moved[stop]

    def _most_moved(self) -> float:
        moved = self._moved_before(len(self._thread.entries))
        tokens = sum(self._size(self._thread.entries[at]) for at in (*moved.texts, *moved.tool_changes))
        return max(tokens, self._room() * _MOVED_SHARE) if moved.dropped else tokens

    def _with_texts(self, head: Block, positions: Sequence[int]) -> Block:
        texts = [self._thread.entries[position].text for position in positions]
        added = block_of("head", [Piece(None, Entry("system", text)) for text in texts], self._inputs.meter)
        whole = filter(None, [*self._inputs.head.instructions, *texts, self._inputs.head.added])
        return _joined(head, added, [Piece(None, Entry("system", "\n\n".join(whole)))])

    def _size(self, entry: Entry) -> float:
        return self._inputs.meter.entry(entry, current_turn=False).upper

    def _room(self) -> float:
        """Tokens beside the head. They follow the bills in large steps: a new front empties the cache."""
        inputs = self._inputs
        budget: float = inputs.limits.budget
        while budget > 1.25 * max(inputs.calibration.allowance(inputs.limits.budget), 1):
            budget *= 0.8
        return budget - inputs.head.block.tokens.upper


def _joined(head: Block, added: Block, pieces: Sequence[Piece]) -> Block:
    identity = digest(added.digest.to_bytes(8), head.digest)
    return Block("head", tuple(pieces), total([head.tokens, added.tokens]), identity)
