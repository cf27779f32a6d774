"""The recent turns: keep few enough of them that the next compaction is far off."""

import math

from threadview.thread.entry import Quote
from threadview.thread.thread import START, Thread
from threadview.view.inputs import Inputs
from threadview.view.layout import Layout
from threadview.view.no_room import refused
from threadview.view.render import Renderer
from threadview.view.shorten import SMALLEST_EXCERPT

KEEP = 0.2
"""The default for `keep`, chosen by the replay benchmark."""

_KEEP_BESIDE_WORK = 0.1
"""A record of tool calls says more in its room than the same room of whole steps does."""
_KEEP_STATELESS = 0.8
_GRID_LINES = 6  # The most that fall within what is kept.
_SMALLEST = SMALLEST_EXCERPT + 16  # An excerpt in its message.
_SMALLEST_STEP = 3 * _SMALLEST
_LARGE = 0.75  # A new step above this share of its room is excerpted...
_EXCERPT = 0.6  # ...to this share, as is a question that cannot fit.
_LATEST_EXCHANGE = 0.7  # The exchange before the question may exceed `keep`, up to this share.
_LONG_ARGUMENTS = 100  # Tokens. A call with more has written something, and not only asked.


def is_stateless(inputs: Inputs, by_window: bool) -> bool:
    """Whether to fill the view: a caller with no state may never use the room that is left to grow into."""
    asked_for = inputs.limits.keep is not None or inputs.compact
    return inputs.state.sent is None and not asked_for and not by_window


def on_grid(thread: Thread, layout: Layout) -> Layout:
    """Round the cut up to a grid of characters, so that it stays put for a while with no state to hold it.

    The record is written as of the next line of the grid, so that it stays put too.
    """
    if not layout.cut or layout.masked:
        return layout
    steps = thread.steps_from(layout.cut)
    starts = steps if thread.is_agent else [step for step in steps if thread.opener(step) == step]
    grid = 1 << (thread.characters(layout.cut, len(thread.entries)) // _GRID_LINES).bit_length()
    line = -(-thread.characters(0, layout.cut) // grid) * grid
    cut = next((step for step in starts[:-2] if thread.characters(0, step) >= line), None)
    if cut is None:
        return layout
    stop = next((step for step in steps if thread.characters(cut, step) >= grid), cut)
    return layout._replace(cut=cut, record=layout.record and layout.record._replace(stop=stop))


def least_for_essentials(renderer: Renderer, room: float) -> float:
    """The tokens that the question and the latest step need before anything else is considered."""
    thread, whole = renderer.inputs.thread, Layout(thinking=len(renderer.inputs.thread.entries))
    question = renderer.step(thread.question, whole).tokens.upper
    return (question if question < room else room * _EXCERPT) + _least_for_step(renderer, whole, room)


def latest_exchange(renderer: Renderer, room: float) -> float:
    """The tokens to leave for the exchange before a new question, so that a follow-up makes sense."""
    thread, whole = renderer.inputs.thread, Layout(thinking=len(renderer.inputs.thread.entries))
    if thread.last != thread.question or (reply := thread.step_before(thread.question)) == START:
        return 0
    tokens = sum(renderer.step(step, whole).tokens.upper for step in {reply, thread.opener(reply)})
    # Results that a reminder follows are still new to the model.
    return min(tokens / _LATEST_EXCHANGE, room * (_EXCERPT if reply in thread.results else 1 / 3))


def without_spent(inputs: Inputs, layout: Layout) -> Layout:
    """`layout` without what goes first, which leaves the cut and the record where they are.

    That is the passages recalled for earlier questions, and the results that the application lets go, but for
    the latest step's.
    """
    thread, dropped = inputs.thread, inputs.limits.tool_results.dropped
    masked = [
        position
        for step in (thread.steps_from(layout.cut)[:-1] if dropped else ())
        for number, position in thread.results.get(step, {}).items()
        if thread.entries[step].calls[number].name in dropped
    ]
    return layout._replace(masked=layout.masked.union(masked), recalls=_current_recall(thread, layout))


def _current_recall(thread: Thread, layout: Layout) -> dict[int, tuple[Quote, ...]]:
    return {question: quotes for question, quotes in layout.recalls.items() if question == thread.question}


def _least_for_step(renderer: Renderer, layout: Layout, room: float) -> float:
    thread = renderer.inputs.thread
    if thread.last == thread.question:
        return 0
    return min(renderer.step(thread.last, layout).tokens.upper, max(room / 8, _SMALLEST_STEP))


class Compaction:
    """One attempt at a layout. Call `fit_essentials`, then `fit_history`; each adds to `layout`."""

    def __init__(self, renderer: Renderer, old: Layout, by_window: bool) -> None:
        inputs = renderer.inputs
        self._renderer, self._thread, self._limits, self._old = renderer, inputs.thread, inputs.limits, old
        self._caps = {step: cap for step, cap in old.caps.items() if step >= self._thread.opener(old.cut)}
        # The prefix is about to change, so the thinking that is bound to it goes.
        self.layout = old._replace(
            caps=self._caps,
            recalls=_current_recall(self._thread, old),
            thinking=len(self._thread.entries),
            windowed=by_window,
            record=None,
        )
        # The limit that was not reached is cut less deeply than the one that was.
        default = _KEEP_BESIDE_WORK if inputs.limits.has_record and self._thread.is_agent else KEEP
        keep = _KEEP_STATELESS if is_stateless(inputs, by_window) else inputs.limits.keep or default
        gentle = (1 + keep) / 2
        self._keep_tokens, self._keep_messages = (gentle, keep) if by_window else (keep, gentle)

    def fit_essentials(self, room: float) -> float:
        """Fit the question, its recall and the latest step, and return the room that they leave."""
        room -= self._fit_opening_step(room)
        step_needs = _least_for_step(self._renderer, self.layout, room)
        room -= self._fit_question(room, step_needs)
        if quotes := self.layout.recalls.get(self._thread.question):
            recalled = self._renderer.recall(quotes).tokens.upper
            if recalled + step_needs <= room:
                room -= recalled
            else:
                self.layout = self.layout._replace(recalls={})
        return room - self._fit_latest_step(room)

    def fit_history(self, free: float, reserve: float) -> None:
        """Keep as many earlier steps as `keep` allows, and leave `reserve` of `free` unused."""
        thread = self._thread
        cut = self.layout.cut
        if thread.last != START and cut <= thread.last:
            cut = self._walk_back(free, reserve)
            if thread.opener(cut) == thread.step_before(cut):
                cut = thread.opener(cut)  # The turn is whole.
            cut = 0 if cut <= thread.steps[0] else cut
        staying = (thread.opener(cut), self._renderer.opening_step)
        caps = {step: cap for step, cap in self._caps.items() if step >= cut or step in staying}
        masked = [at for at in self.layout.masked if at >= cut or thread.caller.get(at) in staying]
        self.layout = self.layout._replace(cut=cut, caps=caps, masked=frozenset(masked))

    def _tokens(self, step: int) -> float:
        return self._renderer.step(step, self.layout).tokens.upper

    def _cap(self, step: int, tokens: float) -> float:
        self._caps[step] = max(int(tokens), 1)
        return self._tokens(step)

    def _fit_opening_step(self, room: float) -> float:
        """It is there for its thinking, so its results can go."""
        step = self._renderer.opening_step
        if step is None or step == self._thread.last:
            return 0
        results = self._thread.results.get(step, {}).values()
        self.layout = self.layout._replace(masked=self.layout.masked.union(results))
        return self._cap(step, room / 2) if self._tokens(step) > room / 2 else self._tokens(step)

    def _fit_question(self, room: float, step_needs: float) -> float:
        question, refuse = self._thread.question, self._limits.oversize == "refuse"
        if refuse:
            self._caps.pop(question, None)
        tokens = self._tokens(question)
        if tokens + step_needs <= room:
            return tokens
        if not refuse and tokens > _SMALLEST:
            share = min(max(room * _EXCERPT, 2 * _SMALLEST), room - step_needs)
            return self._cap(question, max(share, _SMALLEST))
        if tokens > room >= _SMALLEST:
            whole = self._renderer.step(question, self.layout).tokens
            raise refused(self._renderer.inputs, self._renderer.room(self._old), whole)
        return tokens

    def _fit_latest_step(self, room: float) -> float:
        thread, step = self._thread, self._thread.last
        if step == thread.question or self.layout.cut > step:
            return 0
        tokens = self._tokens(step)
        is_alone = thread.step_before(step) <= thread.steps[0]
        if tokens <= room * (1 if is_alone or room * (1 - _EXCERPT) < _SMALLEST_STEP else _LARGE):
            return tokens
        share = max(room * _EXCERPT, min(room, 2 * _SMALLEST_STEP))
        calls = thread.entries[step].calls
        written = sum(self._renderer.inputs.meter.measure(call.arguments) for call in calls)
        if written > _LONG_ARGUMENTS * len(calls):
            share = max(share, written + _SMALLEST_STEP + _SMALLEST * len(calls))
            if share > room:
                # A model copies what it sees in its own calls, so one is sent whole or told of in the record.
                self.layout = self.layout._replace(cut=len(thread.entries))
                return 0
        return self._cap(step, share)

    def _walk_back(self, free: float, reserve: float) -> int:
        """The earliest step to keep."""
        thread = self._thread
        limit = min(free * self._keep_tokens, free - reserve)
        most = max(limit, min(max(free * _LATEST_EXCHANGE, _SMALLEST_STEP), free - reserve))
        paid = {thread.question, thread.last, self._renderer.opening_step}
        slots = self._slots(paid, reserve)
        latest_exchange = thread.step_before(thread.question) if thread.last == thread.question else None
        used = 0.0
        cut = step = thread.last
        while (step := thread.step_before(step)) >= self._old.cut:
            if step not in paid:
                # A past turn is entered from its end, and cannot be kept without its question.
                steps = [each for each in dict.fromkeys((step, thread.opener(step))) if each not in paid]
                capped = len(self._caps)
                if step == latest_exchange:
                    tokens = self._squeeze(steps, most - used, self._larger(steps, (most - used) / 2))
                else:
                    # An old tool step is not excerpted: the record says more of it in less room.
                    pastes = [each for each in self._larger(steps, free / 2) if each not in thread.results]
                    tokens = self._squeeze(steps, limit - used, pastes)
                slots -= self._messages(steps)
                if tokens is None or slots < 0:
                    break
                if len(self._caps) > capped:
                    limit = min(limit + tokens, most)  # A paste must not shut out all that is older.
                used += tokens
                paid.update(steps)
            cut = step
        return cut

    def _messages(self, steps: list[int]) -> int:
        return sum(len(self._renderer.step(step, self.layout).pieces) for step in steps)

    def _slots(self, paid: set[int | None], reserve: float) -> float:
        """How many more messages the window has room for."""
        if (window := self._limits.max_messages) is None:
            return math.inf
        taken = self._messages([step for step in paid if step is not None])
        return min(round(window * self._keep_messages), window - bool(reserve or self.layout.recalls)) - taken

    def _larger(self, steps: list[int], tokens: float) -> list[int]:
        return [step for step in steps if step != START and self._tokens(step) > tokens]

    def _squeeze(self, steps: list[int], room: float, large: list[int]) -> float | None:
        """The tokens of `steps` within `room`, with excerpts of the `large` ones; `None` if they must go."""
        sizes = {step: self._tokens(step) for step in steps}
        if sum(sizes.values()) <= room:
            return sum(sizes.values())
        if not large:
            return None
        left = room - sum(size for step, size in sizes.items() if step not in large)
        has_results = any(step in self._thread.results for step in large)
        share = min(left * 0.95 if has_results else max(left / 2, _SMALLEST), left / len(large))
        if share < _SMALLEST:
            return None
        tokens = sum(self._cap(step, share) if step in large else sizes[step] for step in steps)
        return tokens if tokens <= room else None
