"""Choose a view's layout. This is the only code that compacts, and so the only code that hands out room."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from threadview.background import LONG_WORK, Steps
from threadview.errors import ContextTooLarge
from threadview.thread.entry import FRAMING_CHARACTERS
from threadview.view.layout import FRONT, Cause, Draft, Layout
from threadview.view.no_room import no_room
from threadview.view.pause import cache_has_expired
from threadview.view.policies import recent
from threadview.view.policies.policy import Need, Policy, Remarks, Share
from threadview.view.render import Renderer

_PASSES = 10
_OF_SPARE_ROOM = 0.7
"""The most that shares take of the room that is left at any point, so that the view can still grow."""
_WORTH_DROPPING = 0.4
"""If taking out what goes first frees this share of the room, nothing else is cut."""
_SMALLEST_ON_REQUEST = 1_000
_CHARACTERS_PER_TOKEN = 4
_NO_ROOM_LEFT = "Earlier bills or refusals leave no room, so the smallest view was sent."


class Plan(NamedTuple):
    draft: Draft
    remarks: Remarks


class _Order(NamedTuple):
    """What one compaction is to achieve."""

    cause: Cause
    by_window: bool
    """Whether the limit that was reached is `max_messages`."""
    reserve: float
    """The tokens to leave free."""
    size: float
    """The most room to plan with."""


class Planner:
    """Cuts the recent turns to fit, then gives each policy in turn the room that it asks for."""

    def __init__(self, renderer: Renderer, policies: Sequence[Policy]) -> None:
        self._renderer, self._inputs, self._policies = renderer, renderer.inputs, policies

    def plan(self) -> Steps[Plan]:
        draft = yield from self._cut_beside_claims()
        for policy in self._policies:
            if draft.cause in (Cause.FULL, Cause.PAUSE):
                draft = policy.align(draft)
        for policy in self._policies:
            if need := (yield from policy.ask(draft)):
                draft = yield from self._make_room(draft, need)
            draft = yield from policy.fill(draft)
        remarks = Remarks(warnings=() if self._renderer.within_budget(draft) else (_NO_ROOM_LEFT,))
        for policy in self._policies:
            remarks = policy.finish(draft, remarks)
        return Plan(draft, remarks)

    def _cut_beside_claims(self) -> Steps[Draft]:
        unclaimed = layout = self._inputs.state.layout
        for policy in self._policies:
            layout = policy.claim(layout)
        try:
            return (yield from self._cut(layout))
        except ContextTooLarge:
            if layout == unclaimed:
                raise
        for policy in self._policies:
            layout = policy.withdraw(layout)
        return (yield from self._cut(layout))

    def _cut(self, carried: Layout) -> Steps[Draft]:
        """The view as it was if that still fits, unless this is the time to compact."""
        inputs, renderer = self._inputs, self._renderer
        if inputs.state.last.get("budget") != inputs.limits.budget:
            carried = carried.uncut()
        last = renderer.draft(carried) if carried.hides else None
        # A thread that was too long is still too long, unless it or something in front of it has changed.
        whole = None if last and last.follows and not inputs.state.edited else self._whole(carried)
        if whole and not inputs.compact:
            return whole
        if last and self._may_stay(last) and not (inputs.compact or cache_has_expired(inputs)):
            return last
        yield LONG_WORK
        return self._on_request(whole) if whole else self._next_compaction(carried, last)

    def _may_stay(self, draft: Draft) -> bool:
        inputs = self._inputs
        refused_excerpt = inputs.limits.oversize == "refuse" and inputs.thread.question in draft.layout.caps
        return not refused_excerpt and self._renderer.fits(draft)

    def _next_compaction(self, carried: Layout, last: Draft | None) -> Draft:
        """`last` is the view as it was, if that hid anything."""
        if last is None:
            return self._first_compaction(carried)
        if not self._may_stay(last):
            return self._compact(carried, Cause.FULL, by_window=self._renderer.within_budget(last))
        if self._inputs.compact:
            return self._on_request(last)
        if self._whole(carried):
            return last
        return _smaller(last, self._compact(carried, Cause.PAUSE, by_window=carried.windowed))

    def _first_compaction(self, layout: Layout) -> Draft:
        thread = self._inputs.thread
        by_window = not self._renderer.within_window(len(thread.entries) - len(thread.systems))
        return self._compact(layout, Cause.FULL, by_window=by_window)

    def _on_request(self, draft: Draft) -> Draft:
        """Compact as if the view were full now, so that it shrinks however much room there is."""
        size = max(draft.tally.tokens(FRONT).upper, _SMALLEST_ON_REQUEST)
        return _smaller(draft, self._compact(draft.layout, Cause.ASKED, by_window=False, size=size))

    def _whole(self, layout: Layout) -> Draft | None:
        """The view of the whole thread, if it fits."""
        if not self._all_may_fit(whole := layout.uncut()):
            return None
        draft = self._renderer.draft(whole)
        return draft if self._renderer.fits(draft) else None

    def _all_may_fit(self, whole: Layout) -> bool:
        """A quick test that counts from the end, so that it gives up on a long thread early."""
        thread = self._inputs.thread
        if not self._renderer.within_window(len(thread.steps)):
            return False
        if self._is_quick_to_count():
            return True
        bare = whole._replace(thinking=len(thread.entries))
        # A count that is anchored on the last bill can be well under the raw one.
        left = self._inputs.limits.budget * (2.0 if self._inputs.state.sent else 1.0)
        for step in reversed(thread.steps):
            if (left := left - self._renderer.step(step, bare).tokens.estimate) < 0:
                return False
        return True

    def _is_quick_to_count(self) -> bool:
        """Whether the thread holds little beyond what the last view, if that was whole, has counted."""
        thread, state = self._inputs.thread, self._inputs.state
        start = state.sent.stored if state.sent and not state.layout.hides else 0
        stop = len(thread.entries)
        characters = thread.characters(start, stop) + FRAMING_CHARACTERS * (stop - start)
        has_uncounted_media = thread.has_media and not start
        return characters < self._inputs.limits.budget * _CHARACTERS_PER_TOKEN and not has_uncounted_media

    def _make_room(self, draft: Draft, need: Need) -> Steps[Draft]:
        if self._has_room(draft, need):
            return draft
        yield LONG_WORK
        has_slots = self._has_slots(draft, need)
        with suppress(ContextTooLarge):  # The policy then makes do with what there is.
            cause = draft.cause or need.cause
            return self._compact(draft.layout, cause, by_window=not has_slots, need=need)
        return draft

    def _has_room(self, draft: Draft, need: Need) -> bool:
        return self._has_slots(draft, need) and need.least <= self._renderer.free(draft)

    def _has_slots(self, draft: Draft, need: Need) -> bool:
        return not need.messages or self._renderer.within_window(draft.messages + need.messages)

    def _compact(
        self, old: Layout, cause: Cause, *, by_window: bool, need: Need | None = None, size: float = math.inf
    ) -> Draft:
        """A layout that cuts and masks no less than `old`, and leaves room for `need`.

        What it keeps beyond the essentials is a share of the room, or of `size` if that is less.
        """
        lighter = recent.without_spent(self._inputs, old)
        if lighter != old and cause is not Cause.PAUSE:  # After a pause there is no cached prefix to spare.
            draft = self._renderer.draft(lighter, cause)
            if self._frees_enough(draft, need, size):
                return draft
        order = _Order(cause, by_window, need.tokens if need else 0, size)
        return self._move_cut(old._replace(masked=lighter.masked), order)

    def _frees_enough(self, draft: Draft, need: Need | None, size: float) -> bool:
        room = self._renderer.room(draft.layout)
        is_worth_it = self._renderer.free(draft) >= max(room * _WORTH_DROPPING, room - size)
        return is_worth_it and self._renderer.fits(draft) and (need is None or self._has_room(draft, need))

    def _move_cut(self, old: Layout, order: _Order) -> Draft:
        inputs, renderer = self._inputs, self._renderer
        room = renderer.room(old)
        # Marks and connecting turns are not known until the layout is, so a tight fit can need another pass.
        for attempt in range(_PASSES):
            layout = self._divide(old, order, room)
            if not order.reserve and recent.is_stateless(inputs, order.by_window):
                layout = recent.on_grid(inputs.thread, layout)
            draft = renderer.draft(layout, order.cause)
            over, needs_spare_room = -renderer.free(draft), order.reserve or old.summary_room
            if over <= 0 or (not needs_spare_room and renderer.within_budget(draft)):
                return draft
            room -= over + 2**attempt
        if renderer.within_budget(draft) or not inputs.calibration.rules_out(
            draft.tokens, inputs.limits.budget
        ):
            return draft
        raise no_room(inputs, draft)

    def _divide(self, old: Layout, order: _Order, room: float) -> Layout:
        """Hand out `room` in four rounds."""
        compaction = recent.Compaction(self._renderer, old, order.by_window)
        shares = [policy.share(min(room, order.size)) for policy in self._policies]
        asked = Share(*map(sum, zip(Share(), *shares, strict=True)))
        wanted_elsewhere = order.reserve + recent.latest_exchange(self._renderer, room)

        # 1. The policies' early shares.
        spare = max(room - recent.least_for_essentials(self._renderer, room), 0)
        given = min(asked.early, _available(spare, asked.firm, wanted_elsewhere))

        # 2. The question and the latest step.
        free = compaction.fit_essentials(room - given)
        may_keep_prefix = order.cause is Cause.FULL and not order.reserve
        if may_keep_prefix and (excerpted := self._only_excerpted(old, compaction.layout)):
            return excerpted

        # 3. The rest of the policies' shares.
        more = max(min(asked.most - given, _available(free, asked.firm - given, wanted_elsewhere)), 0)
        given, free = given + more, free - more

        # 4. Recent turns. A firm share comes out of the reserve, but takes at most half of it.
        reserve = max(order.reserve - min(given, asked.firm), order.reserve / 2)
        compaction.fit_history(min(free, order.size), reserve)

        layout = compaction.layout
        for policy, share in zip(self._policies, shares, strict=True):
            layout = policy.place(layout, given * share.most / asked.most if asked.most else 0)
        return layout

    def _only_excerpted(self, old: Layout, new: Layout) -> Layout | None:
        """If excerpting what has just arrived is enough, the prefix need not move at all."""
        state = self._inputs.state
        continues = state.sent is not None and state.layout == old._replace(summary="", summary_room=0)
        if not continues or new.cut != old.cut or new.caps.keys() <= old.caps.keys():
            return None
        draft = self._renderer.draft(old._replace(caps=dict(new.caps)))
        fits = self._renderer.free(draft) >= 0 and self._renderer.within_window(draft.messages)
        return draft.layout if fits else None


def _available(tokens: float, firm: float, wanted: float) -> float:
    """How much of `tokens` the shares may take, when `wanted` of them are needed for something else."""
    return min(max((tokens - wanted) * _OF_SPARE_ROOM, firm), tokens * _OF_SPARE_ROOM)


def _smaller(old: Draft, compacted: Draft) -> Draft:
    """A compaction that was not needed is kept only if it gains something."""
    return compacted if compacted.tokens.upper < old.tokens.upper else old
