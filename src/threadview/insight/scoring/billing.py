"""What the calls of a conversation were billed, and what other requests in their place would have been.

A saved session seldom holds all that was sent, and does not say how its cache was set up. Its bills
tell both, so a replay is priced on the same terms as the real calls were.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from threadview.formats import Usage
from threadview.insight.conversation import Conversation
from threadview.insight.scoring import cache
from threadview.providers.caching import LONGEST_MINIMUM, shortest_cached
from threadview.providers.prices import Prices, prices_for
from threadview.tokens.meter import meter_for

HOUR = 3_600
_COMPACTED = 0.9
"""A bill below this share of the one before means that the agent shortened its own thread."""
_LEAST_SCALE = 0.8
_MOST_SCALE = 2.0
"""Billed tokens to an estimated one. Outside this range, the bills are not of these messages."""
_LEAST_GROWTH = 1_000
"""The tokens that a thread must grow by before its bills say anything about its scale."""
_LEAST_CHANCES = 3
"""The calls that could have hit the cache, before a lack of hits means that it was off."""


@dataclass(frozen=True)
class Pricing:
    """The user's own settings, which override the table of prices and what the conversation shows."""

    prices: Prices | None = None
    model: str | None = None
    """Prices the replayed calls. The recorded ones keep the model that each reply names."""
    cache_seconds: int | None = None


class Charge(NamedTuple):
    """One call, as the provider would bill it."""

    tokens: float
    cached: float
    dollars: float | None


class Terms(NamedTuple):
    """How a request of estimated tokens becomes a bill."""

    unseen: int
    """The tokens of each request that the conversation lacks."""
    scale: float
    """The billed tokens to an estimated one."""
    caching: bool
    """Whether the prompt cache is in use."""
    cache_seconds: int
    warm: list[bool]
    """For each call, whether the cache still held the call before."""


class Billing:
    """The real bills of the calls before the replies at `points`, and the `terms` for a replay of them."""

    def __init__(
        self,
        conversation: Conversation,
        points: Sequence[int],
        whole: Sequence[int],
        replies: Sequence[float],
        pricing: Pricing,
    ) -> None:
        """`whole` is the estimate of all that each call could see, and `replies` that of its reply."""
        self.pricing = pricing
        meter = meter_for(pricing.model or conversation.model)
        recorded_meter = meter_for(conversation.recorded_model or conversation.model)
        self.model = meter.name
        self.window = meter.window
        self.bills = [conversation.usage(point) for point in points]
        self.uncompacted = _before_compaction(self.bills)
        """How many calls came before the agent first shortened its own thread."""
        self._models = [_priced_model(conversation.model_of(point), recorded_meter.name) for point in points]
        self._outputs = [
            bill.output if bill and bill.output else reply
            for bill, reply in zip(self.bills, replies, strict=True)
        ]
        # A last question that was never answered is in no bill, so it must not be set against them.
        ends_unanswered = points[-1] >= len(conversation.messages) and any(self.bills)
        self._unanswered_call = len(points) - 1 if ends_unanswered else None
        pauses = cache.pauses(conversation.entries, points)
        written = sum(bill.cache_write for bill in self.bills if bill)
        is_hourly = sum(map(conversation.cached_for_an_hour, points)) > written / 2
        self._recorded_terms = self._terms_from_bills(
            whole,
            pauses,
            HOUR if is_hourly else recorded_meter.cache_seconds,
            served=bool(conversation.served),
        )
        self.terms = self._recorded_terms
        if meter.family.fit != recorded_meter.family.fit:
            # Another provider counts and caches in its own way.
            seconds = pricing.cache_seconds or meter.cache_seconds
            warm = [pause <= seconds for pause in pauses]
            self.terms = self._recorded_terms._replace(
                scale=1.0, caching=True, cache_seconds=seconds, warm=warm
            )

    def charge(self, call: int, tokens: int, reused: int, *, caching: bool | None = None) -> Charge:
        """For call number `call`, from 0, had it sent `tokens` and repeated the first `reused` of them."""
        terms, model = self.terms, self.model if self.pricing.model else self._models[call]
        billed = terms.unseen + terms.scale * tokens
        shared = terms.unseen + terms.scale * reused if call else 0
        caches = (terms.caching if caching is None else caching) and billed >= shortest_cached(model)
        cached = shared if caches and terms.warm[call] and shared >= shortest_cached(model) else 0
        if (prices := self._prices(model, billed, terms)) is None:
            return Charge(billed, cached, None)
        written = billed - cached if caches else 0
        dollars = prices.dollars(billed, cached=cached, written=written, output=self._outputs[call])
        return Charge(billed, cached, 0.0 if call == self._unanswered_call else dollars)

    def recorded(self, call: int) -> Charge | None:
        """The real bill of call number `call`, from 0, if the conversation has it."""
        if (bill := self.bills[call]) is None:
            return None
        model, billed, cached = self._models[call], bill.input, min(bill.cached, bill.input)
        if (prices := self._prices(model, billed, self._recorded_terms)) is None:
            return Charge(billed, cached, None)
        # Many logs keep no count of writes. With the cache in use, all that was not read was written.
        caches = self._recorded_terms.caching and bill.tells_cache and billed >= shortest_cached(model)
        written = bill.cache_write or (billed - cached if caches else 0)
        dollars = prices.dollars(billed, cached=cached, written=written, output=self._outputs[call])
        return Charge(billed, cached, dollars)

    def _prices(self, model: str, tokens: float, terms: Terms) -> Prices | None:
        return self.pricing.prices or prices_for(model, tokens, hour_cache=terms.cache_seconds >= HOUR)

    def _terms_from_bills(
        self, whole: Sequence[int], pauses: Sequence[float], usual_seconds: int, *, served: bool
    ) -> Terms:
        """If threadview `served` the thread, its bills are of views, and give neither the scale nor hits."""
        unseen, scale = _unseen_and_scale([] if served else self.bills[: self.uncompacted], whole)
        caching = _had_caching(self.bills)
        unknown: list[bool | None] = [None] * len(pauses)
        hits = _observed_hits(self.bills, unseen) if caching else unknown
        given = self.pricing.cache_seconds
        is_long_lived = _cache_outlived(usual_seconds, hits, pauses)
        seconds = given or (max(usual_seconds, HOUR) if is_long_lived else usual_seconds)
        warm = []
        for call, hit in enumerate(unknown if served or given else hits):
            is_same_model = self._models[call] == self._models[max(call - 1, 0)]
            warm.append((is_same_model and pauses[call] <= seconds) if hit is None else hit)
        return Terms(unseen, scale, caching, seconds, warm)


def most_sent(conversation: Conversation, points: Sequence[int], model: str) -> float:
    """A limit on any one real request: where the agent compacted, or else the model's window."""
    bills = [conversation.usage(point) for point in points]
    largest = max((bill.input for bill in bills if bill), default=0)
    if _before_compaction(bills) < len(bills):
        return largest
    return max(meter_for(model).window or math.inf, largest)


def _priced_model(model: str | None, default: str) -> str:
    """A reply's own model, unless it is one that has no price, such as an agent's placeholder."""
    name = meter_for(model).name if model else default
    return name if name == default or prices_for(name) else default


def _before_compaction(bills: Sequence[Usage | None]) -> int:
    largest = 0
    for call, bill in enumerate(bills):
        if bill and not bill.summed:
            if bill.input < _COMPACTED * largest:
                return call
            largest = max(largest, bill.input)
    return len(bills)


def _unseen_and_scale(bills: Sequence[Usage | None], whole: Sequence[int]) -> tuple[int, float]:
    """The tokens of each request that the conversation lacks, and the billed tokens to an estimated one."""
    pairs = [
        (tokens, bill.input) for tokens, bill in zip(whole, bills, strict=False) if bill and not bill.summed
    ]
    if not pairs:
        return 0, 1.0
    (first, first_bill), scale = pairs[0], 1.0
    if pairs[-1][0] - first >= _LEAST_GROWTH:
        billed_growth = sum(bill - first_bill for _, bill in pairs)
        estimated_growth = sum(tokens - first for tokens, _ in pairs)
        scale = billed_growth / (estimated_growth or 1)
    scale = min(max(scale, _LEAST_SCALE), _MOST_SCALE)
    if first_bill < scale * first:
        # Nothing is missing, so the whole difference is in the counting.
        return 0, max(sum(bill for _, bill in pairs) / sum(tokens for tokens, _ in pairs), _LEAST_SCALE)
    return round(first_bill - scale * first), scale


def _had_caching(bills: Sequence[Usage | None]) -> bool:
    """True unless the bills show that the cache was never used."""
    telling = [bill for bill in bills if bill and bill.tells_cache]
    chances = sum(bill.input >= LONGEST_MINIMUM for bill in telling[:-1])
    return chances < _LEAST_CHANCES or any(bill.cached or bill.cache_write for bill in telling)


def _cache_outlived(usual_seconds: int, hits: Sequence[bool | None], pauses: Sequence[float]) -> bool:
    """Whether the cache lasted well past its `usual_seconds`. A single hit may be luck."""
    late = [hit for hit, pause in zip(hits, pauses, strict=True) if 1.5 * usual_seconds < pause < HOUR]
    return late.count(True) > late.count(False) + 1


def _observed_hits(bills: Sequence[Usage | None], unseen: int) -> list[bool | None]:
    """Whether each bill shows that the call before was still cached, or `None` where it cannot.

    The instructions may stay cached through other sessions, so only what follows them counts.
    """
    hits: list[bool | None] = []
    for before, bill in zip([None, *bills], bills, strict=False):
        if before and bill and bill.tells_cache and _could_hit(before, bill):
            hits.append(bill.cached > (min(unseen, before.input * _COMPACTED) + before.input) / 2)
        else:
            hits.append(None)
    return hits


def _could_hit(before: Usage, bill: Usage) -> bool:
    """A thread also shrinks a little with no compaction, as when earlier thinking is no longer billed."""
    return before.input >= LONGEST_MINIMUM and bill.input >= _COMPACTED * before.input
