"""Each stored message's fate, in runs, at a cost that follows the view rather than the thread."""

from collections.abc import Sequence
from itertools import pairwise

from threadview.formats import Source
from threadview.thread.piece import Fate
from threadview.thread.thread import Thread
from threadview.view.layout import Draft
from threadview.view.report import Span

_SUMMARISED: tuple[Fate, str] = ("summarised", "folded into the summary")
_INSTRUCTIONS: tuple[Fate, str] = ("sent", "the system message has its text")
_MOVED: tuple[Fate, str] = (
    "repaired",
    "it cannot be sent in its place, so its text follows the instructions",
)
_GAVE_WAY: tuple[Fate, str] = ("left out", "later system messages took the room that there is for them")


def fates(thread: Thread, sources: Sequence[Source], draft: Draft, summarised: int) -> list[Span]:
    """`summarised` is how many messages, from the first, the summary in the view covers."""
    layout = draft.layout
    known: dict[int, tuple[Fate, str]] = dict.fromkeys(thread.systems, _INSTRUCTIONS)
    known |= dict.fromkeys(draft.moved.texts, _MOVED) | dict.fromkeys(draft.moved.dropped, _GAVE_WAY)
    for block in draft.blocks:
        if block.record:
            known |= {position: ("recorded", reason) for position, reason in block.record.reasons.items()}
        for piece in block.pieces:
            if piece.position is not None:
                asked = block.part == "question" and piece.fate == "sent"
                known[piece.position] = (piece.fate, "the current question" if asked else piece.reason)
    for question, quotes in layout.recalls.items():
        why = (
            "the current question"
            if question == thread.question
            else f"the question in message {sources[question].start}"
        )
        recalled: tuple[Fate, str] = ("recalled", f"it bears on {why}")
        for quote in quotes:
            fate, reason = known.get(quote.message, recalled)
            if fate in ("recalled", "masked", "recorded"):
                known[quote.message] = recalled
            elif "recalled" not in reason:
                known[quote.message] = (fate, f"{reason}; more of it was recalled for {why}")
    stored = len(thread.entries)
    for position in range(layout.cut, stored):
        if position not in known:
            known[position] = ("left out", _why_unusable(thread, position))
    limit = "`max_messages`, or the provider, allows" if layout.windowed else "the budget has room for"
    older: tuple[Fate, str] = ("left out", f"older than {limit}")
    # Between the messages that are known, a run starts after each of them and where the summary ends.
    starts: list[int] = []
    outcomes: list[tuple[Fate, str]] = []
    last = None
    for position in sorted({0, summarised, *known, *[position + 1 for position in known]} - {stored}):
        outcome = known.get(position) or (_SUMMARISED if position < summarised else older)
        if outcome != last:
            starts.append(position)
            outcomes.append(last := outcome)
    return [
        Span(start, stop, *outcome)
        for (start, stop), outcome in zip(pairwise([*starts, stored]), outcomes, strict=True)
    ]


def _why_unusable(thread: Thread, position: int) -> str:
    if thread.compactions and position < thread.compactions[-1]:
        return "the provider's own summary stands for it"
    if thread.entries[position].role != "tool":
        return "an empty message, which providers refuse"
    if position in thread.caller:
        return "its call was left out"
    return "a result with no call, which providers refuse"
