"""Choose a view's layout. This is the only code that compacts, and so the only code that hands out room."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from threadview.background import Steps
from threadview.errors import ContextTooLarge
from threadview.view.layout import Cause, Draft, Layout
from threadview.view.no_room import no_room
from threadview.view.policies import recent
from threadview.view.policies.policy import Need, Outcome, Policy
from threadview.view.render import Renderer

_PASSES = 10
_NO_ROOM_LEFT = "Earlier bills or refusals leave no room, so the smallest view was sent."


class Plan(NamedTuple):
    draft: Draft
    outcome: Outcome


class Planner:
    """Cuts the recent turns to fit, then gives each policy in turn the room that it asks for."""

    def __init__(self, renderer: Renderer, policies: Sequence[Policy]) -> None:
        self._renderer, self._inputs, self._policies = renderer, renderer.inputs, policies

    def plan(self) -> Steps[Plan]:
        draft = self._cut_beside_claims()
        for policy in self._policies:
            if draft.cause is Cause.FULL:
                draft = policy.align(draft)
        for policy in self._policies:
            if need := (yield from policy.ask(draft)):
                draft = self._make_room(draft, need)
            draft = yield from policy.fill(draft)
        outcome = Outcome(warnings=() if self._renderer.within_budget(draft) else (_NO_ROOM_LEFT,))
        for policy in self._policies:
            outcome = policy.finish(draft, outcome)
        return Plan(draft, outcome)

    def _cut_beside_claims(self) -> Draft:
        unclaimed = layout = self._inputs.state.layout
        for policy in self._policies:
            layout = policy.claim(layout)
        try:
            return self._cut(layout)
        except ContextTooLarge:
            if layout == unclaimed:
                raise
        for policy in self._policies:
            layout = policy.withdraw(layout)
        return self._cut(layout)

    def _cut(self, carried: Layout) -> Draft:
        """The whole thread if it fits, else the last layout if that still fits, else a compaction."""
        renderer, thread, limits = self._renderer, self._inputs.thread, self._inputs.limits
        whole = carried.uncut()
        same_budget = self._inputs.state.last.get("budget") == limits.budget
        last = renderer.draft(carried) if same_budget and carried.hides else None
        # A thread that was too long is still too long, unless something in front of it has changed.
        if not (last and last.follows) and self._all_may_fit(whole):
            draft = renderer.draft(whole)
            if renderer.fits(draft):
                return draft
        if last is None:
            by_window = not renderer.within_window(len(thread.entries) - len(thread.systems))
            draft = self._compact(carried if same_budget else whole, Cause.FULL, by_window=by_window)
            return recent.on_grid(renderer, draft) if recent.is_stateless(self._inputs, by_window) else draft
        refused_excerpt = limits.oversize == "refuse" and thread.question in carried.caps
        if renderer.fits(last) and not refused_excerpt:
            return last
        return self._compact(carried, Cause.FULL, by_window=renderer.within_budget(last))

    def _all_may_fit(self, whole: Layout) -> bool:
        """A quick test that counts from the end, so that it gives up on a long thread early."""
        thread = self._inputs.thread
        if not self._renderer.within_window(len(thread.steps)):
            return False
        bare = whole._replace(thinking=len(thread.entries))
        # A count that is anchored on the last bill can be well under the raw one.
        left = self._inputs.limits.budget * (2.0 if self._inputs.state.sent else 1.0)
        for step in reversed(thread.steps):
            if (left := left - self._renderer.step(step, bare).tokens.estimate) < 0:
                return False
        return True

    def _make_room(self, draft: Draft, need: Need) -> Draft:
        has_slots = not need.messages or self._renderer.within_window(draft.messages + need.messages)
        if has_slots and need.least <= self._renderer.free(draft):
            return draft
        with suppress(ContextTooLarge):  # The policy then makes do with what there is.
            cause = draft.cause or need.cause
            return self._compact(draft.layout, cause, by_window=not has_slots, reserve=need.tokens)
        return draft

    def _compact(self, old: Layout, cause: Cause, *, by_window: bool, reserve: float = 0) -> Draft:
        """A layout that cuts and masks no less than `old`, and leaves `reserve` tokens free."""
        renderer = self._renderer
        room = renderer.room(old)
        # Marks and connecting turns are not known until the layout is, so a tight fit can need another pass.
        for attempt in range(_PASSES):
            layout = recent.Compaction(renderer, old, room, by_window).choose(reserve)
            draft = renderer.draft(layout, cause)
            over = -renderer.free(draft)
            if over <= 0 or (not reserve and not old.summary_room and renderer.within_budget(draft)):
                return draft
            room -= over + 2**attempt
        budget = self._inputs.limits.budget
        if renderer.within_budget(draft) or not self._inputs.calibration.rules_out(draft.tokens, budget):
            return draft
        raise no_room(self._inputs, draft)
