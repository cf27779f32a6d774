"""Where a compaction falls, so that a summary can be started before it and the compaction made to match."""

from threadview.thread.thread import Thread
from threadview.view.layout import Draft, Layout
from threadview.view.render import Renderer

_WORTHWHILE = 0.15  # Of the room. A compaction that gains less is not worth the cache that it breaks.
_LITTLE = 0.2  # A larger `keep` says that recent turns matter more to the user than the summariser's calls.


def next_cut(renderer: Renderer, draft: Draft) -> int:
    """Where the next compaction will cut, if it is about one call away; otherwise 0."""
    inputs = renderer.inputs
    thread, sent, limits = inputs.thread, inputs.state.sent, inputs.limits
    if sent is None or not draft.follows:
        return 0
    keep = limits.keep or _LITTLE
    grown = sum(block.tokens.upper for block in draft.blocks[sent.blocks :])
    free = limits.budget - inputs.calibration.count(draft.tokens, extends=draft.extends)[1]
    kept = renderer.room(draft.layout) * keep
    added = len(thread.entries) - sent.stored
    # The part that stays will have grown by then, so less of it is here now.
    if limits.max_messages is not None and draft.messages + added > limits.max_messages:
        position = len(thread.entries) + added - round(limits.max_messages * keep)
    elif free < min(2 * grown, kept):
        position = _start_of_last(renderer, draft.layout, kept / 2 - free - grown / 2)
    else:
        return 0
    for step in thread.steps_from(position):
        if thread.entries[step].role == "user" or step in thread.results:
            return step
    return _settled(thread)


def fold_stop(renderer: Renderer, draft: Draft) -> int:
    """How far to summarise for a compaction.

    Where the latest exchange alone is a large part of the view, it is summarised too. It can then be
    dropped later without a call.
    """
    thread = renderer.inputs.thread
    stop = draft.layout.cut
    kept = sum(block.tokens.estimate for block in draft.blocks if block.part == "history")
    is_small = kept < renderer.room(draft.layout) * _WORTHWHILE
    if is_small or draft.layout.windowed or (renderer.inputs.limits.keep or 0) > _LITTLE:
        return stop
    return max(stop, _settled(thread))


def cut_at(renderer: Renderer, draft: Draft, stop: int, *, summary_is_final: bool = False) -> Draft:
    """The compaction `draft`, made to keep everything from `stop` on if that fits.

    If the summary in the view is the final one, it needs no room to grow.
    """
    thread, old, layout = renderer.inputs.thread, renderer.inputs.state.layout, draft.layout
    if not old.cut < stop < layout.cut:
        return draft
    caps = {step: cap for step, cap in old.caps.items() if step >= thread.opener(stop)} | dict(layout.caps)
    wider = renderer.draft(layout._replace(cut=stop, caps=caps), draft.cause)
    if summary_is_final:
        spare = renderer.inputs.limits.budget - wider.tokens.upper - renderer.room(layout) * _WORTHWHILE / 2
    else:
        spare = renderer.free(wider)
    return wider if spare >= 0 and renderer.fits(wider) else draft


def _start_of_last(renderer: Renderer, layout: Layout, tokens: float) -> int:
    """Where the latest steps begin that take at most `tokens` together."""
    thread = renderer.inputs.thread
    position = len(thread.entries)
    for step in reversed(thread.steps_from(layout.cut)):
        if (tokens := tokens - renderer.step(step, layout).tokens.upper) < 0:
            break
        position = step
    return position


def _settled(thread: Thread) -> int:
    """The end of what is settled: a question still awaits its answer, but a tool step is whole."""
    return len(thread.entries) if thread.last in thread.results else max(thread.last, 0)
