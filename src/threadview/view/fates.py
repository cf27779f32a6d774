"""Each stored message's fate, in runs, at a cost that follows the view rather than the thread."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from threadview.formats import Source
from threadview.thread.piece import IT_FITS, Fate
from threadview.thread.thread import Thread
from threadview.view.layout import Draft, Layout
from threadview.view.report import Span

_Outcome = tuple[Fate, str]

_SENT: _Outcome = ("sent", IT_FITS)
_SUMMARISED: _Outcome = ("summarised", "folded into the summary")
_INSTRUCTIONS: _Outcome = ("sent", "the system message has its text")
_MOVED: _Outcome = ("repaired", "it cannot be sent in its place, so its text follows the instructions")
_GAVE_WAY: _Outcome = ("left out", "later system messages took the room that there is for them")


class _PlainRuns:
    """The positions of the messages that are simply sent, as runs."""

    def __init__(self, draft: Draft) -> None:
        pieces, stretches = draft.tally.pieces, draft.tally.plain_stretches()
        firsts = [(pieces[start].position or 0, stop - start) for start, stop in stretches]
        self.stops = {first: first + length for first, length in sorted(firsts)}
        """Where the run from each start stops."""
        self._starts = list(self.stops)

    def __contains__(self, position: int) -> bool:
        after = bisect_right(self._starts, position)
        return after > 0 and position < self.stops[self._starts[after - 1]]

    def gaps(self, start: int, stop: int) -> Iterator[int]:
        """The positions from `start` up to `stop` that are in no run."""
        for first, end in self.stops.items():
            yield from range(start, first)
            start = max(start, end)
        yield from range(start, stop)


def fates(thread: Thread, sources: Sequence[Source], draft: Draft, summarised: int) -> list[Span]:
    """`summarised` is how many messages, from the first, the summary in the view covers."""
    layout, stored, plain = draft.layout, len(thread.entries), _PlainRuns(draft)
    known = _unusual(thread, draft, plain)
    _add_recalled(known, plain, thread, sources, layout)
    for position in plain.gaps(layout.cut, stored):
        if position not in known:
            known[position] = ("left out", _why_unusable(thread, position))
    limit = "`max_messages`, or the provider, allows" if layout.windowed else "the budget has room for"
    older: _Outcome = ("left out", f"older than {limit}")

    # The outcome can change only round a message that is known, round a run, and where the summary ends.
    edges = {0, summarised, *known, *[at + 1 for at in known], *plain.stops, *plain.stops.values()}
    outcomes: dict[int, _Outcome] = {}
    plain_stop = 0
    for position in sorted(edges - {stored}):
        plain_stop = plain.stops.get(position, plain_stop)
        if position in known:
            outcomes[position] = known[position]
        elif position < plain_stop:
            outcomes[position] = _SENT
        else:
            outcomes[position] = _SUMMARISED if position < summarised else older
    return _spans(outcomes, stored)


def _spans(outcomes: dict[int, _Outcome], stored: int) -> list[Span]:
    """Each of `outcomes` holds from its position up to the next. Neighbours that are alike make one span."""
    spans: list[Span] = []
    start, last = 0, None
    for position, outcome in outcomes.items():
        if outcome != last:
            if last:
                spans.append(Span(start, position, *last))
            start, last = position, outcome
    return [*spans, Span(start, stored, *last)] if last else []


def _unusual(thread: Thread, draft: Draft, plain: _PlainRuns) -> dict[int, _Outcome]:
    """What became of the system messages, and of those that the view holds other than plainly."""
    known = dict.fromkeys(thread.systems, _INSTRUCTIONS)
    known |= dict.fromkeys(draft.moved.texts, _MOVED) | dict.fromkeys(draft.moved.dropped, _GAVE_WAY)
    for block in draft.tally.unusual_blocks:
        if block.record:
            reasons = block.record.reasons.items()
            known |= {at: ("recorded", reason) for at, reason in reasons if at not in plain}
        for piece in block.pieces:
            if piece.position is not None:
                asked = block.part == "question" and piece.fate == "sent"
                known[piece.position] = (piece.fate, "the current question" if asked else piece.reason)
    return known


def _add_recalled(
    known: dict[int, _Outcome], plain: _PlainRuns, thread: Thread, sources: Sequence[Source], layout: Layout
) -> None:
    for question, quotes in layout.recalls.items():
        why = (
            "the current question"
            if question == thread.question
            else f"the question in message {sources[question].start}"
        )
        recalled: _Outcome = ("recalled", f"it bears on {why}")
        for position, _, _ in quotes:
            fate, reason = known.get(position) or (_SENT if position in plain else recalled)
            if fate in ("recalled", "masked", "recorded"):
                known[position] = recalled
            elif "recalled" not in reason:
                known[position] = (fate, f"{reason}; more of it was recalled for {why}")


def _why_unusable(thread: Thread, position: int) -> str:
    if thread.compactions and position < thread.compactions[-1]:
        return "the provider's own summary stands for it"
    if thread.entries[position].role != "tool":
        return "an empty message, which providers refuse"
    if position in thread.caller:
        return "its call was left out"
    return "a result with no call, which providers refuse"
