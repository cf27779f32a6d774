"""The sums that a `Monitor` keeps, for one thread or for all. Each group gives its own JSON and text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from threadview.formats.objects import JsonObject
from threadview.providers.caching import why_no_hits
from threadview.providers.prices import show_dollars
from threadview.view.report import Report, SummaryWork
from threadview.view.spending import Dollars
from threadview.view.view import MISSES_TO_WARN

_LISTED_CALLS = 8

Lines = dict[str, str]
"""Each line's label and text."""


@dataclass(slots=True)
class _BillTotals:
    calls: int = 0
    estimated: int = 0
    billed: int = 0
    off_by: int = 0
    """The sum of the differences, either way, between each estimate and its bill."""
    over_budget: int = 0

    def add(self, report: Report) -> None:
        billed = report.billed or 0
        self.calls += 1
        self.estimated += report.estimate
        self.billed += billed
        self.off_by += abs(report.estimate - billed)
        self.over_budget += report.over_budget

    def to_dict(self) -> JsonObject:
        return {
            "calls": self.calls,
            "estimated": self.estimated,
            "billed": self.billed,
            "error": _ratio(self.off_by, self.billed),
            "over_budget": self.over_budget,
        }

    def lines(self) -> Lines:
        if not self.calls:
            return {"Billed": "no bills recorded"}
        error = _ratio(self.off_by, self.billed) or 0
        return {
            "Billed": f"{self.billed:,} against an estimate of {self.estimated:,}, off by {error:.1%}",
            "Over budget": f"{self.over_budget:,} of {self.calls:,} billed",
        }


@dataclass(slots=True)
class _CacheTotals:
    """Over the calls whose bill says what was cached."""

    calls: int = 0
    billed: int = 0
    predicted: int = 0
    read: int = 0
    written: int = 0
    hits: int = 0
    misses: int = 0
    last_miss: str = ""
    """The model of the latest call that missed the cache."""

    def add(self, report: Report) -> None:
        if report.cached is None:
            return
        self.calls += 1
        self.billed += report.billed or 0
        self.predicted += report.reused
        self.read += report.cached
        self.written += report.cache_written
        self.hits += report.cached > 0
        if report.missed_cache:
            self.misses += 1
            self.last_miss = report.model

    def advice(self) -> str | None:
        """Why the cache is not hit, if most of the calls that should have hit it did not."""
        is_failing = self.misses >= MISSES_TO_WARN and self.misses > self.hits
        return why_no_hits(self.last_miss) if is_failing else None

    def to_dict(self) -> JsonObject:
        return {
            "calls": self.calls,
            "predicted": self.predicted,
            "read": self.read,
            "written": self.written,
            "share": _ratio(self.read, self.billed),
            "misses": self.misses,
            "advice": self.advice(),
        }

    def lines(self) -> Lines:
        if not self.calls:
            return {}
        share = _ratio(self.read, self.billed) or 0
        cached = f"{share:.0%}: {self.read:,} tokens, where {self.predicted:,} were reused"
        lines = {"Billed as cached": cached}
        if advice := self.advice():
            lines["Cache misses"] = f"{self.misses:,} calls. {advice}"
        return lines


@dataclass(slots=True)
class _DollarTotals:
    """Over the billed calls whose model has a price."""

    calls: int = 0
    spent: float = 0.0
    saved: float = 0.0

    def add(self, dollars: Dollars) -> None:
        self.calls += 1
        self.spent += dollars.spent
        self.saved += dollars.saved

    def to_dict(self) -> JsonObject:
        return asdict(self) if self.calls else {"calls": 0, "spent": None, "saved": None}

    def lines(self) -> Lines:
        if not self.calls:
            return {}
        return {
            "Spent": show_dollars(self.spent),
            "Saved": f"about {show_dollars(self.saved)}, against sending everything",
        }


@dataclass(slots=True)
class _SummaryTotals:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    errors: int = 0

    def add(self, work: SummaryWork) -> None:
        self.calls += work.calls
        self.input_tokens += work.input_tokens
        self.output_tokens += work.output_tokens
        self.errors += work.error is not None

    def line(self) -> str:
        if self == _SummaryTotals():
            return "0"
        line = f"{self.calls:,}, costing {self.input_tokens:,} tokens in and {self.output_tokens:,} out"
        return f"{line}; behind on {self.errors:,} of the calls" if self.errors else line


@dataclass(slots=True)
class CallTotals:
    calls: int = 0
    tokens: int = 0
    """Estimated, as are the next four."""
    peak: int = 0
    last: int = 0
    whole: int = 0
    reused: int = 0
    compactions: int = 0
    recalls: int = 0
    """The calls that had passages recalled."""
    passages: int = 0
    strategies: Counter[str] = field(default_factory=Counter)
    summaries: _SummaryTotals = field(default_factory=_SummaryTotals)
    bills: _BillTotals = field(default_factory=_BillTotals)
    cache: _CacheTotals = field(default_factory=_CacheTotals)
    dollars: _DollarTotals = field(default_factory=_DollarTotals)

    def add_view(self, report: Report) -> None:
        self.calls += 1
        self.tokens += report.estimate
        self.peak = max(self.peak, report.estimate)
        self.last = report.estimate
        self.whole += report.whole
        self.reused += report.reused
        self.compactions += report.compacted
        self.recalls += bool(report.recalled)
        self.passages += len(report.recalled)
        self.strategies[report.strategy] += 1
        self.summaries.add(report.summary)

    def add_bill(self, report: Report, dollars: Dollars | None) -> None:
        self.bills.add(report)
        self.cache.add(report)
        if dollars is not None:
            self.dollars.add(dollars)

    def to_dict(self) -> JsonObject:
        mean = _ratio(self.tokens, self.calls)
        return {
            "calls": self.calls,
            "tokens": {"total": self.tokens, "mean": mean, "peak": self.peak, "last": self.last},
            "bills": self.bills.to_dict(),
            "cache": self.cache.to_dict(),
            "dollars": self.dollars.to_dict(),
            "trims": self.compactions,
            "summaries": asdict(self.summaries),
            "recalls": {"calls": self.recalls, "passages": self.passages},
            "strategies": dict(self.strategies.most_common()),
            "compression": _ratio(self.whole, self.tokens),
            "prefix_reuse": _ratio(self.reused, self.tokens),
        }

    def text(self, recent: Sequence[int]) -> str:
        """A few lines to read. `recent` has the tokens of the latest calls."""
        if not self.calls:
            return "No model calls yet."
        mean = self.tokens / self.calls
        recalls = f"{self.recalls:,} of the calls, {self.passages:,} passages in all" if self.recalls else "0"
        lines = {
            "Calls": f"{self.calls:,}",
            "Tokens per call": f"mean {mean:,.0f}, peak {self.peak:,}, last {self.last:,}",
            "Latest calls": " ".join(f"{tokens:,}" for tokens in recent[-_LISTED_CALLS:]),
            **self.bills.lines(),
            "Trims": f"{self.compactions:,}",
            "Summaries": self.summaries.line(),
            "Recalls": recalls,
            "Strategies": ", ".join(f"{name} {calls:,}" for name, calls in self.strategies.most_common()),
            "Compression": f"{_ratio(self.whole, self.tokens) or 1:.1f} to 1, against sending everything",
            "Prefix reused": f"{_ratio(self.reused, self.tokens) or 0:.0%} of the tokens sent",
            **self.cache.lines(),
            **self.dollars.lines(),
        }
        return "\n".join(f"{label:<17}{text}" for label, text in lines.items() if text)


def _ratio(top: int, bottom: int) -> float | None:
    return top / bottom if bottom else None
