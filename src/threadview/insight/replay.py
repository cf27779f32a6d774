"""Score every call of a conversation, beside sending everything and plain `trim_messages`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from threadview.errors import InvalidInput
from threadview.insight.baselines import Baselines, Outcome
from threadview.insight.calls import Call
from threadview.insight.conversation import Conversation
from threadview.insight.timeline import Timeline
from threadview.insight.validity import Validity
from threadview.view.report import Report

CACHE_READ, CACHE_WRITE = 0.1, 1.25
"""What a cached and a newly cached token cost, in ordinary input tokens."""


class Score(NamedTuple):
    peak: int
    total: int
    over_budget: int
    invalid: int
    no_question: int
    prefix_reuse: float
    relative_cost: float
    """With a prompt cache, where sending everything costs 1."""


@dataclass
class Replay:
    """One budget, tried on one conversation."""

    reports: list[Report]
    numbers: list[int]
    everything: list[int]
    """The tokens that each call would take if it were sent the whole thread."""
    scores: dict[str, Score]
    """For `threadview`, `everything` and `trim_messages`."""
    last: Call
    exact: bool
    """Whether every call is; see `Call.exact`."""
    timeline: Timeline | None

    @property
    def budget(self) -> int:
        return self.last.report.budget

    def to_dict(self) -> dict[str, Any]:
        figures = ("stored", "sent", "estimate", "billed", "reused", "parts", "strategy", "compacted")
        return {
            "budget": self.budget,
            "source": "served" if self.last.served else "replay",
            "methods": {method: score._asdict() for method, score in self.scores.items()},
            "calls": [
                {"call": number, **{name: getattr(report, name) for name in figures}, "everything": whole}
                for number, report, whole in zip(self.numbers, self.reports, self.everything, strict=True)
            ],
        }


def replay(conversation: Conversation, calls: Iterable[Call], *, page: bool = False) -> Replay:
    """Score `calls`, from `replayed` or `served`. With `page`, also keep what the HTML page shows."""
    timeline = Timeline() if page else None
    reports, numbers, own = [], [], []
    baselines, exact = None, True
    for call in calls:
        report = call.report
        if baselines is None:
            extra = unseen(conversation, report.parts) if call.served else 0
            baselines = Baselines(conversation, report.model, unseen=extra)
        question = baselines.question(report.stored)
        valid = Validity(lenient=baselines.lenient).extend(piece.entry for piece in call.pieces)
        asked = question < 0 or any(piece.position == question for piece in reversed(call.pieces))
        own.append(Outcome(report.estimate, report.reused, valid, asked))
        exact &= call.exact
        reports.append(report)
        numbers.append(call.number)
        if timeline is not None:
            timeline.add(call)
    if baselines is None:
        raise InvalidInput(
            f"{conversation.name} has no call to show: it has no user message, or its messages have been "
            "changed since they were served. To replay it as it is now, give --budget."
        )
    points, budgets = [report.stored for report in reports], [report.budget for report in reports]
    everything = list(baselines.everything(points))
    trimmed = list(baselines.trimmed(points, budgets))
    if call.served:
        trimmed = list(map(_rescaled, trimmed, everything, reports))
        everything = list(map(_rescaled, everything, everything, reports))
    methods = {"threadview": own, "everything": everything, "trim_messages": trimmed}
    scores = {name: _score(outcomes, budgets, _cost(everything)) for name, outcomes in methods.items()}
    over = sum(max(report.estimate, report.billed or 0) > report.budget for report in reports)
    scores["threadview"] = scores["threadview"]._replace(over_budget=over)
    return Replay(reports, numbers, [each.tokens for each in everything], scores, call, exact, timeline)


def unseen(conversation: Conversation, parts: Mapping[str, int]) -> int:
    """Tokens of a served call that the conversation lacks: checkpoints hold no instructions or tools."""
    has_system = conversation.system or any(entry.role == "system" for entry in conversation.entries)
    return parts["instructions"] * (not has_system) + parts["tools"] * (not conversation.tools)


def _rescaled(outcome: Outcome, everything: Outcome, report: Report) -> Outcome:
    """A served estimate was corrected by the bills, so what it is compared with must be on its scale."""
    if report.strategy == "none" and outcome == everything:
        return outcome._replace(tokens=report.estimate, reused=report.reused)
    scale = report.whole / everything.tokens
    return outcome._replace(tokens=round(outcome.tokens * scale), reused=round(outcome.reused * scale))


def _cost(outcomes: Sequence[Outcome]) -> float:
    return sum(each.reused * CACHE_READ + (each.tokens - each.reused) * CACHE_WRITE for each in outcomes)


def _score(outcomes: Sequence[Outcome], budgets: Sequence[int], whole_cost: float) -> Score:
    total = sum(each.tokens for each in outcomes)
    return Score(
        peak=max(each.tokens for each in outcomes),
        total=total,
        over_budget=sum(each.tokens > budget for each, budget in zip(outcomes, budgets, strict=True)),
        invalid=sum(not each.valid for each in outcomes),
        no_question=sum(not each.asked for each in outcomes),
        prefix_reuse=round(sum(each.reused for each in outcomes) / (total or 1), 4),
        relative_cost=round(_cost(outcomes) / (whole_cost or 1), 4),
    )
