"""Where a compaction falls, so that a summary can be started before it and the compaction made to match."""

from threadview.thread.thread import Thread
from threadview.view.assemble import Assembler, Draft
from threadview.view.cut import KEEP
from threadview.view.state import Layout

_WORTHWHILE = 0.15  # Of the room. A compaction that gains less is not worth the cache that it breaks.


def left_view(thread: Thread, layout: Layout) -> int:
    """The position before which messages are left out or masked."""
    if layout.mask <= layout.cut:
        return layout.cut
    return next(iter(thread.steps_from(layout.mask)), len(thread.entries))  # Results follow their step.


def early_stop(assembler: Assembler, draft: Draft) -> int:
    """Where the next compaction will cut, if it is about one call away; otherwise 0."""
    thread, state, limits = assembler.thread, assembler.state, assembler.limits
    if state.sent is None or not draft.follows:
        return 0
    grown = sum(block.tokens.upper for block in draft.blocks[state.sent.blocks :])
    free = limits.budget - assembler.calibration.count(draft.tokens, extends=draft.extends)[1]
    kept = assembler.room * limits.keep
    added = len(thread.entries) - state.sent.stored
    # The part that stays will have grown by then, so less of it is here now.
    if limits.max_messages is not None and draft.messages + added > limits.max_messages:
        position = len(thread.entries) + added - round(limits.max_messages * limits.keep)
    elif free < min(2 * grown, kept):
        position, left = len(thread.entries), kept / 2 - free - grown / 2
        for step in reversed(thread.steps_from(draft.layout.cut)):
            if (left := left - assembler.block(step, draft.layout).tokens.upper) < 0:
                break
            position = step
    else:
        return 0
    starts = (
        step
        for step in thread.steps_from(position)
        if thread.entries[step].role == "user" or step in thread.results
    )
    return next(starts, _complete(thread))


def fold_stop(assembler: Assembler, draft: Draft) -> int:
    """How far to summarise for a compaction.

    Where the latest exchange alone is a large part of the view, it is summarised too. It can then be
    dropped later without a call.
    """
    thread, stop = assembler.thread, left_view(assembler.thread, draft.layout)
    tail = sum(block.tokens.estimate for block in draft.blocks if block.part == "history")
    if assembler.limits.keep > KEEP or draft.layout.windowed or tail < assembler.room * _WORTHWHILE:
        return stop
    return max(stop, _complete(thread))


def _complete(thread: Thread) -> int:
    """The end of what is settled: a question still awaits its answer, but a tool step is whole."""
    last = thread.last
    return len(thread.entries) if last in thread.results else max(last, 0)


def relaxed(assembler: Assembler, draft: Draft, stop: int, *, covered: bool = False) -> Draft:
    """The compaction `draft`, made to stop at `stop` if that fits: what lies beyond would cost a call.

    If the summary in the view has `covered` that much already, it needs no room to grow.
    """
    layout, old = draft.layout, assembler.state.layout
    if not left_view(assembler.thread, old) < stop < left_view(assembler.thread, layout):
        return draft
    cut = min(layout.cut, stop)
    caps = {step: cap for step, cap in old.caps.items() if step >= assembler.thread.opener(cut)}
    wider = assembler.draft(
        layout._replace(cut=cut, mask=stop if cut < stop else 0, caps=caps | dict(layout.caps))
    )
    spare = assembler.limits.budget - wider.tokens.upper - assembler.room * _WORTHWHILE / 2
    roomy = (spare if covered else assembler.free(wider)) >= 0
    return wider._replace(compacted=True) if roomy and assembler.fits(wider) else draft


def without_masked(assembler: Assembler, layout: Layout, covered: int) -> Layout:
    """In a tool loop, masked steps that the summary covers would only bring the next compaction nearer."""
    stop = left_view(assembler.thread, layout)
    if assembler.limits.keep > KEEP or not assembler.thread.question < stop <= covered:
        return layout
    staying = (assembler.thread.question, assembler.opening_step())
    caps = {step: cap for step, cap in layout.caps.items() if step >= stop or step in staying}
    return layout._replace(cut=stop, caps=caps)
