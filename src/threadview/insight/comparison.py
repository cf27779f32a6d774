"""Several budgets, tried on one conversation or on many."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from threadview.errors import ContextTooLarge, InvalidInput
from threadview.insight.calls import call_points, replayed
from threadview.insight.conversation import Conversation
from threadview.insight.expectations import Expectations
from threadview.insight.processes import map_in_processes
from threadview.insight.replay import Groundwork, Replay, replay
from threadview.insight.scoring.baselines import Baselines
from threadview.insight.scoring.billing import Pricing, most_sent
from threadview.insight.trial import Trial
from threadview.insight.viewed_call import ViewedCall
from threadview.memory import Memory

LADDER = tuple(1_000 * 2**step for step in range(10))
"""The budgets that are tried when none is given."""
MOST_BUDGETS = 4
_MOST_OF_PEAK = 0.75
"""A budget nearer than this to a thread's full size leaves too little out to gain anything."""
_LEAST_OVER_HEAD = 1.5
"""A budget must leave room for history beside the instructions and tools."""

Advance = Callable[[int], None]
"""Is told how many more calls have been replayed."""


def _plain_memory(conversation: Conversation, budget: int) -> Memory:
    return Memory(budget=budget, model=conversation.model)


def _no_progress(calls: int) -> None:
    """For callers that show none."""


@dataclass(frozen=True)
class Replayer:
    """How each conversation is replayed."""

    make_memory: Callable[[Conversation, int], Memory] = _plain_memory
    """The `Memory` for a conversation and a budget."""
    pricing: Pricing = field(default_factory=Pricing)
    expectations: Expectations = field(default_factory=Expectations)
    page: bool = False
    """Whether to keep what the HTML page shows."""
    skips_small_budgets: bool = False
    """Whether a budget that some call cannot fit is left out, and no error, if a larger one is tried."""

    def model_for(self, conversation: Conversation) -> str:
        """The model that the views are counted for."""
        return self.make_memory(conversation, LADDER[-1]).meter(conversation.model).name

    def replays(
        self, conversation: Conversation, budgets: Sequence[int], advance: Advance = _no_progress
    ) -> dict[int, Replay]:
        """A replay for each budget."""
        groundwork, replays = Groundwork(conversation, self.model_for(conversation)), {}
        for budget in budgets:
            try:
                replays[budget] = replay(
                    conversation,
                    self._calls(conversation, budget, advance),
                    page=self.page,
                    pricing=self.pricing,
                    expectations=self.expectations,
                    groundwork=groundwork,
                )
            except ContextTooLarge as error:
                if not self.skips_small_budgets or budget == max(budgets):
                    message = f"{conversation.name}: {error}"
                    raise ContextTooLarge(message, error.needed, error.budget) from None
        return replays

    def _calls(self, conversation: Conversation, budget: int, advance: Advance) -> Iterator[ViewedCall]:
        for call in replayed(conversation, self.make_memory(conversation, budget)):
            yield call
            advance(1)


class Comparison:
    """Tries budgets on `conversations`, each of which must have a model call."""

    def __init__(self, conversations: Sequence[Conversation], replayer: Replayer | None = None) -> None:
        if not conversations:
            raise InvalidInput("There is no conversation to replay. Give one with a user message.")
        self._conversations = conversations
        self._replayer = replayer or Replayer()

    def budgets(self) -> list[int]:
        """Budgets worth trying. If the threads are too short to gain from any, one that holds them whole."""
        peaks, limits, weights, head = [], [], [], 0.0
        for conversation in self._conversations:
            model, points = self._replayer.model_for(conversation), call_points(conversation)
            baselines = Baselines(conversation, model)
            peaks.append(baselines.whole(max(points, default=0)))
            limits.append(min(peaks[-1], most_sent(conversation, points, model)))
            weights.append(peaks[-1] * len(conversation.messages))
            head = max(head, baselines.fixed)
        for sizes in (limits, peaks):
            # The thread in which the middle token was sent, so that one giant does not set the scale.
            most = _MOST_OF_PEAK * _weighted_median(sizes, weights)
            if useful := [each for each in LADDER if _LEAST_OVER_HEAD * head <= each <= most]:
                return useful[-MOST_BUDGETS:]
        return [next((each for each in LADDER if each >= 2 * max(peaks)), LADDER[-1])]

    def trial(self, budget: int) -> Trial:
        """Replay every conversation at `budget`."""
        return self.trials([budget])[0]

    def trials(
        self, budgets: Sequence[int], *, advance: Advance = _no_progress, processes: int = 1
    ) -> list[Trial]:
        """A trial for each budget. Several `processes` share out the conversations, which must pickle."""
        if processes > 1:
            results = []
            replay_one = partial(self._replayer.replays, budgets=budgets)
            for replays in map_in_processes(replay_one, self._conversations, processes):
                results.append(replays)
                advance(len(budgets) * len(replays[max(budgets)].reports))
        else:
            results = [self._replayer.replays(each, budgets, advance) for each in self._conversations]
        fit_all = [budget for budget in budgets if all(budget in replays for replays in results)]
        return [Trial([replays[budget] for replays in results]) for budget in fit_all]


def _weighted_median(values: Sequence[float], weights: Sequence[int]) -> float:
    remaining = sum(weights) / 2
    for value, weight in sorted(zip(values, weights, strict=True)):
        remaining -= weight
        if remaining <= 0:
            return value
    return max(values)
