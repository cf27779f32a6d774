"""Add messages to a summary in the background. One such job is a *fold*, and each is paid for only once."""

import logging
import os
import threading
import time
from collections.abc import Collection, Sequence
from typing import NamedTuple

from cachetools import LRUCache

from threadview import background
from threadview.summary import preferences
from threadview.summary.answer import Answer, BadAnswer, read_answer
from threadview.summary.bounds import Bounds
from threadview.summary.check import with_answer, with_users_words
from threadview.summary.chunks import Chunk
from threadview.summary.prompt import prompt
from threadview.summary.retry import NO_FAILURE, SummaryRetry
from threadview.summary.sentences import one_line
from threadview.summary.summarizer import Summarizer
from threadview.summary.summary import Section, Summary
from threadview.thread import caches
from threadview.thread.entry import Entry
from threadview.thread.thread import Thread

logger = logging.getLogger("threadview")

_REMEMBERED = 2_048
_WINDOW_SHARE = 0.15  # The summary is in the prompt and in the answer, and both must leave room for messages.
_LONGEST_ANSWER = 400  # Tokens that any answer may take. Above a small budget, it may take a whole summary's.
_CONDENSED = 1.5  # The size of a section that replaces others.
_LONGEST_PAUSE = 32  # In messages.
_PATIENCE = 16  # Messages that a thread grows by before a call that has not answered is given up on.


class Spent(NamedTuple):
    """What was asked of the summariser. Add them up with `plus`."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def plus(self, other: "Spent") -> "Spent":
        return Spent(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
        )


class Fold:
    """A few calls to the summariser, one after the other. `summary` moves on with each answer."""

    def __init__(
        self,
        folds: "Folds",
        summary: Summary,
        work: list[Chunk],
        bounds: Bounds,
        past_retry: SummaryRetry,
        thread: Thread,
    ) -> None:
        self.summary, self.stop = summary, work[-1].stop
        self.thread, self._length = thread.name, len(thread.entries)
        self._folds, self._bounds, self._past_retry = folds, bounds, past_retry
        self._error = ""
        self._failed_stop = work[0].stop
        self._asked_at = time.monotonic()
        self._lock = threading.Lock()
        self._spent = Spent()
        self._has_called = threading.Event()
        self._process = os.getpid()
        self.future = background.start(
            lambda: self._run(work), folds.summarizer.model, folds.summarizer.seconds
        )
        if self.future.done() and isinstance(refusal := self.future.exception(), background.Stuck):
            self._error = f"was not called, because {refusal}"
            self._has_called.set()

    @property
    def orphaned(self) -> bool:
        """Whether it was still running when this process was forked, and so will never finish here."""
        return self._process != os.getpid() and not self.future.done()

    @property
    def overdue(self) -> bool:
        return not self.future.done() and time.monotonic() - self._asked_at > self._folds.summarizer.seconds

    @property
    def retry(self) -> SummaryRetry | None:
        """Why `summary` has not reached `stop`, and when to try again. `None` if it has."""
        failures = self._past_retry.failures + 1
        failed_stop = self._past_retry.failed_stop or self._failed_stop
        if not self.future.done():
            error = f"has not answered within {self._folds.summarizer.seconds:g} s"
            pause = _PATIENCE * min(failures, 4)
        elif error := self._error:
            pause = min(2**failures, _LONGEST_PAUSE)
        else:
            return None
        return SummaryRetry(f"The summarizer {error}.", min(failures, 99), self._length + pause, failed_stop)

    def collect(self) -> Spent:
        """What has been spent and not reported yet."""
        self._has_called.wait(0.05)  # So that the view that starts a call is the one that reports it.
        with self._lock:
            spent, self._spent = self._spent, Spent()
        return spent

    def _spend(self, more: Spent) -> None:
        with self._lock:
            self._spent = self._spent.plus(more)
        self._has_called.set()

    def _run(self, work: list[Chunk]) -> None:
        is_suspect = self._past_retry.suspect_stop and len(work) > 1
        if is_suspect and not self._advance(work[0]) and not self._get_past(work[0], work[1]):
            return
        for chunk in work:
            if chunk.stop > self.summary.stop and not self._advance(chunk):
                break
        self._has_called.set()

    def _get_past(self, failing: Chunk, following: Chunk) -> bool:
        """Go on beyond messages that the summariser always refuses. False if it refuses later ones too.

        They are passed over only if they fail both before and after a call that succeeds, so an outage loses
        nothing.
        """
        passed = stand_in(self.summary, failing.entries, failing.stop, failing.mark, self._bounds)
        if (beyond := self._try(passed, following)) is None:
            return False
        if not self._advance(failing):
            self._reached(beyond)
        return True

    def _advance(self, chunk: Chunk) -> bool:
        if (summary := self._try(self.summary, chunk)) is None:
            self._failed_stop = chunk.stop
            return False
        self._reached(summary)
        return True

    def _reached(self, summary: Summary) -> None:
        self.summary, self._error, self._past_retry = summary, "", NO_FAILURE

    def _try(self, summary: Summary, chunk: Chunk) -> Summary | None:
        try:
            return self._fold(summary, chunk)
        except Exception as error:
            reason = str(error) if isinstance(error, BadAnswer) else f"raised {error!r}"
            self._error = one_line(reason[:300])
            logger.warning("The summarizer %s. The last good summary stays in use.", self._error)
            return None

    def _fold(self, summary: Summary, chunk: Chunk) -> Summary:
        bounds = self._bounds
        # Condensing makes for a longer answer, which may be what keeps failing.
        may_condense = chunk.transcript and not self._past_retry.suspect_stop
        earlier = bounds.to_condense(summary) if may_condense else ()
        answer = self._ask(summary, earlier, chunk) if chunk.transcript else Answer([], [])
        listed = with_answer(summary, answer, chunk.entries, chunk.stop)
        listed = with_users_words(listed, chunk.entries, chunk.stop)
        kept = summary.sections[: len(summary.sections) - len(earlier)]
        said = {item.text for item in listed.preferences + listed.tasks}
        said.update(next((section.lines for section in reversed(kept) if section.lines), ()))
        lines = [line for line in dict.fromkeys(answer.lines) if line not in said]
        rounds = max((section.round for section in earlier), default=0) + 1
        return bounds.fit(listed._replace(sections=(*kept, Section(chunk.stop, chunk.mark, rounds, lines))))

    def _ask(self, summary: Summary, earlier: Sequence[Section], chunk: Chunk) -> Answer:
        summarizer, bounds = self._folds.summarizer, self._bounds
        tokens = bounds.section * (_CONDENSED if earlier else 1)
        text = prompt(summary, earlier, chunk.question, chunk.transcript, tokens)
        self._spend(Spent(calls=1, input_tokens=round(summarizer.meter.text(text).estimate)))
        self._asked_at = time.monotonic()
        answer = summarizer.ask(text)
        if time.monotonic() - self._asked_at <= summarizer.seconds:
            self._folds.stalled = False
        self._spend(Spent(output_tokens=round(summarizer.meter.text(str(answer or "")).estimate)))
        return read_answer(answer, max(bounds.tokens, _LONGEST_ANSWER), bounds.measure)


def stand_in(summary: Summary, entries: Sequence[Entry], stop: int, mark: str, bounds: Bounds) -> Summary:
    """`summary`, with what can be kept of `entries` without a summariser."""
    summary = bounds.fit(with_users_words(summary, entries, stop))
    section = Section(stop, mark, 0, bounds.quoted(summary, entries))
    return bounds.fit(summary._replace(sections=(*summary.sections, section)))


class Folds:
    """Recent folds, by the fingerprint of the messages that they reach.

    A retried call, a later view and a caller that keeps no state all find the same fold again. A thread in
    which one of those messages has changed has another fingerprint, so it does not.
    """

    def __init__(self, summarizer: Summarizer) -> None:
        self.summarizer = summarizer
        self.stalled = False
        """Whether the summariser has missed a deadline, and has not met one since."""
        self._lock = threading.Lock()
        self._cache = LRUCache[tuple[str | None, int], Fold](_REMEMBERED)
        caches.register(self)

    @property
    def largest(self) -> float:
        """The most tokens of summary that the summariser's window can work with."""
        return self.summarizer.window * _WINDOW_SHARE

    def latest(self, thread: Thread, after: int) -> Fold | None:
        """The fold that reaches furthest into `thread`, of those that end beyond `after`."""
        with self._lock:
            keys = (_key(thread, stop) for stop in range(len(thread.entries), after, -1))
            folds = (self._cache[key] for key in keys if key in self._cache)
            return next((fold for fold in folds if not fold.orphaned), None)

    def start(
        self,
        thread: Thread,
        summary: Summary,
        work: list[Chunk],
        bounds: Bounds,
        past_retry: SummaryRetry,
        last: Fold | None,
    ) -> Fold:
        """Fold `work` into `summary`. `last` is what `latest` had found."""
        key = _key(thread, work[-1].stop)
        with self._lock:
            if last is not None and last.retry and self._cache.get(_key(thread, last.stop)) is last:
                del self._cache[_key(thread, last.stop)]
            if key not in self._cache or self._cache[key].orphaned:
                self._cache[key] = Fold(self, summary, work, bounds, past_retry, thread)
            return self._cache[key]

    def forget(self, threads: Collection[str]) -> None:
        with self._lock:
            for key in [key for key, fold in list(self._cache.items()) if fold.thread in threads]:
                del self._cache[key]
        preferences.forget_sentences()

    def clear(self) -> None:
        with self._lock:
            self._cache.clear()
        preferences.forget_sentences()


def _key(thread: Thread, stop: int) -> tuple[str | None, int]:
    return thread.owner, thread.mark(stop)
