"""Each stored message's fate, in runs, at a cost that follows the view rather than the thread."""

from collections.abc import Sequence

from threadview.thread.thread import Thread
from threadview.view.piece import Block
from threadview.view.report import Fate, Span
from threadview.view.state import Layout


def fates(thread: Thread, layout: Layout, blocks: Sequence[Block], summarised: int) -> list[Span]:
    """`summarised` is how many messages, from the first, the summary in the view covers."""
    known: dict[int, tuple[Fate, str]] = dict.fromkeys(
        thread.systems, ("sent", "system messages are always sent")
    )
    for block in blocks:
        for piece in block.pieces:
            if piece.position is not None:
                asked = block.part == "question" and piece.fate == "sent"
                known[piece.position] = (piece.fate, "the current question" if asked else piece.reason)
    for question, quotes in layout.recalls.items():
        why = "the current question" if question == thread.question else f"the question in message {question}"
        for quote in quotes:
            fate, reason = known.get(quote.message, ("recalled", ""))
            if fate in ("recalled", "masked"):
                known[quote.message] = ("recalled", f"it bears on {why}")
            elif "recalled" not in reason:
                known[quote.message] = (fate, f"{reason}; more of it was recalled for {why}")
    for position in range(layout.cut, len(thread.entries)):
        if position not in known:
            known[position] = ("left out", _why_unusable(thread, position))
    limit = "`max_messages` allows" if layout.windowed else "the budget has room for"
    spans: list[Span] = []

    def add(stop: int, fate: Fate, reason: str) -> None:
        start = spans[-1].stop if spans else 0
        if spans and spans[-1][2:] == (fate, reason):
            spans[-1] = Span(spans[-1].start, max(start, stop), fate, reason)
        elif stop > start:
            spans.append(Span(start, stop, fate, reason))

    done = 0
    for position in sorted(known):
        if position > done:
            add(min(position, summarised), "summarised", "folded into the summary")
            add(position, "left out", f"older than {limit}")
        add(done := position + 1, *known[position])
    return spans


def _why_unusable(thread: Thread, position: int) -> str:
    if thread.entries[position].role != "tool":
        return "an empty message, which providers refuse"
    if position in thread.caller:
        return "its call was left out"
    return "a result with no call, which providers refuse"
