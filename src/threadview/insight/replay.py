"""Score every call of a conversation, beside sending everything and plain `trim_messages`."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain

from threadview.errors import InvalidInput
from threadview.formats.objects import JsonObject
from threadview.insight.conversation import Conversation
from threadview.insight.expectations import Expectations, ExpectedText, MissingText
from threadview.insight.scoring import cache
from threadview.insight.scoring.baselines import Baselines, SentRequest
from threadview.insight.scoring.billing import Billing, Charge, Pricing
from threadview.insight.scoring.grounding import Coverage, Grounding, Ungrounded
from threadview.insight.scoring.score import Method, RecordedBill, Score, known_sum
from threadview.insight.scoring.validity import Validity
from threadview.insight.timeline import Timeline
from threadview.insight.viewed_call import ViewedCall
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
    """Each call's number, from 1. There are gaps where a served call can no longer be shown."""
    everything: list[int]
    """The tokens that each call would take if it were sent the whole thread."""
    scores: dict[Method, Score]
    billing: Billing
    recorded: RecordedBill
    served: bool
    """Whether these are the calls as they were really sent."""
    exact: bool
    """False if the excerpts of some served call could not be cut again just as they were."""
    missing: list[MissingText]
    """The expected texts that some view lacked."""
    timeline: Timeline | None

    @property
    def budget(self) -> int:
        return self.reports[-1].budget

    @property
    def lost_calls(self) -> int:
        """How many served calls are left out, because their messages have since been changed."""
        return len(self.conversation.served) - len(self.reports) if self.served else 0

    @property
    def ungrounded(self) -> list[Ungrounded]:
        """The recorded steps that used something which threadview's view did not hold."""
        return self.scores["threadview"].coverage.ungrounded

    def to_dict(self) -> JsonObject:
        figures = ("stored", "sent", "estimate", "billed", "reused", "parts", "strategy", "compacted")
        terms = ("unseen", "scale", "caching", "cache_seconds")
        return {
            "name": self.conversation.name,
            "budget": self.budget,
            "source": "served" if self.served else "replay",
            "methods": {method: score.to_dict() for method, score in self.scores.items()},
            "recorded": asdict(self.recorded),
            "billing": {"model": self.billing.model}
            | {name: getattr(self.billing.terms, name) for name in terms},
            "ungrounded": [step.to_dict() for step in self.ungrounded],
            "calls": [
                {"call": number, **{name: getattr(report, name) for name in figures}, "everything": whole}
                for number, report, whole in zip(self.numbers, self.reports, self.everything, strict=True)
            ],
            "missing": [missing.text for missing in self.missing],
        }


def replay(
    conversation: Conversation,
    calls: Iterable[ViewedCall],
    *,
    page: bool = False,
    pricing: Pricing | None = None,
    expectations: Expectations | None = None,
    groundwork: Groundwork | None = None,
) -> Replay:
    """Score `calls`, from `replayed` or `served`. With `page`, also keep what the HTML page shows."""
    calls = iter(calls)
    if (first := next(calls, None)) is None:
        raise InvalidInput(
            f"{conversation.name} has no call to show: it has no user message, or its messages have been "
            "changed since they were served. To replay it as it is now, give --budget."
        )
    if groundwork is None:
        unseen = conversation.unstored_tokens(first.report.parts) if first.served else 0
        groundwork = Groundwork(conversation, first.report.model, unseen=unseen)
    texts, every_call = expectations or Expectations()
    expected = [ExpectedText(text, conversation, every_call=every_call) for text in texts]
    log, timeline = _CallLog(groundwork, first), Timeline() if page else None
    for call in chain([first], calls):
        log.add(call)
        for each in expected:
            each.check(call)
        if timeline is not None:
            timeline.add(call)
    everything, trimmed = log.baseline_requests()
    whole = [request.tokens for request in everything]
    points = [report.stored for report in log.reports]
    replies = list(map(groundwork.baselines.size, points))
    billing = Billing(conversation, points, whole, replies, pricing or Pricing())
    return Replay(
        conversation=conversation,
        reports=log.reports,
        numbers=log.numbers,
        everything=whole,
        scores=_scores(log, everything, trimmed, billing),
        billing=billing,
        recorded=_recorded_bill(billing, sum(point < len(conversation.messages) for point in points)),
        served=first.served,
        exact=log.exact,
        missing=list(filter(None, (each.missing(log.last) for each in expected))),
        timeline=timeline,
    )


class _CallLog:
    """What is kept of each call as it passes, so that no view is held longer than its own call."""

    def __init__(self, groundwork: Groundwork, first: ViewedCall) -> None:
        self._groundwork = groundwork
        self.last = first
        self.exact = True
        self.reports: list[Report] = []
        self.numbers: list[int] = []
        self.requests: list[SentRequest] = []
        self.coverage = Coverage()
        self._shortened: list[int] = []
        """The calls, from 0, whose thread did not fit whole. Only they count towards coverage."""
        self._spans: dict[Span, Span] = {}

    def add(self, call: ViewedCall) -> None:
        report, baselines = call.report, self._groundwork.baselines
        view = [piece.entry for piece in call.pieces]
        question = baselines.question(report.stored)
        valid = Validity(lenient=baselines.lenient).extend(view)
        has_question = question is None or any(piece.position == question for piece in reversed(call.pieces))
        if report.strategy != "none" or baselines.whole(report.stored) > report.budget:
            self._shortened.append(len(self.reports))
            self._groundwork.grounding.score(self.coverage, call.number, report.stored, view)
        self.requests.append(SentRequest(report.estimate, report.reused, valid, has_question))
        # Most spans are the same from call to call, so sharing them keeps a folder of sessions small.
        report.fates = list(map(self._spans.setdefault, report.fates, report.fates))
        self.reports.append(report)
        self.numbers.append(call.number)
        self.last, self.exact = call, self.exact and call.exact

    def baseline_requests(self) -> tuple[list[SentRequest], list[SentRequest]]:
        """What these calls would have been sent: everything, and what `trim_messages` leaves."""
        reports, baselines = self.reports, self._groundwork.baselines
        points = [report.stored for report in reports]
        everything = list(baselines.everything(points))
        trimmed = list(baselines.trimmed(points, [report.budget for report in reports]))
        if self.last.served:
            trimmed = list(map(_rescaled, trimmed, everything, reports))
            everything = list(map(_rescaled, everything, everything, reports))
        return everything, trimmed

    def coverage_of(self, trimmed: Sequence[SentRequest]) -> Coverage:
        """What `trim_messages` held, over the same calls as `coverage`."""
        coverage, entries = Coverage(), self.last.entries
        for call in self._shortened:
            kept, number, point = trimmed[call].kept, self.numbers[call], self.reports[call].stored
            self._groundwork.grounding.score(coverage, number, point, entries[kept.start : kept.stop])
        return coverage


def _scores(
    log: _CallLog, everything: Sequence[SentRequest], trimmed: Sequence[SentRequest], billing: Billing
) -> dict[Method, Score]:
    budgets = [report.budget for report in log.reports]
    lacking_nothing = replace(log.coverage, ungrounded=[], kept=log.coverage.said)
    whole = _score(everything, budgets, billing, lacking_nothing)
    own = _score(log.requests, budgets, billing, log.coverage)
    trim = _score(trimmed, budgets, billing, log.coverage_of(trimmed))
    # A served call is also over its budget if its bill was.
    over_budget = sum(max(report.estimate, report.billed or 0) > report.budget for report in log.reports)
    return {
        "threadview": replace(own, whole_cost=whole.cost, over_budget=over_budget),
        "everything": replace(whole, whole_cost=whole.cost),
        "trim_messages": replace(trim, whole_cost=whole.cost),
    }


def _rescaled(request: SentRequest, everything: SentRequest, report: Report) -> SentRequest:
    """A served estimate was corrected by the bills, so what it is compared with must be on its scale."""
    is_whole = request.tokens == everything.tokens and request.reused == everything.reused
    if is_whole and report.strategy == "none":
        return request._replace(tokens=report.estimate, reused=report.reused)
    scale = report.whole / everything.tokens
    return request._replace(tokens=round(request.tokens * scale), reused=round(request.reused * scale))


def _score(
    requests: Sequence[SentRequest], budgets: Sequence[int], billing: Billing, coverage: Coverage
) -> Score:
    def charged(*, caching: bool) -> list[Charge]:
        numbered = enumerate(requests)
        return [billing.charge(call, each.tokens, each.reused, caching=caching) for call, each in numbered]

    with_cache = charged(caching=True)
    charges = with_cache if billing.terms.caching else charged(caching=False)
    return Score(
        peak=max(each.tokens for each in requests),
        total=sum(each.tokens for each in requests),
        reused=sum(each.reused for each in requests),
        over_budget=sum(each.tokens > budget for each, budget in zip(requests, budgets, strict=True)),
        invalid=sum(not each.valid for each in requests),
        no_question=sum(not each.has_question for each in requests),
        cost=sum(cache.relative_cost(charge.tokens, charge.cached) for charge in with_cache),
        dollars=known_sum(charge.dollars for charge in charges),
        dollars_with_cache=known_sum(charge.dollars for charge in with_cache),
        coverage=coverage,
    )


def _recorded_bill(billing: Billing, replies: int) -> RecordedBill:
    charges = [charge for call in range(len(billing.bills)) if (charge := billing.recorded(call))]
    return RecordedBill(
        calls=len(charges),
        replies=replies,
        tokens=round(sum(charge.tokens for charge in charges)),
        cached=round(sum(charge.cached for charge in charges)),
        dollars=known_sum(charge.dollars for charge in charges),
        tells_cache=not charges or any(bill.tells_cache for bill in billing.bills if bill),
    )
