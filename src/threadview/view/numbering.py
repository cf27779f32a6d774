"""Restate a report, which is made in entries, in the messages of the caller's own list."""

from collections.abc import Sequence

from threadview.formats import Source
from threadview.view.report import Report, Span

_ABSENT = ("recorded", "summarised", "left out")
_MOST_TELLING_FIRST = ("excerpted", "masked", "recalled", "repaired", "sent", *_ABSENT)


def renumber(report: Report, sources: Sequence[Source]) -> None:
    """One message may be several entries, such as a turn of results, and several messages one entry."""
    report.stored = sources[-1].stop if sources else 0
    report.recalled = [quote._replace(message=sources[quote.message].start) for quote in report.recalled]
    spans: list[Span] = []
    for span in report.fates:
        first, stop = sources[span.start], sources[span.stop - 1].stop
        start = first.start
        if spans and spans[-1].stop > start:  # This run and the last one share a message.
            last = spans.pop()
            _add(spans, last.start, start, last)
            _add(spans, start, first.stop, _mixed(last, span))
            start = first.stop
        _add(spans, start, stop, span)
    report.fates = spans


def _add(spans: list[Span], start: int, stop: int, like: Span) -> None:
    if start >= stop:
        return
    if spans and spans[-1].reason == like.reason and spans[-1].fate == like.fate:
        start = spans.pop().start
    spans.append(Span(start, stop, like.fate, like.reason))


def _mixed(first: Span, second: Span) -> Span:
    """The fate of a message whose parts met different ones."""
    telling, other = sorted((second, first), key=lambda span: _MOST_TELLING_FIRST.index(span.fate))
    if telling.fate in ("sent", "repaired") and other.fate in _ABSENT:
        return other._replace(fate="excerpted", reason=f"part of it was {other.fate}: {other.reason}")
    if telling.fate == other.fate or telling.reason.startswith("part of it"):
        return telling
    return telling._replace(reason=f"part of it: {telling.reason}")
