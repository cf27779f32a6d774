"""Keep the summary in step with what has left the view. Whatever the summariser does, the view is made."""

import time
from contextlib import suppress
from typing import Any

from threadview.background import Steps, wait
from threadview.errors import ContextTooLarge
from threadview.summary.bounds import Bounds
from threadview.summary.chunks import Chunker
from threadview.summary.folding import Fold, Folds, Setback, stand_in
from threadview.summary.saved import Saved
from threadview.summary.summary import Summary
from threadview.thread.entry import Entry
from threadview.view.assemble import Assembler, Draft
from threadview.view.cut import carry, compact
from threadview.view.foresight import early_stop, fold_stop, left_view, relaxed, without_masked
from threadview.view.report import SummaryWork

KEEP_WITH_SUMMARY = 0.1
"""The default for `keep`: the summary takes room too, and each compaction costs a call."""

_SHARE, _BASE, _SMALL_SHARE = 0.14, 200, 0.45  # The summary's size: a share of the room, larger when small.
_SMALLEST, _LARGEST = 48, 3_000
_STEP_TOKENS = 160  # What the latest tool step needs, at the least.
_LAG = 0.5  # Of the room: what recall may push out of the view before that is worth a call.
_BEHIND = "The summarizer is still working through earlier messages."


class Summarising:
    """The summary's part in one view: `carry` before recall, then `settle`."""

    def __init__(self, assembler: Assembler, folds: Folds) -> None:
        self._assembler, self._thread, self._folds = assembler, assembler.thread, folds
        self._saved = saved = Saved.load(assembler.state.summary, self._thread)
        self._fold = folds.latest(self._thread, saved.summary.stop)
        self._setback = saved.setback
        # Where each call is served by another process, work left to run would be paid for twice.
        self._wandering = saved.wandering or (
            saved.pending and self._fold is None and bool(assembler.state.sent)
        )
        self._started = self._compacted = False
        self._spent = [0, 0, 0]
        self._framing = assembler.meter.entry(Entry("user"), current_turn=False).upper + 2
        # Bills move the room a little on every call, so the size follows the budget instead.
        room = assembler.limits.budget - assembler.head.block.tokens.upper
        size = min(room * _SMALL_SHARE, _BASE + room * _SHARE, _LARGEST)
        self._bounds = Bounds(min(size - self._framing, folds.largest), assembler.meter.measure)
        self._chunker = Chunker(self._thread, folds.summarizer, assembler.meter, self._bounds)
        self._tokens = self._room_now()
        self._stale = saved.text is None or (saved.squeezed and self._tokens >= self._bounds.tokens)

    def carry(self) -> Draft:
        assembler = self._assembler
        assembler.summary = self._saved.text or ""
        assembler.summary_room = self._tokens and self._tokens + self._framing
        if assembler.meter.measure(assembler.summary) > self._tokens and not (
            assembler.state.layout.hides and assembler.fits(assembler.draft(assembler.state.layout))
        ):
            assembler.summary, self._stale = "", True
        try:
            draft = carry(assembler)
        except ContextTooLarge:
            assembler.summary, assembler.summary_room, self._tokens, self._stale = "", 0, 0, True
            draft = carry(assembler)
        self._compacted = draft.compacted
        if not draft.compacted:
            return draft
        fold = self._fold
        if fold and not self._failed(fold):
            return relaxed(assembler, draft, fold.stop)
        draft = relaxed(assembler, draft, self._covered, covered=not self._stale)
        stop = left_view(self._thread, draft.layout)
        if fold is None and self._setback is None and self._covered < stop:
            return relaxed(assembler, draft, self._chunker.without_scrap(self._best, stop))
        return draft

    def settle(self, draft: Draft) -> Steps[Draft]:
        assembler = self._assembler
        if self._bounds.tokens < _SMALLEST:
            if draft.layout.hides:
                self._setback = Setback("The budget leaves no room for a summary. Raise `budget`.")
            self._saved = self._saved._replace(text=assembler.summary)
            return draft
        self._look()
        if draft.layout.hides and (draft.compacted or self._stale or self._recovered(draft)):
            if not draft.compacted and assembler.free(draft) < 0:
                with suppress(ContextTooLarge):
                    draft, self._compacted = compact(assembler, draft.layout), True
            stop = left_view(self._thread, draft.layout)
            if self._compacted or self._saved.text is None or self._lags(stop):
                yield from self._catch_up(stop, fold_stop(assembler, draft))
            draft = self._show(draft, stop)
            if draft.compacted and assembler.summary:
                lean = assembler.draft(without_masked(assembler, draft.layout, self._covered))
                draft = lean._replace(compacted=True) if assembler.fits(lean) else draft
        self._look_ahead(draft)
        return draft

    def outcome(self) -> tuple[int, SummaryWork, list[Any]]:
        """How many messages the summary covers, what it cost, and its part of the state."""
        calls, input_tokens, output_tokens = self._spent
        work = SummaryWork(calls, input_tokens, output_tokens, self._setback.error if self._setback else None)
        pending = self._fold is not None and self._fold.stop > self._covered
        saved = self._saved._replace(setback=self._setback, pending=pending, wandering=self._wandering)
        return self._covered, work, saved.dump(self._thread)

    @property
    def _covered(self) -> int:
        return self._saved.summary.stop

    @property
    def _best(self) -> Summary:
        fold = self._fold
        return fold.summary if fold and fold.summary.stop > self._covered else self._saved.summary

    def _room_now(self) -> float:
        """The summary gives way to a question that would fit without it."""
        assembler, thread = self._assembler, self._thread
        room, layout = assembler.room, assembler.state.layout._replace(caps={})
        last = thread.last
        spare = room - self._framing - (0 if last == thread.question else min(_STEP_TOKENS, room / 3))
        asked = assembler.block(thread.question, layout).tokens.upper if thread.users else 0
        tokens = min(self._bounds.tokens, room / 2, spare - (asked if asked <= room else room / 3))
        return tokens if tokens >= _SMALLEST else 0

    def _failed(self, fold: Fold) -> bool:
        return fold.future.done() and fold.setback is not None

    def _look(self, *, waited: bool = False) -> None:
        if (fold := self._fold) is None:
            return
        if fold.future.done() or fold.overdue or waited:
            self._setback = fold.setback or (Setback(_BEHIND) if self._setback else None)
        self._collect(fold)

    def _collect(self, fold: Fold) -> None:
        self._spent = [total + more for total, more in zip(self._spent, fold.collect(), strict=True)]

    def _recovered(self, draft: Draft) -> bool:
        """Whether a summary that was behind has caught up, which is worth breaking the prefix for."""
        was, stop = self._saved.setback, left_view(self._thread, draft.layout)
        if was is None or self._covered >= min(stop, self._best.stop):
            return False
        return self._best.stop >= stop or was.failures > 0

    def _lags(self, stop: int) -> bool:
        """Recall can push a turn out on every call. A call for each would cost more than it is worth."""
        characters = self._thread.characters(min(self._best.stop, stop), stop)
        return characters / 4 > self._assembler.room * _LAG

    def _start(self, stop: int, ahead: int = 0) -> bool:
        fold, past = self._fold, self._setback or Setback("")
        due = len(self._thread.entries) >= past.retry
        if fold is not None and not fold.future.done():
            # Only a call that is known to have missed its deadline is given up on.
            due = due and past == fold.setback
        if self._started or not due or self._best.stop >= stop:
            return False
        summary = self._best
        work = self._chunker.chunks(summary, max(stop, ahead), past.suspect)
        work = work[: 1 + sum(chunk.stop < stop for chunk in work)]
        self._fold = self._folds.start(self._thread, summary, work, self._bounds, past, fold)
        self._started = True
        self._collect(self._fold)
        return True

    def _catch_up(self, stop: int, ahead: int) -> Steps[None]:
        """Wait for a summary that reaches `stop`. If that takes a call, the call goes on to `ahead`."""
        folds = self._folds
        deadline = time.monotonic() + folds.summarizer.seconds
        while self._best.stop < stop:
            if not self._start(stop, ahead) and (self._fold is None or self._fold.future.done()):
                return
            assert self._fold is not None
            if not folds.stalled and not self._fold.overdue:
                try:
                    yield from wait(self._fold.future, max(deadline - time.monotonic(), 0))
                except TimeoutError:
                    folds.stalled = True
            self._look(waited=True)
            if not self._fold.future.done():
                return

    def _show(self, draft: Draft, stop: int) -> Draft:
        assembler, bounds = self._assembler, self._bounds
        shown = summary = self._best
        if summary.stop < stop:
            shown = stand_in(summary, self._thread.entries[summary.stop : stop], stop, "", bounds)
            if self._setback is None and (self._compacted or self._lags(stop)):
                self._setback = Setback(_BEHIND)
        tokens, text = self._tokens, shown.render()
        while True:
            if not tokens or assembler.meter.measure(text) > tokens + 2:
                text = bounds._replace(tokens=tokens).fit(shown).render() if tokens >= _SMALLEST else ""
            assembler.summary = text
            redrawn = assembler.draft(draft.layout)._replace(compacted=draft.compacted)
            if not text or assembler.within_budget(redrawn):
                break
            tokens = min(tokens, assembler.meter.measure(text)) * 0.9 - 2
        self._saved = self._saved._replace(
            summary=summary, text=text, reach=shown.stop, squeezed=self._tokens < bounds.tokens
        )
        return redrawn

    def _look_ahead(self, draft: Draft) -> None:
        """Start what a later view will need, to run alongside the model's call."""
        stop = left_view(self._thread, draft.layout)
        if self._setback is not None and self._covered >= stop and self._setback.error == _BEHIND:
            self._setback = None
        if self._wandering:
            return
        if self._setback is not None:
            self._start(stop)
        elif self._fold is None or self._fold.stop <= self._covered:
            ahead = early_stop(self._assembler, draft)
            if ahead > self._covered:
                self._start(self._chunker.without_scrap(self._best, ahead))
