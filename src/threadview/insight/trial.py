"""One budget, tried on one conversation or on many."""

from dataclasses import asdict, dataclass
from functools import cached_property

from threadview.formats.objects import JsonObject
from threadview.insight.replay import Replay
from threadview.insight.scoring.score import Method, RecordedBill, Score


@dataclass
class Trial:
    replays: list[Replay]
    """One for each conversation."""

    @property
    def budget(self) -> int:
        return max(each.budget for each in self.replays)

    @cached_property
    def scores(self) -> dict[Method, Score]:
        """The sums of the replays' scores."""
        methods = self.replays[0].scores
        return {name: sum((each.scores[name] for each in self.replays), Score()) for name in methods}

    @cached_property
    def recorded(self) -> RecordedBill:
        return sum((each.recorded for each in self.replays), RecordedBill())

    @property
    def served(self) -> bool:
        """Whether these are the calls as they were really sent."""
        return self.replays[0].served

    @property
    def is_against_bill(self) -> bool:
        """Whether savings are measured against the recorded bill, and not sending everything."""
        recorded = self.recorded
        is_comparable = recorded.is_whole and recorded.tells_cache and bool(recorded.dollars)
        return is_comparable and not self.served

    @property
    def baseline(self) -> float | None:
        """The dollars that savings are measured against."""
        return self.recorded.dollars if self.is_against_bill else self.scores["everything"].dollars

    def saved(self, method: Method = "threadview") -> float:
        """The share of the baseline's cost that `method` saves."""
        score, baseline = self.scores[method], self.baseline
        if score.dollars is None or not baseline:
            return 1 - score.relative_cost
        return 1 - score.dollars / baseline

    def to_dict(self) -> JsonObject:
        methods = {name: score.to_dict() for name, score in self.scores.items()}
        return {
            "budget": self.budget,
            "saved": self.saved(),
            "methods": methods,
            "recorded": asdict(self.recorded),
        }
