"""Compaction: choose a layout that fits, with room to grow, so that the next one is far off."""

import math

from threadview.thread.thread import START
from threadview.view.assemble import Assembler, Draft
from threadview.view.no_room import no_room, refused
from threadview.view.shorten import SMALLEST_EXCERPT
from threadview.view.state import Layout

KEEP = 0.2
"""The default for `keep`, chosen by the replay benchmark."""

_KEEP_AFRESH = 0.8
_SMALLEST = SMALLEST_EXCERPT + 16  # An excerpt in its message.
_SMALLEST_STEP = 3 * _SMALLEST
_LARGE = 0.75  # A new step above this share of its room is excerpted...
_EXCERPT = 0.6  # ...to this share, as is a question that cannot fit.
_LATEST_EXCHANGE = 0.7  # The exchange before the question may exceed `keep`, up to this share.
_UNMASKED = 0.5  # Results stay whole in this share of what is kept, newest first.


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
    # An anchored count can be well under the raw one, so this only rules out what is far too large.
    left = 2.0 * assembler.limits.budget
    for step in reversed(assembler.thread.steps):
        if (left := left - assembler.block(step, bare).tokens.estimate) < 0:
            return False
    return True


def compact(assembler: Assembler, old: Layout, *, by_window: bool = False, reserve: float = 0) -> Draft:
    """A layout that cuts and masks no less than `old`, and leaves `reserve` tokens free for recall."""
    room = assembler.room
    keep = _KEEP_AFRESH if _afresh(assembler, by_window) else assembler.limits.keep
    # Marks and connecting turns are not known until the layout is, so a tight fit can need another pass.
    for _ in range(8):
        compaction = _Compaction(assembler, old, room, by_window, keep)
        draft = assembler.draft(compaction.choose(reserve))
        over = -assembler.free(draft)
        if over <= 0 or (not reserve and not assembler.summary_room and assembler.within_budget(draft)):
            return draft._replace(compacted=True)
        room -= over + 1
    if assembler.calibration._replace(bound=1, extra=0).fits(
        draft.tokens, assembler.limits.budget, extends=False
    ):
        # Only a new bill can undo an inflated one, so refusing here would jam the thread for good.
        assembler.warnings.append("Earlier bills leave no room in the budget, so the smallest view was sent.")
        return draft._replace(compacted=True)
    raise no_room(assembler, draft.tokens)


class _Compaction:
    def __init__(self, assembler: Assembler, old: Layout, room: float, by_window: bool, keep: float) -> None:
        self.assembler, self.thread, self.old, self.room = assembler, assembler.thread, old, room
        self.question = self.thread.question
        self.last = self.thread.step_before(len(self.thread.entries))
        self.caps = {step: cap for step, cap in old.caps.items() if step >= self.thread.opener(old.cut)}
        self.carried = len(self.caps)
        self.continues = assembler.state.sent is not None and old == assembler.state.layout
        recalls = {self.question: old.recalls[self.question]} if self.question in old.recalls else {}
        self.layout = old._replace(
            caps=self.caps, recalls=recalls, thinking=len(self.thread.entries), windowed=by_window
        )
        # The limit that was not reached is cut less deeply than the one that was.
        gentle = (1 + keep) / 2
        self.keep_tokens, self.keep_messages = (gentle, keep) if by_window else (keep, gentle)

    def choose(self, reserve: float) -> Layout:
        free = self._essentials()
        if not reserve and len(self.caps) > self.carried and self.continues:
            # If excerpting what has just arrived is enough, the prefix need not move at all.
            gentle = self.assembler.draft(self.old._replace(caps=dict(self.caps)))
            if self.assembler.free(gentle) >= 0 and self.assembler.within_window(gentle.messages):
                return gentle.layout
        if self.last != START:
            self._history(free, reserve)
        opener = self.thread.opener(self.layout.cut)
        kept = {
            step: cap
            for step, cap in self.caps.items()
            if step >= self.layout.cut or step == opener or step == self.assembler.opening_step()
        }
        return self.layout._replace(caps=kept, thinking=self.old.thinking)

    def _tokens(self, step: int) -> float:
        return self.assembler.block(step, self.layout).tokens.upper

    def _cap(self, step: int, tokens: float) -> float:
        self.caps[step] = max(int(tokens), 1)
        return self._tokens(step)

    def _essentials(self) -> float:
        """Fit the question, its recall and the latest step, and return the room that they leave."""
        assembler, question, last, room = self.assembler, self.question, self.last, self.room
        if (opening := assembler.opening_step()) not in (None, last):
            assert opening is not None
            self.layout = self.layout._replace(mask=max(self.layout.mask, opening + 1))
            room -= (
                self._cap(opening, room / 2) if self._tokens(opening) > room / 2 else self._tokens(opening)
            )
        step_needs = 0.0 if last == question else min(self._tokens(last), max(room / 8, _SMALLEST_STEP))
        if assembler.limits.oversize == "refuse":
            self.caps.pop(question, None)
        asked = self._tokens(question)
        if asked + step_needs > room:
            if assembler.limits.oversize != "refuse" and asked > _SMALLEST:
                asked = self._cap(
                    question,
                    max(
                        min(room * _EXCERPT, room - step_needs),
                        min(room - step_needs, 2 * _SMALLEST),
                        _SMALLEST,
                    ),
                )
            elif asked > room >= _SMALLEST:
                raise refused(assembler, assembler.block(question, self.layout).tokens)
        room -= asked
        if quotes := self.layout.recalls.get(question):
            recalled = assembler.recall_block(quotes).tokens.upper
            if recalled + step_needs <= room:
                room -= recalled
            else:
                self.layout = self.layout._replace(recalls={})
        if last != question:
            tokens = self._tokens(last)
            crowded = (
                room * (1 - _EXCERPT) < _SMALLEST_STEP
                or self.thread.step_before(last) <= self.thread.steps[0]
            )
            if tokens > room * (1 if crowded else _LARGE):
                tokens = self._cap(last, max(room * _EXCERPT, min(room, 2 * _SMALLEST_STEP)))
            room -= tokens
        return room

    def _history(self, free: float, reserve: float) -> None:
        """Walk back from the latest step, keeping what there is room for."""
        thread, question = self.thread, self.question
        limit = min(free * self.keep_tokens, free - reserve)
        most = max(limit, min(free * _LATEST_EXCHANGE, free - reserve))
        unmasked = limit * (1 if self.keep_tokens == 1 else _UNMASKED)
        opening = self.assembler.opening_step()
        paid = {question, self.last, opening}
        slots = self._slots(paid, reserve)
        latest = thread.step_before(question) if self.last == question else None
        used = 0.0
        cut = step = self.last
        while (step := thread.step_before(step)) >= self.old.cut:
            if step not in paid:
                if (
                    step in thread.results
                    and step >= self.layout.mask
                    and used + self._tokens(step) > unmasked
                ):
                    self.layout = self.layout._replace(mask=step + 1)
                # A past turn is entered from its end, and cannot be kept without its question.
                steps = [each for each in dict.fromkeys((step, thread.opener(step))) if each not in paid]
                capped = len(self.caps)
                tokens = self._squeeze(
                    steps, (most if step == latest else limit) - used, free, eager=step == latest
                )
                slots -= sum(len(self.assembler.block(each, self.layout).pieces) for each in steps)
                if tokens is None or slots < 0:
                    break
                if len(self.caps) > capped:
                    limit = min(limit + tokens, most)  # A paste must not shut out all that is older.
                used += tokens
                paid.update(steps)
            cut = step
        if thread.opener(cut) == thread.step_before(cut) or cut == thread.steps[0]:
            cut = cut if thread.entries[cut].role == "user" else max(thread.opener(cut), 0)
        cut = 0 if cut == thread.steps[0] else cut
        self.layout = self.layout._replace(
            cut=cut, mask=self.layout.mask if self.layout.mask > thread.opener(cut) else 0
        )

    def _slots(self, paid: set[int | None], reserve: float) -> float:
        """How many more messages the window has room for."""
        if (window := self.assembler.limits.max_messages) is None:
            return math.inf
        taken = sum(len(self.assembler.block(step, self.layout).pieces) for step in paid if step is not None)
        return min(round(window * self.keep_messages), window - bool(reserve or self.layout.recalls)) - taken

    def _squeeze(self, steps: list[int], room: float, free: float, *, eager: bool) -> float | None:
        """The tokens of `steps` within `room`, with excerpts of any that are huge; `None` if they must go."""
        sizes = {step: self._tokens(step) for step in steps}
        if sum(sizes.values()) <= room:
            return sum(sizes.values())
        large = [step for step in steps if sizes[step] > (room / 2 if eager else free / 2) and step != START]
        if not large:
            return None
        left = room - sum(size for step, size in sizes.items() if step not in large)
        share = min(max(left / 2, _SMALLEST), left / len(large))
        if share < _SMALLEST:
            return None
        tokens = sum(self._cap(step, share) if step in large else sizes[step] for step in steps)
        return tokens if tokens <= room else None
