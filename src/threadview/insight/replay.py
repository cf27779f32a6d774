"""Score every call of a conversation, beside sending everything and plain `trim_messages`."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from threadview.errors import InvalidInput
from threadview.insight import cache
from threadview.insight.baselines import Baselines, SentRequest
from threadview.insight.billing import Billing, Pricing
from threadview.insight.calls import ViewedCall
from threadview.insight.conversation import Conversation
from threadview.insight.grounding import Grounding, Held, Ungrounded
from threadview.insight.score import RecordedBill, Score, known_sum
from threadview.insight.timeline import Timeline
from threadview.insight.validity import Validity
from threadview.view.report import Report, Span


class Groundwork:
    """What can be worked out about a conversation before a budget is chosen. Replays of it can share one."""

    def __init__(self, conversation: Conversation, model: object, *, unseen: float = 0) -> None:
        """`unseen` is the tokens of instructions and tools that were sent but are not in the conversation."""
        self.baselines = Baselines(conversation, model, unseen=unseen)
        instructions = [piece.entry.text for piece in conversation.head(model).block.pieces]
        given = "\n".join([*instructions, json.dumps(conversation.schemas, default=str)])
        self.grounding = Grounding(conversation.entries, given)


@dataclass
class Replay:
    """One budget, tried on one conversation."""

    conversation: Conversation
    reports: list[Report]
    numbers: list[int]
    everything: list[int]
    """The tokens that each call would take if it were sent the whole thread."""
    scores: dict[str, Score]
    """For `threadview`, `everything` and `trim_messages`."""
    billing: Billing
    recorded: RecordedBill
    last: ViewedCall
    exact: bool
    """False if the excerpts of some served call could not be cut again just as they were."""
    timeline: Timeline | None

    @property
    def budget(self) -> int:
        return self.last.report.budget

    @property
    def ungrounded(self) -> list[Ungrounded]:
        """The recorded steps that used something which threadview's view did not hold."""
        return self.scores["threadview"].held.ungrounded

    def to_dict(self) -> dict[str, Any]:
        figures = ("stored", "sent", "estimate", "billed", "reused", "parts", "strategy", "compacted")
        terms = ("unseen", "scale", "caching", "cache_seconds")
        return {
            "name": self.conversation.name,
            "budget": self.budget,
            "source": "served" if self.last.served else "replay",
            "methods": {method: score.to_dict() for method, score in self.scores.items()},
            "recorded": asdict(self.recorded),
            "billing": {"model": self.billing.model}
            | {name: getattr(self.billing.terms, name) for name in terms},
            "ungrounded": [step.to_dict() for step in self.ungrounded],
            "calls": [
                {"call": number, **{name: getattr(report, name) for name in figures}, "everything": whole}
                for number, report, whole in zip(self.numbers, self.reports, self.everything, strict=True)
            ],
        }


def replay(
    conversation: Conversation,
    calls: Iterable[ViewedCall],
    *,
    page: bool = False,
    pricing: Pricing | None = None,
    groundwork: Groundwork | None = None,
) -> Replay:
    """Score `calls`, from `replayed` or `served`. With `page`, also keep what the HTML page shows."""
    log = None
    for call in calls:
        if log is None:
            extra = unseen(conversation, call.report.parts) if call.served else 0
            log = _CallLog(
                groundwork or Groundwork(conversation, call.report.model, unseen=extra), call, page
            )
        log.add(call)
    if log is None:
        raise InvalidInput(
            f"{conversation.name} has no call to show: it has no user message, or its messages have been "
            "changed since they were served. To replay it as it is now, give --budget."
        )
    return _scored(conversation, log, pricing or Pricing())


def unseen(conversation: Conversation, parts: Mapping[str, int]) -> int:
    """Tokens of a served call that the conversation lacks: checkpoints hold no instructions or tools."""
    has_system = conversation.system or any(entry.role == "system" for entry in conversation.entries)
    return parts["instructions"] * (not has_system) + parts["tools"] * (not conversation.tools)


class _CallLog:
    """What is kept of each call as it passes, so that no view is held longer than its own call."""

    def __init__(self, groundwork: Groundwork, first: ViewedCall, page: bool) -> None:
        self.groundwork, self.last, self.exact = groundwork, first, True
        self.timeline = Timeline() if page else None
        self.reports: list[Report] = []
        self.numbers: list[int] = []
        self.outcomes: list[SentRequest] = []
        self.scored: list[int] = []
        """The calls, from 0, whose thread did not fit whole."""
        self.held = Held()
        self._spans: dict[Span, Span] = {}

    def add(self, call: ViewedCall) -> None:
        report, baselines = call.report, self.groundwork.baselines
        view = [piece.entry for piece in call.pieces]
        question = baselines.question(report.stored)
        valid = Validity(lenient=baselines.lenient).extend(view)
        has_question = question < 0 or any(piece.position == question for piece in reversed(call.pieces))
        if report.strategy != "none" or baselines.whole(report.stored) > report.budget:
            self.scored.append(len(self.reports))
            self.groundwork.grounding.score(self.held, call.number, report.stored, view)
        self.outcomes.append(SentRequest(report.estimate, report.reused, valid, has_question))
        # Most spans are the same from call to call, so sharing them keeps a folder of sessions small.
        report.fates = [self._spans.setdefault(span, span) for span in report.fates]
        self.reports.append(report)
        self.numbers.append(call.number)
        self.last, self.exact = call, self.exact and call.exact
        if self.timeline is not None:
            self.timeline.add(call)


def _scored(conversation: Conversation, log: _CallLog, pricing: Pricing) -> Replay:
    reports, baselines = log.reports, log.groundwork.baselines
    points, budgets = [report.stored for report in reports], [report.budget for report in reports]
    everything = list(baselines.everything(points))
    trimmed = list(baselines.trimmed(points, budgets))
    trim_held = Held()
    for at in log.scored:
        kept = conversation.entries[slice(*trimmed[at].kept)]
        log.groundwork.grounding.score(trim_held, log.numbers[at], points[at], kept)
    if log.last.served:
        trimmed = list(map(_rescaled, trimmed, everything, reports))
        everything = list(map(_rescaled, everything, everything, reports))
    whole = [outcome.tokens for outcome in everything]
    billing = Billing(conversation, points, whole, list(map(baselines.size, points)), pricing)
    methods = {
        "threadview": _score(log.outcomes, budgets, billing, log.held),
        "everything": _score(
            everything, budgets, billing, replace(log.held, ungrounded=[], kept=log.held.said)
        ),
        "trim_messages": _score(trimmed, budgets, billing, trim_held),
    }
    scores = {name: replace(score, whole_cost=methods["everything"].cost) for name, score in methods.items()}
    over = sum(max(report.estimate, report.billed or 0) > report.budget for report in reports)
    scores["threadview"] = replace(scores["threadview"], over_budget=over)
    recorded = _recorded(billing, sum(point < len(conversation.messages) for point in points))
    return Replay(
        conversation,
        reports,
        log.numbers,
        whole,
        scores,
        billing,
        recorded,
        log.last,
        log.exact,
        log.timeline,
    )


def _rescaled(outcome: SentRequest, everything: SentRequest, report: Report) -> SentRequest:
    """A served estimate was corrected by the bills, so what it is compared with must be on its scale."""
    if report.strategy == "none" and (outcome.tokens, outcome.reused) == (
        everything.tokens,
        everything.reused,
    ):
        return outcome._replace(tokens=report.estimate, reused=report.reused)
    scale = report.whole / everything.tokens
    return outcome._replace(tokens=round(outcome.tokens * scale), reused=round(outcome.reused * scale))


def _score(outcomes: Sequence[SentRequest], budgets: Sequence[int], billing: Billing, held: Held) -> Score:
    sent = [(call, each.tokens, each.reused) for call, each in enumerate(outcomes)]
    with_cache = [billing.charge(*request, caching=True) for request in sent]
    charges = with_cache if billing.terms.caching else [billing.charge(*request) for request in sent]
    return Score(
        peak=max(each.tokens for each in outcomes),
        total=sum(each.tokens for each in outcomes),
        reused=sum(each.reused for each in outcomes),
        over_budget=sum(each.tokens > budget for each, budget in zip(outcomes, budgets, strict=True)),
        invalid=sum(not each.valid for each in outcomes),
        no_question=sum(not each.has_question for each in outcomes),
        cost=sum(cache.relative_cost(charge.tokens, charge.cached) for charge in with_cache),
        dollars=known_sum(charge.dollars for charge in charges),
        dollars_with_cache=known_sum(charge.dollars for charge in with_cache),
        held=held,
    )


def _recorded(billing: Billing, replies: int) -> RecordedBill:
    charges = [charge for call in range(len(billing.bills)) if (charge := billing.recorded(call))]
    return RecordedBill(
        calls=len(charges),
        replies=replies,
        tokens=round(sum(charge.tokens for charge in charges)),
        cached=round(sum(charge.cached for charge in charges)),
        dollars=known_sum(charge.dollars for charge in charges),
        tells_cache=not charges or any(bill.tells_cache for bill in billing.bills if bill),
    )
