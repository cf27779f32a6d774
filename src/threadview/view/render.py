"""Turn a layout into counted blocks, and measure them against the limits. It makes no choices."""

import operator

from threadview.providers.rules import claude_thinking, turn_order
from threadview.providers.rules.late_system import Moved
from threadview.providers.rules.step import CONTINUE
from threadview.record import Ledger
from threadview.thread.entry import Quote
from threadview.thread.piece import Note, Piece, note
from threadview.view.arrange import Arranger
from threadview.view.block import Block, block_of
from threadview.view.block_cache import BlockCache
from threadview.view.body import BodyBuilder
from threadview.view.inputs import Inputs
from threadview.view.layout import FRONT, Cause, Draft, Layout


class Renderer:
    """`cache` and `ledger` are the thread's own, so that a step is read, shaped and counted once."""

    def __init__(self, inputs: Inputs, cache: BlockCache, ledger: Ledger) -> None:
        self.inputs, self.ledger, self._cache = inputs, ledger, cache
        self._thread, self._provider = inputs.thread, inputs.meter.rules
        self._arranger = Arranger(inputs)
        self._body = BodyBuilder(inputs, cache, ledger, self._arranger)
        self.opening_step = self._body.opening_step
        """A step of the current turn that the provider needs to see, besides the question and the latest."""

    def draft(self, layout: Layout, cause: Cause | None = None) -> Draft:
        """The view that `layout` gives, without any thinking that it would make invalid."""
        draft = self.exact_draft(layout, cause)
        if self._thread.thinkers and self._thinking_is_stale(draft):
            return self.exact_draft(layout._replace(thinking=len(self._thread.entries)), cause)
        return draft

    def exact_draft(self, layout: Layout, cause: Cause | None = None) -> Draft:
        blocks = [self.inputs.head.block, self._notes(layout.summary if layout.hides else "")]
        in_place = self._arranger.leaves_compaction_in_place(layout)
        blocks += self._body.stored_blocks(layout) if in_place else self._body.blocks(layout)
        moved, rearranged = Moved(), False
        if self._arranger.is_needed:
            laid_out = blocks
            blocks, moved = self._arranger.arranged(laid_out, with_summary=not in_place)
            rearranged = any(map(operator.is_not, blocks[1:], laid_out[1:]))
        pieces = (piece for block in reversed(blocks) for piece in block.pieces)
        if claude_thinking.needs_new_turn(self._thread, self._provider, pieces):
            blocks.append(self._cache.get(CONTINUE, block_of, "history", [CONTINUE], self.inputs.meter))
        tally, sent = self._cache.tally(blocks), self.inputs.state.sent
        follows = (
            sent is not None and sent.blocks <= len(blocks) and tally.digests[sent.blocks - 1] == sent.digest
        )
        extends = follows and sent is not None and not sent.tail
        return Draft(layout, tally, tally.tokens(), follows, extends, cause, moved, rearranged)

    def pieces(self, draft: Draft) -> list[Piece]:
        """The pieces of `draft`, one for each message that is sent."""
        pieces = draft.tally.pieces
        if not self._provider.alternates:
            return pieces.copy()
        joined: list[Piece] = []
        done = 0
        for start, stop in draft.tally.plain_stretches():
            if stop - start > 2:  # Only the ends of a stretch can stand beside a note.
                joined += (
                    turn_order.with_notes_joined(pieces[done : start + 1]) + pieces[start + 1 : stop - 1]
                )
                done = stop - 1
        return joined + turn_order.with_notes_joined(pieces[done:])

    def step(self, step: int, layout: Layout) -> Block:
        return self._body.step(step, layout)

    def recall(self, quotes: tuple[Quote, ...]) -> Block:
        return self._body.recall(quotes)

    def room(self, layout: Layout) -> float:
        """Tokens for everything after the head and the notes."""
        inputs = self.inputs
        held = layout.summary_room + self._notes("").tokens.upper
        notes = max(held, self._notes(layout.summary).tokens.upper)
        front = inputs.head.block.tokens.upper + self._arranger.reserved
        return inputs.calibration.allowance(inputs.limits.budget) - front - notes

    def free(self, draft: Draft) -> float:
        """Tokens that could be added to `draft`."""
        return self.room(draft.layout) - draft.tally.tokens(FRONT).upper

    def within_budget(self, draft: Draft) -> bool:
        return self.inputs.calibration.fits(draft.tokens, self.inputs.limits.budget, extends=draft.extends)

    def within_window(self, messages: int) -> bool:
        return self.inputs.limits.max_messages is None or messages <= self.inputs.limits.max_messages

    def fits(self, draft: Draft) -> bool:
        return self.within_budget(draft) and self.within_window(draft.messages)

    def _notes(self, summary: str) -> Block:
        return self._cache.get(("notes", summary, self.inputs.model_notes, None), self._write_notes, summary)

    def _write_notes(self, summary: str) -> Block:
        texts: list[tuple[Note, str]] = [("summary", summary), ("notes", self.inputs.model_notes)]
        texts = [(kind, text) for kind, text in texts if text]
        return block_of("summary", [note(*texts)] if texts else [], self.inputs.meter)

    def _thinking_is_stale(self, draft: Draft) -> bool:
        """Whether `draft` holds thinking behind a prefix other than the one that it was written for."""
        inputs, layout = self.inputs, draft.layout
        thinkers = claude_thinking.thinkers_from(self._thread, max(layout.thinking, layout.cut))
        if not thinkers:
            return False
        shortened = (self.step(step, layout) for step in thinkers if step in layout.caps)
        if any(not any(piece.entry.reasoning for piece in block.pieces) for block in shortened):
            return True  # One block did not fit, and a gap in the thinking is refused.
        if (sent := inputs.state.sent) is not None:
            # Only a reply stored directly after the last call's messages is known to have come from its view.
            return not draft.extends or thinkers[-1] > sent.stored
        return inputs.state.given or not self._is_as_stored(draft, thinkers[0])

    def _is_as_stored(self, draft: Draft, first_thinker: int) -> bool:
        """With no record of what the model saw, only a thread that is sent as it is stored is trusted."""
        moved = bool(draft.moved.texts) and draft.moved.texts[-1] > first_thinker
        added = bool(self.inputs.head.added or self.inputs.model_notes)
        return not (draft.layout.hides or moved or added or draft.rearranged)
