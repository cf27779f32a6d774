"""The recent turns: keep few enough of them that the next compaction is far off."""

import math

from threadview.thread.thread import START
from threadview.view.inputs import Inputs
from threadview.view.layout import Draft, Layout
from threadview.view.no_room import refused
from threadview.view.render import Renderer
from threadview.view.shorten import SMALLEST_EXCERPT

KEEP = 0.2
"""The default for `keep`, chosen by the replay benchmark."""

_KEEP_STATELESS = 0.8
_SMALLEST = SMALLEST_EXCERPT + 16  # An excerpt in its message.
_SMALLEST_STEP = 3 * _SMALLEST
_LARGE = 0.75  # A new step above this share of its room is excerpted...
_EXCERPT = 0.6  # ...to this share, as is a question that cannot fit.
_LATEST_EXCHANGE = 0.7  # The exchange before the question may exceed `keep`, up to this share.
_UNMASKED = 0.5  # Results stay whole in this share of what is kept, newest first.


def is_stateless(inputs: Inputs, by_window: bool) -> bool:
    """Whether to fill the view: a caller with no state may never use the room that is left to grow into."""
    return inputs.state.sent is None and inputs.limits.keep is None and not by_window


def on_grid(renderer: Renderer, draft: Draft) -> Draft:
    """Round the cut up to a grid of characters, so that it stays put for a while with no state to hold it."""
    thread, layout = renderer.inputs.thread, draft.layout
    if not layout.cut or layout.caps or layout.mask:
        return draft
    grid = 1 << (thread.characters(layout.cut, len(thread.entries)) // 6).bit_length()
    line = -(-thread.characters(0, layout.cut) // grid) * grid
    turns = [step for step in thread.steps_from(layout.cut) if thread.opener(step) == step]
    cut = next((step for step in turns[:-2] if thread.characters(0, step) >= line), layout.cut)
    return renderer.draft(layout._replace(cut=cut), draft.cause)


class Compaction:
    """One attempt at a layout within `room`. `layout` and `caps` are filled in from the newest step back."""

    def __init__(self, renderer: Renderer, old: Layout, room: float, by_window: bool) -> None:
        inputs = renderer.inputs
        self.renderer, self.thread, self.old, self.room = renderer, inputs.thread, old, room
        self.limits = inputs.limits
        self.question, self.last = self.thread.question, self.thread.last
        self.caps = {step: cap for step, cap in old.caps.items() if step >= self.thread.opener(old.cut)}
        self.carried = len(self.caps)
        self.continues = inputs.state.sent is not None and inputs.state.layout == old._replace(
            summary="", summary_room=0
        )
        recalls = {self.question: old.recalls[self.question]} if self.question in old.recalls else {}
        # The prefix is about to change, so the thinking that is bound to it goes.
        self.layout = old._replace(
            caps=self.caps, recalls=recalls, thinking=len(self.thread.entries), windowed=by_window
        )
        # The limit that was not reached is cut less deeply than the one that was.
        keep = _KEEP_STATELESS if is_stateless(inputs, by_window) else inputs.limits.keep or KEEP
        gentle = (1 + keep) / 2
        self.keep_tokens, self.keep_messages = (gentle, keep) if by_window else (keep, gentle)

    def choose(self, reserve: float) -> Layout:
        free = self._essentials()
        if not reserve and len(self.caps) > self.carried and self.continues:
            # If excerpting what has just arrived is enough, the prefix need not move at all.
            gentle = self.renderer.draft(self.old._replace(caps=dict(self.caps)))
            if self.renderer.free(gentle) >= 0 and self.renderer.within_window(gentle.messages):
                return gentle.layout
        if self.last != START:
            self._history(free, reserve)
        opener = self.thread.opener(self.layout.cut)
        kept = {
            step: cap
            for step, cap in self.caps.items()
            if step >= self.layout.cut or step == opener or step == self.renderer.opening_step
        }
        return self.layout._replace(caps=kept)

    def _tokens(self, step: int) -> float:
        return self.renderer.step(step, self.layout).tokens.upper

    def _cap(self, step: int, tokens: float) -> float:
        self.caps[step] = max(int(tokens), 1)
        return self._tokens(step)

    def _essentials(self) -> float:
        """Fit the question, its recall and the latest step, and return the room that they leave."""
        renderer, question, last, room = self.renderer, self.question, self.last, self.room
        if (opening := renderer.opening_step) not in (None, last):
            assert opening is not None
            self.layout = self.layout._replace(mask=max(self.layout.mask, opening + 1))
            room -= (
                self._cap(opening, room / 2) if self._tokens(opening) > room / 2 else self._tokens(opening)
            )
        step_needs = 0.0 if last == question else min(self._tokens(last), max(room / 8, _SMALLEST_STEP))
        if self.limits.oversize == "refuse":
            self.caps.pop(question, None)
        asked = self._tokens(question)
        if asked + step_needs > room:
            if self.limits.oversize != "refuse" and asked > _SMALLEST:
                share = min(max(room * _EXCERPT, 2 * _SMALLEST), room - step_needs)
                asked = self._cap(question, max(share, _SMALLEST))
            elif asked > room >= _SMALLEST:
                raise refused(
                    renderer.inputs, renderer.room(self.old), renderer.step(question, self.layout).tokens
                )
        room -= asked
        if quotes := self.layout.recalls.get(question):
            recalled = renderer.recall(quotes).tokens.upper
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
        most = max(limit, min(max(free * _LATEST_EXCHANGE, _SMALLEST_STEP), free - reserve))
        unmasked = limit * (1 if self.keep_tokens == 1 else _UNMASKED)
        opening = self.renderer.opening_step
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
                slots -= sum(len(self.renderer.step(each, self.layout).pieces) for each in steps)
                if tokens is None or slots < 0:
                    break
                if len(self.caps) > capped:
                    limit = min(limit + tokens, most)  # A paste must not shut out all that is older.
                used += tokens
                paid.update(steps)
            cut = step
        if thread.opener(cut) == thread.step_before(cut):
            cut = thread.opener(cut)  # The turn is whole.
        cut = 0 if cut <= thread.steps[0] else cut
        self.layout = self.layout._replace(
            cut=cut, mask=self.layout.mask if self.layout.mask > thread.opener(cut) else 0
        )

    def _slots(self, paid: set[int | None], reserve: float) -> float:
        """How many more messages the window has room for."""
        if (window := self.limits.max_messages) is None:
            return math.inf
        taken = sum(len(self.renderer.step(step, self.layout).pieces) for step in paid if step is not None)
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
