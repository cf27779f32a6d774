"""The blocks that a layout gives after the head and the notes: steps, recalled passages and the record."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from threadview.providers.rules import claude_thinking, compaction_block, late_system, turn_order
from threadview.recall import render
from threadview.record import Ledger, Scope, write_record
from threadview.thread.entry import Entry, Quote
from threadview.thread.piece import Piece, note
from threadview.tokens.meter import Count
from threadview.view.arrange import Arranger
from threadview.view.block import Block, block_of
from threadview.view.block_cache import BlockCache
from threadview.view.inputs import Inputs
from threadview.view.layout import Layout, RecordPlan
from threadview.view.shape import Form, shape

_NONE = frozenset[int]()


class BodyBuilder:
    def __init__(self, inputs: Inputs, cache: BlockCache, ledger: Ledger, arranger: Arranger) -> None:
        self._inputs, self._cache, self._ledger, self._arranger = inputs, cache, ledger, arranger
        self._thread, self._provider = inputs.thread, inputs.meter.rules
        self._question, self._last = self._thread.question, self._thread.last
        self._thinks = inputs.head.thinks or bool(self._thread.thinkers)
        self.opening_step = self._opening_step()
        """A step of the current turn that the provider needs to see, besides the question and the latest."""
        self._unread = 0
        """Steps before this position cost nothing, because the provider's own summary stands for them."""
        if arranger.summary is not None and compaction_block.hides_earlier(self._provider):
            self._unread = self._thread.compactions[-1]

    def blocks(self, layout: Layout) -> list[Block]:
        cut = layout.cut
        if self._arranger.summary is not None:
            cut = max(cut, compaction_block.first_step(self._thread))
        opening, steps = self._steps(cut)
        record = self._record(layout)
        has_gap = bool(opening and steps) and self._thread.step_before(steps[0]) != opening[-1]
        blocks = [self.step(step, layout) for step in opening] + self._row(steps, layout)
        if has_gap and not record:
            blocks[len(opening)] = self.step(steps[0], layout, after_gap=True)
        if cut and blocks:
            self._edit(blocks, {0, len(opening) * has_gap}, turn_order.without_opening_turn)
        if has_gap or not steps or record:
            # Their system messages go to the front, or they would outrank the later ones that do.
            self._edit(blocks, range(len(opening)), late_system.without_systems)
        self._add_recalls(blocks, opening + steps, layout)
        if record:
            # All that the record tells of came after a question that opens the thread.
            blocks.insert(int(self._thread.steps[0] in opening), record)
        return blocks

    def stored_blocks(self, layout: Layout) -> list[Block]:
        """The whole thread, with a provider's compaction block left where it is."""
        opening, steps = self._steps(0)
        blocks = [self.step(step, layout, as_stored=True) for step in opening]
        return blocks + self._row(steps, layout, as_stored=True)

    def step(self, step: int, layout: Layout, *, after_gap: bool = False, as_stored: bool = False) -> Block:
        """`as_stored` leaves a provider's compaction block where it is."""
        thread, arranger = self._thread, self._arranger
        last = step == self._last
        results = thread.results.get(step)
        # A plain tuple, because a compaction runs this for many steps and a `Form` is slower to make.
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
        block = self._cache.get((form, len(results) if results else 0), self._shape, form)
        if self._unread and step < self._unread and (as_stored or step != thread.opener(self._unread)):
            return block._replace(tokens=Count(0, 0))
        return block

    def recall(self, quotes: tuple[Quote, ...]) -> Block:
        return self._cache.get((quotes, self._inputs.state.arrivals), self._write_recall, quotes)

    def _edit(
        self, blocks: list[Block], places: Iterable[int], rule: Callable[[Sequence[Piece]], Sequence[Piece]]
    ) -> None:
        for at in places:
            blocks[at] = self._arranger.edited(blocks[at], rule(blocks[at].pieces))

    def _shape(self, form: tuple[Any, ...]) -> Block:
        return shape(self._thread, self._inputs.meter, Form._make(form), self._cache)

    def _row(self, steps: list[int], layout: Layout, *, as_stored: bool = False) -> list[Block]:
        """`terms` must name all that `step` reads besides the thread."""
        arranged = bool(self._arranger.late_systems), self._arranger.has_compaction, self._unread
        terms = layout.masked, dict(layout.caps), layout.thinking, as_stored, arranged
        return self._cache.row(
            self._thread, steps, terms, lambda step: self.step(step, layout, as_stored=as_stored)
        )

    def _add_recalls(self, blocks: list[Block], steps: list[int], layout: Layout) -> None:
        """Put each question's passages before it. `blocks` has one block for each of `steps`."""
        for question in sorted(layout.recalls, reverse=True):
            at = bisect_left(steps, question)
            if question in steps[at : at + 1]:
                blocks.insert(at, self.recall(layout.recalls[question]))

    def _write_recall(self, quotes: tuple[Quote, ...]) -> Block:
        text = render(quotes, self._thread.entries, self._inputs.state.arrivals)
        return block_of("recall", [note(("recall", text))], self._inputs.meter)

    def _record(self, layout: Layout) -> Block | None:
        """The layout's record, if it has one with anything in it."""
        if (plan := layout.record) is None:
            return None
        capped = [step for step in layout.caps if step < plan.stop]
        key = (plan, layout.cut, layout.masked, *capped)
        block = self._cache.get(key, self._write_record, layout, plan, capped)
        return block if block.pieces else None

    def _write_record(self, layout: Layout, plan: RecordPlan, capped: list[int]) -> Block:
        thread, meter = self._thread, self._inputs.meter
        results = [position for step in capped for position in thread.results.get(step, {}).values()]
        opener = thread.opener(min(layout.cut, plan.stop - 1))
        scope = Scope(layout.cut, plan.stop, (opener,), {*capped, *results, *layout.masked}, plan.tools)
        tokens = plan.tokens - 3 * meter.entry(Entry("user"), current_turn=False).upper
        record = write_record(thread, self._ledger, scope, tokens, meter.measure)
        pieces = [note(("record", text)) for text in record.texts]
        return block_of("record", pieces, meter)._replace(record=record)

    def _opening_step(self) -> int | None:
        """A call is never shortened, so one that wrote much cannot stay. A new turn then opens instead."""
        step = claude_thinking.opening_step(self._thread, self._provider)
        calls = () if step is None else self._thread.entries[step].calls
        written = sum(self._inputs.meter.measure(call.arguments) for call in calls)
        room = self._inputs.limits.budget - self._inputs.head.block.tokens.upper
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
