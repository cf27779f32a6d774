"""How one way of sending a thread did, over the calls of one conversation or of many."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from threadview.formats.objects import JsonObject
from threadview.insight.scoring.grounding import Coverage

Method = Literal["threadview", "everything", "trim_messages"]
"""The ways of sending a thread that a replay compares."""


@dataclass(frozen=True)
class Score:
    """Add the scores of several conversations with `+`."""

    peak: int = 0
    """The estimated input tokens of the largest call."""
    total: int = 0
    """Those of all calls."""
    reused: int = 0
    """Those of `total` that repeat the front of the call before."""
    over_budget: int = 0
    """This and the next two count calls."""
    invalid: int = 0
    no_question: int = 0
    cost: float = 0.0
    """In ordinary input tokens, with a typical prompt cache. It needs no prices."""
    whole_cost: float = 0.0
    """The same for sending everything."""
    dollars: float | None = None
    """Input and output, on the terms of the recorded bills. `None` without prices."""
    dollars_with_cache: float | None = None
    """The same as `dollars`, unless the bills show that the prompt cache was not in use."""
    coverage: Coverage = field(default_factory=Coverage)

    @property
    def prefix_reuse(self) -> float:
        return round(self.reused / (self.total or 1), 4)

    @property
    def relative_cost(self) -> float:
        """`cost`, where sending everything is 1."""
        return round(self.cost / (self.whole_cost or 1), 4)

    def __add__(self, other: "Score") -> "Score":
        return Score(
            peak=max(self.peak, other.peak),
            total=self.total + other.total,
            reused=self.reused + other.reused,
            over_budget=self.over_budget + other.over_budget,
            invalid=self.invalid + other.invalid,
            no_question=self.no_question + other.no_question,
            cost=self.cost + other.cost,
            whole_cost=self.whole_cost + other.whole_cost,
            dollars=known_sum([self.dollars, other.dollars]),
            dollars_with_cache=known_sum([self.dollars_with_cache, other.dollars_with_cache]),
            coverage=self.coverage + other.coverage,
        )

    def to_dict(self) -> JsonObject:
        names = ("peak", "total", "over_budget", "invalid", "no_question", "prefix_reuse", "relative_cost")
        return {name: getattr(self, name) for name in names} | {
            "dollars": self.dollars,
            "dollars_with_cache": self.dollars_with_cache,
            "grounded": self.coverage.grounded,
            "users_words": self.coverage.users_words,
            "steps": self.coverage.steps,
            "ungrounded_steps": len(self.coverage.ungrounded),
        }


@dataclass(frozen=True)
class RecordedBill:
    """The bills that the replies carry. Add those of several conversations with `+`."""

    calls: int = 0
    """The replies that carry a bill."""
    replies: int = 0
    tokens: int = 0
    cached: int = 0
    dollars: float | None = None
    tells_cache: bool = True
    """False if a conversation's bills have no count of cached tokens, so that `dollars` may be too high."""

    @property
    def is_whole(self) -> bool:
        """Whether enough replies have a bill for it to stand beside a replay of them all."""
        return self.calls > 0 and self.calls >= 0.9 * self.replies

    def __add__(self, other: "RecordedBill") -> "RecordedBill":
        return RecordedBill(
            self.calls + other.calls,
            self.replies + other.replies,
            self.tokens + other.tokens,
            self.cached + other.cached,
            known_sum([self.dollars, other.dollars]),
            self.tells_cache and other.tells_cache,
        )


def known_sum(amounts: Iterable[float | None]) -> float | None:
    """The sum of the amounts that are known, if any is."""
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None
