"""The summary: keep it in step with what has left the view. Whatever the summariser does, a view is made."""

import math

from threadview.background import Steps
from threadview.summary.bounds import Bounds
from threadview.summary.folding import Folds, stand_in
from threadview.summary.progress import Progress
from threadview.summary.retry import SummaryRetry
from threadview.summary.saved import SavedSummary
from threadview.summary.summary import Summary
from threadview.thread.entry import Entry
from threadview.view.layout import Cause, Draft, Layout
from threadview.view.policies import summary_timing as timing
from threadview.view.policies.policy import Need, Policy, Remarks
from threadview.view.render import Renderer
from threadview.view.report import SummaryWork

KEEP_WITH_SUMMARY = 0.1
"""The default for `keep`: the summary takes room too, and each compaction costs a call."""

_SHARE, _BASE, _SMALL_SHARE = 0.14, 200, 0.45  # The summary's size: a share of the room, larger when small.
_SMALLEST, _LARGEST = 48, 3_000
_STEP_TOKENS = 160  # What the latest tool step needs, at the least.
_LAG = 0.5  # Of the room: what recall may push out of the view before that is worth a call.


class SummaryPolicy(Policy):
    def __init__(self, renderer: Renderer, folds: Folds) -> None:
        inputs = renderer.inputs
        self._renderer, self._thread = renderer, inputs.thread
        self._saved = saved = SavedSummary.load(inputs.state.summary, inputs.thread)
        self._bounds = _bounds(renderer, folds)
        self._progress = Progress(folds, inputs.thread, saved, inputs.meter, self._bounds)
        # Where each call is served by another process, work left to run would be paid for twice.
        if saved.pending and self._progress.fold is None and inputs.state.sent:
            self._saved = saved._replace(wandering=True)
        self._tokens = _tokens_beside_question(renderer, self._bounds)
        self._rewrite = saved.text is None or (saved.squeezed and self._tokens >= self._bounds.tokens)
        """Whether the text that the last view showed cannot, or should not, be shown again."""

    def claim(self, layout: Layout) -> Layout:
        renderer = self._renderer
        held = self._tokens + _framing(renderer) if self._tokens else 0
        layout = layout._replace(summary=self._saved.text or "", summary_room=held)
        too_long = renderer.inputs.meter.measure(layout.summary) > self._tokens
        if too_long and not (layout.hides and renderer.fits(renderer.draft(layout))):
            self._rewrite = True
            return layout._replace(summary="")
        return layout

    def withdraw(self, layout: Layout) -> Layout:
        self._tokens, self._rewrite = 0, True
        return layout._replace(summary="", summary_room=0)

    def align(self, draft: Draft) -> Draft:
        """Cut where a summary ends, or will end, since anything beyond would cost another call."""
        renderer, progress = self._renderer, self._progress
        if (promised := progress.promised_stop) is not None:
            return timing.cut_at(renderer, draft, promised)
        draft = timing.cut_at(renderer, draft, self._covered, summary_is_final=not self._rewrite)
        stop = draft.layout.cut
        if progress.fold is None and progress.retry is None and self._covered < stop:
            return timing.cut_at(renderer, draft, progress.even_stop(stop))
        return draft

    def ask(self, draft: Draft) -> Steps[Need | None]:
        """A summary that is rewritten between compactions needs the room that was claimed for it."""
        yield from ()
        if self._bounds.tokens < _SMALLEST:
            return None
        self._progress.check()
        self._rewrite = draft.layout.hides and (draft.compacted or self._rewrite or self._recovered(draft))
        return Need(Cause.SUMMARY, 0, -math.inf if draft.compacted else 0) if self._rewrite else None

    def fill(self, draft: Draft) -> Steps[Draft]:
        renderer = self._renderer
        if self._bounds.tokens < _SMALLEST:
            if draft.layout.hides:
                self._progress.retry = SummaryRetry(
                    "The budget leaves no room for a summary. Raise `budget`."
                )
            self._saved = self._saved._replace(text=draft.layout.summary)
            return draft
        if self._rewrite:
            stop = draft.layout.cut
            if self._saved.text is None or self._is_worth_a_call(draft, stop):
                yield from self._progress.catch_up(stop, timing.fold_stop(renderer, draft))
            draft = self._show(draft, stop)
        self._look_ahead(draft)
        return draft

    def finish(self, draft: Draft, remarks: Remarks) -> Remarks:
        progress = self._progress
        calls, input_tokens, output_tokens = progress.spent
        error = progress.retry.error if progress.retry else None
        pending = progress.fold is not None and progress.fold.stop > self._covered
        return remarks._replace(
            summarised=self._covered,
            summary_work=SummaryWork(calls, input_tokens, output_tokens, error),
            summary_state=self._saved._replace(retry=progress.retry, pending=pending).dump(self._thread),
        )

    @property
    def _covered(self) -> int:
        return self._saved.summary.stop

    def _recovered(self, draft: Draft) -> bool:
        """Whether a summary that was behind has caught up, which is worth breaking the prefix for."""
        was, reached = self._saved.retry, self._progress.best.stop
        stop = draft.layout.cut
        if was is None or self._covered >= min(stop, reached):
            return False
        return reached >= stop or was.failures > 0

    def _is_worth_a_call(self, draft: Draft, stop: int) -> bool:
        """Recall can push a turn out on every call, so what it pushes out waits until there is enough."""
        if draft.cause not in (None, Cause.RECALL):
            return True
        characters = self._thread.characters(min(self._progress.best.stop, stop), stop)
        return characters / 4 > self._renderer.room(draft.layout) * _LAG

    def _show(self, draft: Draft, stop: int) -> Draft:
        """`draft` with the best summary, and quotations from what that does not reach yet."""
        shown = summary = self._progress.best
        if summary.stop < stop:
            shown = stand_in(summary, self._thread.entries[summary.stop : stop], stop, "", self._bounds)
            if self._is_worth_a_call(draft, stop):
                self._progress.fall_behind()
        draft = self._fitted(draft, shown)
        squeezed = self._tokens < self._bounds.tokens
        self._saved = self._saved._replace(
            summary=summary, text=draft.layout.summary, reach=shown.stop, squeezed=squeezed
        )
        return draft

    def _fitted(self, draft: Draft, summary: Summary) -> Draft:
        """`draft` with as much of `summary` as the budget has room for."""
        measure = self._bounds.measure
        tokens, text = self._tokens, summary.render()
        while True:
            if tokens < _SMALLEST and (not tokens or measure(text) > tokens + 2):
                text = ""
            elif measure(text) > tokens + 2:
                text = self._bounds._replace(tokens=tokens).fit(summary).render()
            fitted = self._renderer.draft(draft.layout._replace(summary=text), draft.cause)
            if not text or self._renderer.within_budget(fitted):
                return fitted
            tokens = min(tokens, measure(text)) * 0.9 - 2

    def _look_ahead(self, draft: Draft) -> None:
        """Start what a later view will need, to run alongside the model's call."""
        progress = self._progress
        stop = draft.layout.cut
        if self._covered >= stop:
            progress.caught_up()
        if self._saved.wandering:
            return
        if progress.retry is not None:
            progress.start(stop)
        elif progress.fold is None or progress.fold.stop <= self._covered:
            ahead = timing.next_cut(self._renderer, draft)
            if ahead > self._covered:
                progress.start(progress.even_stop(ahead))


def _framing(renderer: Renderer) -> float:
    return renderer.inputs.meter.entry(Entry("user"), current_turn=False).upper + 2


def _bounds(renderer: Renderer, folds: Folds) -> Bounds:
    """The summary's full size. Bills move the room a little on every call, so it follows the budget."""
    inputs = renderer.inputs
    room = inputs.limits.budget - inputs.head.block.tokens.upper
    size = min(room * _SMALL_SHARE, _BASE + room * _SHARE, _LARGEST)
    return Bounds(min(size - _framing(renderer), folds.largest), inputs.meter.measure)


def _tokens_beside_question(renderer: Renderer, bounds: Bounds) -> float:
    """The summary's size in this view: it gives way to a question that would fit without it."""
    thread, layout = renderer.inputs.thread, renderer.inputs.state.layout._replace(caps={})
    room = renderer.room(layout)
    latest_step = 0 if thread.last == thread.question else min(_STEP_TOKENS, room / 3)
    question = renderer.step(thread.question, layout).tokens.upper if thread.users else 0
    spare = room - _framing(renderer) - latest_step - (question if question <= room else room / 3)
    tokens = min(bounds.tokens, room / 2, spare)
    return tokens if tokens >= _SMALLEST else 0
