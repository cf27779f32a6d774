"""Turn a layout into counted blocks, and measure them against the limits. It makes no choices."""

from collections.abc import Callable, Hashable

from threadview.providers.rules import claude_thinking
from threadview.providers.rules.step import CONTINUE
from threadview.recall import render
from threadview.thread.entry import Quote, digest
from threadview.thread.piece import Note, note
from threadview.thread.thread import START
from threadview.view.block import Block, block_of, total
from threadview.view.inputs import Inputs
from threadview.view.layout import FRONT, Cause, Draft, Layout
from threadview.view.shape import Form, shape


class Renderer:
    """`blocks` is the thread's cache of counted blocks, so that a step is shaped and counted once."""

    def __init__(self, inputs: Inputs, blocks: dict[Hashable, Block]) -> None:
        self.inputs = inputs
        self._thread, self._provider = inputs.thread, inputs.meter.rules
        self._blocks = blocks
        self._used: dict[Hashable, Block] = {}
        self.opening_step = claude_thinking.opening_step(self._thread, self._provider)
        """A step of the current turn that the provider needs to see, besides the question and the latest."""

    def draft(self, layout: Layout, cause: Cause | None = None) -> Draft:
        """The view that `layout` gives, without any thinking that it would make invalid."""
        draft = self.exact_draft(layout, cause)
        if self._thread.thinkers and self._thinking_is_stale(draft):
            return self.exact_draft(layout._replace(thinking=len(self._thread.entries)), cause)
        return draft

    def exact_draft(self, layout: Layout, cause: Cause | None = None) -> Draft:
        blocks = [self.inputs.head.block, self._notes(layout.summary if layout.hides else "")]
        steps, after_gap = self._steps(layout.cut)
        for step in steps:
            if step in layout.recalls:
                blocks.append(self.recall(layout.recalls[step]))
            blocks.append(self.step(step, layout, after_gap=step == after_gap))
        pieces = (piece for block in blocks for piece in block.pieces)
        if claude_thinking.needs_new_turn(self._thread, self._provider, pieces):
            blocks.append(self._cached(CONTINUE, lambda: block_of("history", [CONTINUE], self.inputs.meter)))
        digests, running = [], 0
        for block in blocks:
            running = digest(block.digest.to_bytes(8), running)
            digests.append(running)
        sent = self.inputs.state.sent
        follows = sent is not None and sent.blocks <= len(blocks) and digests[sent.blocks - 1] == sent.digest
        extends = follows and sent is not None and not sent.tail
        tokens = total(block.tokens for block in blocks)
        return Draft(layout, blocks, digests, tokens, follows, extends, cause)

    def step(self, step: int, layout: Layout, *, after_gap: bool = False) -> Block:
        thread = self._thread
        results = thread.results.get(step)
        # A plain tuple, because this runs for every step of every view and a `Form` is slower to make.
        form = (
            step,
            step >= thread.question,
            step == thread.last,
            results is not None and step < layout.mask,
            layout.caps.get(step),
            not (
                thread.thinkers and claude_thinking.must_remove(thread, self._provider, step, layout.thinking)
            ),
            after_gap,
        )
        key = (form, len(results) if results else 0)
        if (block := self._blocks.get(key)) is None:
            block = self._blocks[key] = shape(thread, self.inputs.meter, Form(*form))
        self._used[key] = block
        return block

    def recall(self, quotes: tuple[Quote, ...]) -> Block:
        def make() -> Block:
            text = render(quotes, self._thread.entries)
            return block_of("recall", [note(("recall", text))], self.inputs.meter)

        return self._cached(quotes, make)

    def room(self, layout: Layout) -> float:
        """Tokens for everything after the head and the notes."""
        inputs = self.inputs
        held = layout.summary_room + self._notes("").tokens.upper
        notes = max(held, self._notes(layout.summary).tokens.upper)
        return inputs.calibration.allowance(inputs.limits.budget) - inputs.head.block.tokens.upper - notes

    def free(self, draft: Draft) -> float:
        """Tokens that could be added to `draft`."""
        return self.room(draft.layout) - sum([block.tokens.upper for block in draft.blocks[FRONT:]])

    def within_budget(self, draft: Draft) -> bool:
        return self.inputs.calibration.fits(draft.tokens, self.inputs.limits.budget, extends=draft.extends)

    def within_window(self, messages: int) -> bool:
        return self.inputs.limits.max_messages is None or messages <= self.inputs.limits.max_messages

    def fits(self, draft: Draft) -> bool:
        return self.within_budget(draft) and self.within_window(draft.messages)

    def prune_cache(self) -> None:
        """Keep the cache of blocks in proportion to the view."""
        if len(self._blocks) > 2 * len(self._used) + 32:
            self._blocks.clear()
            self._blocks.update(self._used)

    def _steps(self, cut: int) -> tuple[list[int], int | None]:
        """The steps to send, and the one that follows a gap in its turn, if any does."""
        thread = self._thread
        steps = thread.steps_from(cut)
        if not steps:
            return [START] if len(thread.entries) > len(thread.systems) else [], None
        first, opener = steps[0], thread.opener(steps[0])
        if opener == first:
            return steps, None
        front = [opener]
        if opener == thread.question and self.opening_step is not None and self.opening_step != first:
            front.append(self.opening_step)
        return front + steps, None if thread.step_before(first) == front[-1] else first

    def _notes(self, summary: str) -> Block:
        def make() -> Block:
            texts: list[tuple[Note, str]] = [("summary", summary), ("notes", self.inputs.model_notes)]
            texts = [(kind, text) for kind, text in texts if text]
            return block_of("summary", [note(*texts)] if texts else [], self.inputs.meter)

        return self._cached(("notes", summary, self.inputs.model_notes, None), make)

    def _cached(self, key: Hashable, make: Callable[[], Block]) -> Block:
        if (block := self._blocks.get(key)) is None:
            block = self._blocks[key] = make()
        self._used[key] = block
        return block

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
        # With no record of what the model saw, trust only a thread that is sent just as it is stored.
        late_system = bool(self._thread.systems) and self._thread.systems[-1] > thinkers[0]
        added = bool(inputs.head.added or inputs.model_notes)
        return inputs.state.given or layout.hides or late_system or added
