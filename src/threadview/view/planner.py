"""Choose a view's layout. This is the only code that compacts, and so the only code that hands out room."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from threadview.background import LONG_WORK, Steps
from threadview.errors import ContextTooLarge
from threadview.view.layout import FRONT, Cause, Draft, Layout
from threadview.view.no_room import no_room
from threadview.view.pause import cache_has_expired
from threadview.view.policies import recent
from threadview.view.policies.policy import Need, Outcome, Policy
from threadview.view.render import Renderer

_PASSES = 10
_OF_SPARE_ROOM = 0.7
"""The most that shares take of the room that is left at any point, so that the view can still grow."""
_WORTH_DROPPING = 0.4
"""If taking out what goes first frees this share of the room, nothing else is cut."""
_SMALLEST_ON_REQUEST = 1_000
_CHARACTERS_PER_TOKEN = 4
_FRAMING = 16  # About what a message's framing is worth, in characters.
_NO_ROOM_LEFT = "Earlier bills or refusals leave no room, so the smallest view was sent."


class Plan(NamedTuple):
    draft: Draft
    outcome: Outcome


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
        outcome = Outcome(warnings=() if self._renderer.within_budget(draft) else (_NO_ROOM_LEFT,))
        for policy in self._policies:
            outcome = policy.finish(draft, outcome)
        return Plan(draft, outcome)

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
        characters = thread.characters(start, stop) + _FRAMING * (stop - start)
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
        renderer = self._renderer
        room, reserve = renderer.room(old), need.tokens if need else 0
        if (lighter := recent.without_spent(renderer, old)) != old:
            old, draft = old._replace(masked=lighter.masked), renderer.draft(lighter, cause)
            is_worth_it = renderer.free(draft) >= max(room * _WORTH_DROPPING, room - size)
            if is_worth_it and renderer.fits(draft) and (need is None or self._has_room(draft, need)):
                return draft
        # Marks and connecting turns are not known until the layout is, so a tight fit can need another pass.
        for attempt in range(_PASSES):
            compaction = recent.Compaction(renderer, old, by_window)
            layout = self._divide(compaction, old, cause, room, reserve, size)
            if need is None and recent.is_stateless(self._inputs, by_window):
                layout = recent.on_grid(self._inputs.thread, layout)
            draft = renderer.draft(layout, cause)
            over = -renderer.free(draft)
            if over <= 0 or (not reserve and not old.summary_room and renderer.within_budget(draft)):
                return draft
            room -= over + 2**attempt
        budget = self._inputs.limits.budget
        if renderer.within_budget(draft) or not self._inputs.calibration.rules_out(draft.tokens, budget):
            return draft
        raise no_room(self._inputs, draft)

    def _divide(
        self,
        compaction: recent.Compaction,
        old: Layout,
        cause: Cause,
        room: float,
        reserve: float,
        size: float,
    ) -> Layout:
        """Hand out `room`: early shares, the question and the latest step, full shares, then recent turns."""
        shares = [policy.share(min(room, size)) for policy in self._policies]
        firm = sum(share.firm for share in shares)
        early = sum(share.early for share in shares)
        most = sum(share.most for share in shares)
        spare = max(room - recent.least_for_essentials(self._renderer, room), 0)
        wanted = reserve + recent.latest_exchange(self._renderer, room)
        given = min(early, _available(spare, firm, wanted))
        free = compaction.fit_essentials(room - given)
        if cause is Cause.FULL and not reserve and (gentle := self._only_excerpted(old, compaction.layout)):
            return gentle
        more = max(min(most - given, _available(free, firm - given, wanted)), 0)
        given += more
        compaction.fit_history(min(free - more, size), max(reserve - min(given, firm), reserve / 2))
        layout = compaction.layout
        for policy, share in zip(self._policies, shares, strict=True):
            layout = policy.place(layout, given * share.most / most if most else 0)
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
