"""Turn a layout into counted blocks, and measure them against the limits. It makes no choices."""

import operator
from collections.abc import Callable, Hashable

from threadview.providers.rules import claude_thinking, compaction_block, late_system, turn_order
from threadview.providers.rules.late_system import Moved
from threadview.providers.rules.step import CONTINUE
from threadview.recall import render
from threadview.record import Ledger, Scope, write_record
from threadview.thread.entry import Entry, Quote, digest
from threadview.thread.piece import Note, Piece, note
from threadview.tokens.meter import Count
from threadview.view.arrange import Arranger
from threadview.view.block import Block, block_of, total
from threadview.view.inputs import Inputs
from threadview.view.layout import FRONT, Cause, Draft, Layout, RecordPlan
from threadview.view.shape import Form, shape

_NONE = frozenset[int]()


class Renderer:
    """`blocks` and `ledger` are the thread's caches, so that a step is read, shaped and counted once."""

    def __init__(self, inputs: Inputs, blocks: dict[Hashable, Block], ledger: Ledger) -> None:
        self.inputs, self.ledger = inputs, ledger
        self._thread, self._provider = inputs.thread, inputs.meter.rules
        self._blocks = blocks
        self._used: dict[Hashable, Block] = {}
        self.opening_step = self._opening_step()
        """A step of the current turn that the provider needs to see, besides the question and the latest."""
        self._question, self._last = self._thread.question, self._thread.last
        self._arranger = Arranger(inputs)
        self._thinks = inputs.head.thinks or bool(self._thread.thinkers)
        self._unread = 0
        """Steps before this position cost nothing, because the provider's own summary stands for them."""
        if self._arranger.summary is not None and compaction_block.hides_earlier(self._provider):
            self._unread = self._thread.compactions[-1]

    def draft(self, layout: Layout, cause: Cause | None = None) -> Draft:
        """The view that `layout` gives, without any thinking that it would make invalid."""
        draft = self.exact_draft(layout, cause)
        if self._thread.thinkers and self._thinking_is_stale(draft):
            return self.exact_draft(layout._replace(thinking=len(self._thread.entries)), cause)
        return draft

    def exact_draft(self, layout: Layout, cause: Cause | None = None) -> Draft:
        blocks = [self.inputs.head.block, self._notes(layout.summary if layout.hides else "")]
        in_place = self._arranger.leaves_compaction_in_place(layout)
        blocks += self._stored_body(layout) if in_place else self._body(layout)
        laid_out, moved = blocks, Moved()
        if (
            self._arranger.reserved
            or self._arranger.late_systems
            or self._thread.halves
            or self._thread.has_media
        ):
            blocks, moved = self._arranger.arranged(blocks, with_summary=not in_place)
        rearranged = blocks is not laid_out and any(map(operator.is_not, blocks[1:], laid_out[1:]))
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
        return Draft(layout, blocks, digests, tokens, follows, extends, cause, moved, rearranged)

    def pieces(self, draft: Draft) -> list[Piece]:
        """The pieces of `draft`, one for each message that is sent."""
        pieces = [piece for block in draft.blocks for piece in block.pieces]
        return turn_order.with_notes_joined(pieces) if self._provider.alternates else pieces

    def step(self, step: int, layout: Layout, *, after_gap: bool = False, as_stored: bool = False) -> Block:
        """`as_stored` leaves a provider's compaction block where it is."""
        thread, arranger = self._thread, self._arranger
        last = step == self._last
        results = thread.results.get(step)
        # A plain tuple, because this runs for every step of every view and a `Form` is slower to make.
        form = (
            step,
            step >= self._question,
            last,
            layout.masked.intersection(results.values()) if layout.masked and results else _NONE,
            layout.caps.get(step),
            not (
                thread.thinkers and claude_thinking.must_remove(thread, self._provider, step, layout.thinking)
            ),
            after_gap,
            last and self._thinks,
            late_system.held_by(thread, self._provider, step) if arranger.late_systems else (),
            arranger.has_compaction and not as_stored and step in thread.compactions,
        )
        key = (form, len(results) if results else 0)
        if (block := self._blocks.get(key)) is None:
            block = self._blocks[key] = shape(thread, self.inputs.meter, Form(*form))
        self._used[key] = block
        if self._unread and step < self._unread and (as_stored or step != thread.opener(self._unread)):
            return block._replace(tokens=Count(0, 0))
        return block

    def recall(self, quotes: tuple[Quote, ...]) -> Block:
        arrivals = self.inputs.state.arrivals

        def make() -> Block:
            text = render(quotes, self._thread.entries, arrivals)
            return block_of("recall", [note(("recall", text))], self.inputs.meter)

        return self._cached((quotes, arrivals), make)

    def record(self, layout: Layout, plan: RecordPlan) -> Block:
        thread, meter = self._thread, self.inputs.meter
        capped = [step for step in layout.caps if step < plan.stop]

        def make() -> Block:
            results = [position for step in capped for position in thread.results.get(step, {}).values()]
            opener = thread.opener(min(layout.cut, plan.stop - 1))
            scope = Scope(layout.cut, plan.stop, (opener,), {*capped, *results, *layout.masked}, plan.tools)
            tokens = plan.tokens - 3 * meter.entry(Entry("user"), current_turn=False).upper
            record = write_record(thread, self.ledger, scope, tokens, meter.measure)
            pieces = [note(("record", text)) for text in record.texts]
            return block_of("record", pieces, meter)._replace(record=record)

        return self._cached((plan, layout.cut, layout.masked, *capped), make)

    def room(self, layout: Layout) -> float:
        """Tokens for everything after the head and the notes."""
        inputs = self.inputs
        held = layout.summary_room + self._notes("").tokens.upper
        notes = max(held, self._notes(layout.summary).tokens.upper)
        front = inputs.head.block.tokens.upper + self._arranger.reserved
        return inputs.calibration.allowance(inputs.limits.budget) - front - notes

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

    def _stored_body(self, layout: Layout) -> list[Block]:
        opening, steps = self._steps(0)
        return [self.step(step, layout, as_stored=True) for step in opening + steps]

    def _body(self, layout: Layout) -> list[Block]:
        cut = layout.cut
        if self._arranger.summary is not None:
            cut = max(cut, compaction_block.first_step(self._thread))
        opening, steps = self._steps(cut)
        has_gap = bool(opening and steps) and self._thread.step_before(steps[0]) != opening[-1]
        record = layout.record and self.record(layout, layout.record)
        marked = steps[0] if has_gap and not (record and record.pieces) else None
        sent = {step: self.step(step, layout, after_gap=step == marked) for step in opening + steps}
        if cut:
            for step in {*(opening + steps)[:1], *steps[:has_gap]}:
                pieces = turn_order.without_opening_turn(sent[step].pieces)
                sent[step] = self._arranger.edited(sent[step], pieces)
        if has_gap or not steps or (record and record.pieces):
            # Their system messages go to the front, or they would outrank the later ones that do.
            for step in opening:
                sent[step] = self._arranger.edited(sent[step], late_system.without_systems(sent[step].pieces))
        blocks = []
        for step, block in sent.items():
            blocks += [self.recall(layout.recalls[step]), block] if step in layout.recalls else [block]
        if record and record.pieces:
            # All that the record tells of came after a question that opens the thread.
            blocks.insert(int(self._thread.steps[0] in opening), record)
        return blocks

    def _opening_step(self) -> int | None:
        """A call is never shortened, so one that wrote much cannot stay. A new turn then opens instead."""
        step = claude_thinking.opening_step(self._thread, self._provider)
        calls = () if step is None else self._thread.entries[step].calls
        written = sum(self.inputs.meter.measure(call.arguments) for call in calls)
        room = self.inputs.limits.budget - self.inputs.head.block.tokens.upper
        return step if written < room / 8 else None

    def _steps(self, cut: int) -> tuple[list[int], list[int]]:
        """The earlier steps that the turn at `cut` cannot be sent without, and the steps from `cut` on."""
        thread = self._thread
        steps = thread.steps_from(cut)
        if not steps:
            return [thread.question] if len(thread.entries) > len(thread.systems) else [], []
        first, opener = steps[0], thread.opener(steps[0])
        if opener == first or (first == thread.steps[0] and not self._provider.opens_on_user):
            return [], steps
        if opener == thread.question and self.opening_step is not None and self.opening_step < first:
            return [opener, self.opening_step], steps
        return [opener], steps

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
        moved = bool(draft.moved.texts) and draft.moved.texts[-1] > thinkers[0]
        added = bool(inputs.head.added or inputs.model_notes)
        return inputs.state.given or layout.hides or moved or added or draft.rearranged
