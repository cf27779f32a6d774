"""Several budgets, tried on one conversation or on many."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from threadview.errors import ContextTooLarge, InvalidInput
from threadview.insight import calls
from threadview.insight.billing import Pricing
from threadview.insight.calls import ViewedCall
from threadview.insight.conversation import Conversation
from threadview.insight.replay import Groundwork, Replay, replay
from threadview.insight.score import RecordedBill, Score
from threadview.memory import Memory

LADDER = tuple(1_000 * 2**step for step in range(10))
"""The budgets that are tried when none is given."""
MOST_BUDGETS = 4
_MOST_OF_PEAK = 0.75
"""A budget nearer than this to a thread's full size leaves too little out to gain anything."""
_LEAST_OVER_HEAD = 1.5
"""A budget must leave room for history beside the instructions and tools."""

MakeMemory = Callable[[Conversation, int], Memory]
Watch = Callable[[Conversation, Iterable[ViewedCall]], Iterable[ViewedCall]]
"""Is given the calls of each replay, and passes them on."""


@dataclass
class Trial:
    """One budget, tried on every conversation."""

    replays: list[Replay]

    @property
    def budget(self) -> int:
        return max(each.budget for each in self.replays)

    @cached_property
    def scores(self) -> dict[str, Score]:
        """The sums of the replays' scores."""
        methods = self.replays[0].scores
        return {name: sum((each.scores[name] for each in self.replays), Score()) for name in methods}

    @cached_property
    def recorded(self) -> RecordedBill:
        return sum((each.recorded for each in self.replays), RecordedBill())

    @property
    def is_against_bill(self) -> bool:
        """Whether savings are measured against the recorded bill, and not sending everything."""
        recorded = self.recorded
        is_comparable = recorded.is_whole and recorded.tells_cache and bool(recorded.dollars)
        return is_comparable and not self.replays[0].last.served

    @property
    def baseline(self) -> float | None:
        """The dollars that savings are measured against."""
        return self.recorded.dollars if self.is_against_bill else self.scores["everything"].dollars

    def saved(self, method: str = "threadview") -> float:
        """The share of the baseline's cost that `method` saves."""
        score, baseline = self.scores[method], self.baseline
        return 1 - (
            score.dollars / baseline if score.dollars is not None and baseline else score.relative_cost
        )

    def to_dict(self) -> dict[str, Any]:
        methods = {name: score.to_dict() for name, score in self.scores.items()}
        return {
            "budget": self.budget,
            "saved": self.saved(),
            "methods": methods,
            "recorded": asdict(self.recorded),
        }


class Comparison:
    """Tries budgets on `conversations`.

    Args:
        conversations: Each must have a model call.
        make_memory: The `Memory` for a conversation and a budget. By default, one with no other option.
        pricing: The user's own prices, model or cache lifetime.
    """

    def __init__(
        self,
        conversations: Sequence[Conversation],
        make_memory: MakeMemory | None = None,
        pricing: Pricing | None = None,
    ) -> None:
        if not conversations:
            raise InvalidInput("There is no conversation to replay. Give one with a user message.")
        self.conversations = conversations
        self._make_memory = make_memory or (lambda each, budget: Memory(budget=budget, model=each.model))
        self._pricing = pricing
        self._groundwork: dict[int, Groundwork] = {}

    def budgets(self) -> list[int]:
        """Budgets worth trying. If the threads are too short to gain from any, one that holds them whole."""
        baselines = [self._groundwork_for(at).baselines for at in range(len(self.conversations))]
        peaks = [
            each.whole(len(conversation.messages))
            for each, conversation in zip(baselines, self.conversations, strict=True)
        ]
        # By the thread in which the middle token was sent, so that one giant does not set the scale.
        lengths = [len(conversation.messages) for conversation in self.conversations]
        typical = _weighted_median(
            peaks, [peak * length for peak, length in zip(peaks, lengths, strict=True)]
        )
        head = max(each.fixed for each in baselines)
        useful = [each for each in LADDER if _LEAST_OVER_HEAD * head <= each <= _MOST_OF_PEAK * typical]
        return useful[-MOST_BUDGETS:] or [
            next((each for each in LADDER if each >= 2 * max(peaks)), LADDER[-1])
        ]

    def trial(self, budget: int, *, page: bool = False, watch: Watch | None = None) -> Trial:
        """Replay every conversation at `budget`. With `page`, also keep what the HTML page shows."""
        replays = []
        for at, conversation in enumerate(self.conversations):
            made: Iterable[ViewedCall] = calls.replayed(conversation, self._make_memory(conversation, budget))
            made = watch(conversation, made) if watch else made
            try:
                replays.append(
                    replay(
                        conversation,
                        made,
                        page=page,
                        pricing=self._pricing,
                        groundwork=self._groundwork_for(at),
                    )
                )
            except ContextTooLarge as error:
                raise ContextTooLarge(f"{conversation.name}: {error}", error.needed, error.budget) from None
        return Trial(replays)

    def _groundwork_for(self, at: int) -> Groundwork:
        if at not in self._groundwork:
            conversation = self.conversations[at]
            model = self._make_memory(conversation, LADDER[-1]).meter(conversation.model).name
            self._groundwork[at] = Groundwork(conversation, model)
        return self._groundwork[at]


def _weighted_median(values: Sequence[int], weights: Sequence[int]) -> int:
    half = sum(weights) / 2
    for value, weight in sorted(zip(values, weights, strict=True)):
        if (half := half - weight) <= 0:
            return value
    return max(values)
