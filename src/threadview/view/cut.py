"""Keep the last layout for as long as it fits, and compact when it does not."""

from threadview.view.assemble import Assembler, Draft
from threadview.view.compaction import Compaction
from threadview.view.no_room import no_room
from threadview.view.state import Layout

KEEP = 0.2
"""The default for `keep`, chosen by the replay benchmark."""

_KEEP_AFRESH = 0.8
_PASSES = 10


def carry(assembler: Assembler) -> Draft:
    """The whole thread if it fits, else the last layout if that still fits, else a compaction."""
    thread, state, limits = assembler.thread, assembler.state, assembler.limits
    whole = Layout(thinking=state.layout.thinking)
    layout = state.layout if state.last.get("budget") == limits.budget else whole
    last = assembler.draft(layout) if layout.hides else None
    # A thread that was too long is still too long, unless something in front of it has changed.
    if not (last and last.follows) and _all_may_fit(assembler, whole):
        draft = assembler.draft(whole)
        if assembler.fits(draft):
            return draft
    if last is None:
        by_window = not assembler.within_window(len(thread.entries) - len(thread.systems))
        draft = compact(assembler, layout, by_window=by_window)
        return _steadied(assembler, draft) if _afresh(assembler, by_window) else draft
    if assembler.fits(last) and not (limits.oversize == "refuse" and thread.question in layout.caps):
        return last
    return compact(assembler, layout, by_window=assembler.within_budget(last))


def _afresh(assembler: Assembler, by_window: bool) -> bool:
    """A caller with no state may never pass one, so room left to grow into would only be wasted."""
    return assembler.state.sent is None and assembler.limits.keep_is_default and not by_window


def _steadied(assembler: Assembler, draft: Draft) -> Draft:
    """Round the cut up to a grid of characters, so that it stays put for a while with no state to hold it."""
    thread, layout = assembler.thread, draft.layout
    if not layout.cut or layout.caps or layout.mask:
        return draft
    grid = 1 << (thread.characters(layout.cut, len(thread.entries)) // 6).bit_length()
    line = -(-thread.characters(0, layout.cut) // grid) * grid
    turns = [step for step in thread.steps_from(layout.cut) if thread.opener(step) == step]
    cut = next((step for step in turns[:-2] if thread.characters(0, step) >= line), layout.cut)
    return assembler.draft(layout._replace(cut=cut))._replace(compacted=True)


def _all_may_fit(assembler: Assembler, whole: Layout) -> bool:
    """Count from the end, so that a long thread is given up on after a budget's worth."""
    if not assembler.within_window(len(assembler.thread.steps)):
        return False
    bare = whole._replace(thinking=len(assembler.thread.entries))
    # A count that is anchored on the last bill can be well under the raw one.
    left = assembler.limits.budget * (2.0 if assembler.state.sent else 1.0)
    for step in reversed(assembler.thread.steps):
        if (left := left - assembler.block(step, bare).tokens.estimate) < 0:
            return False
    return True


def compact(assembler: Assembler, old: Layout, *, by_window: bool = False, reserve: float = 0) -> Draft:
    """A layout that cuts and masks no less than `old`, and leaves `reserve` tokens free for recall."""
    room = assembler.room
    keep = _KEEP_AFRESH if _afresh(assembler, by_window) else assembler.limits.keep
    # Marks and connecting turns are not known until the layout is, so a tight fit can need another pass.
    for attempt in range(_PASSES):
        draft = assembler.draft(Compaction(assembler, old, room, by_window, keep).choose(reserve))
        draft = draft._replace(compacted=True)
        over = -assembler.free(draft)
        if over <= 0 or (not reserve and not assembler.summary_room and assembler.within_budget(draft)):
            return draft
        room -= over + 2**attempt
    if assembler.within_budget(draft):
        return draft
    unwidened = assembler.calibration._replace(bound=1, extra=0)
    if not unwidened.fits(draft.tokens, assembler.limits.budget, extends=False):
        raise no_room(assembler, draft.tokens)
    # Only a new bill can undo an inflated one, so refusing here would jam the thread for good.
    assembler.warnings.append("Earlier bills leave no room in the budget, so the smallest view was sent.")
    return draft
