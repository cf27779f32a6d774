"""The summariser's work for one thread, as one view sees it: what to start, wait for and report."""

import time

from threadview.background import Steps, Stuck, wait
from threadview.summary.bounds import Bounds
from threadview.summary.chunks import Chunker
from threadview.summary.folding import Fold, Folds, Spent
from threadview.summary.retry import NO_FAILURE, SummaryRetry
from threadview.summary.saved import SavedSummary
from threadview.summary.summary import Summary
from threadview.thread.thread import Thread
from threadview.tokens.meter import Meter

_BEHIND = SummaryRetry("The summarizer is still working through earlier messages.")


class Progress:
    """A view starts at most one fold. It may also find one that an earlier view left running."""

    def __init__(
        self, folds: Folds, thread: Thread, saved: SavedSummary, meter: Meter, bounds: Bounds
    ) -> None:
        self._folds, self._thread, self._bounds = folds, thread, bounds
        self._chunker = Chunker(thread, folds.summarizer, meter, bounds)
        self._saved = saved.summary
        self._started = False
        self.fold: Fold | None = folds.latest(thread, saved.summary.stop)
        self.retry = saved.retry
        """Why the summary is behind the thread, if it is."""
        self.spent = Spent()
        """What this view has to report."""

    @property
    def best(self) -> Summary:
        """The summary that reaches furthest."""
        fold = self.fold
        return fold.summary if fold and fold.summary.stop > self._saved.stop else self._saved

    @property
    def promised_stop(self) -> int | None:
        """How far the fold will reach, unless there is none or it has failed."""
        fold = self.fold
        return None if fold is None or (fold.future.done() and fold.retry is not None) else fold.stop

    def even_stop(self, stop: int) -> int:
        """`stop`, or a little earlier if the last few messages would take a call of their own."""
        return self._chunker.without_short_last_chunk(self.best, stop)

    def check(self, *, waited: bool = False) -> None:
        """Take note of how the fold is doing."""
        if (fold := self.fold) is None:
            return
        if fold.future.done() or fold.overdue or waited:
            self.retry = fold.retry or (_BEHIND if self.retry else None)
        self._collect(fold)

    def fall_behind(self) -> None:
        self.retry = self.retry or _BEHIND

    def caught_up(self) -> None:
        if self.retry is not None and self.retry.error == _BEHIND.error:
            self.retry = None

    def start(self, stop: int, ahead: int = 0) -> bool:
        """Start a fold that reaches `stop`, if one is due. Its last call may read on to `ahead`."""
        fold, past = self.fold, self.retry or NO_FAILURE
        due = len(self._thread.entries) >= past.due_at
        if fold is not None and not fold.future.done():
            # Only a call that is known to have missed its deadline is given up on.
            due = due and past == fold.retry
        summary = self.best
        if self._started or not due or summary.stop >= stop:
            return False
        work = self._chunker.chunks(summary, max(stop, ahead), past.suspect_stop)
        work = work[: 1 + sum(chunk.stop < stop for chunk in work)]
        self.fold = self._folds.start(self._thread, summary, work, self._bounds, past, fold)
        self._started = True
        self._collect(self.fold)
        return True

    def catch_up(self, stop: int, ahead: int) -> Steps[None]:
        """Wait, up to the summariser's deadline, for a summary that reaches `stop`."""
        folds = self._folds
        deadline = time.monotonic() + folds.summarizer.seconds
        while self.best.stop < stop:
            started = self.start(stop, ahead)
            if (fold := self.fold) is None or (not started and fold.future.done()):
                return
            if not folds.stalled and not fold.overdue:
                try:
                    yield from wait(fold.future, max(deadline - time.monotonic(), 0))
                except TimeoutError:
                    folds.stalled = True
                except Stuck:
                    pass  # The fold reports it as its failure.
            self.check(waited=True)
            if not fold.future.done():
                return

    def _collect(self, fold: Fold) -> None:
        self.spent = self.spent.plus(fold.collect())
