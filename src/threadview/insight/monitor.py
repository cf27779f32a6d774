"""Running figures for the calls that a `Memory` serves."""

import logging
import threading
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from cachetools import LRUCache

from threadview.errors import InvalidInput
from threadview.providers.caching import why_no_hits
from threadview.providers.prices import Prices, load_table, show_dollars
from threadview.view.report import Report
from threadview.view.spending import Dollars, dollars_of
from threadview.view.view import MISSES_TO_WARN

logger = logging.getLogger("threadview")

MOST_THREADS = 10_000
MOST_RECENT = 1_000
_PER_CALL = ("thread", "budget", "estimate", "billed", "cached", "strategy", "compacted")
_LISTED = 8


@dataclass(slots=True)
class _Tally:
    sums: Counter[str] = field(default_factory=Counter)
    strategies: Counter[str] = field(default_factory=Counter)
    peak: int = 0
    last: int = 0
    spent: float = 0.0
    saved: float = 0.0
    last_miss: str = ""
    """The model of the latest call that missed the cache."""

    def add_view(self, report: Report) -> None:
        self.peak, self.last = max(self.peak, report.estimate), report.estimate
        self.strategies[report.strategy] += 1
        self.sums.update(
            calls=1,
            estimate=report.estimate,
            whole=report.whole,
            reused=report.reused,
            trims=int(report.compacted),
            recall_calls=int(bool(report.recalled)),
            passages=len(report.recalled),
            summary_calls=report.summary.calls,
            summary_input=report.summary.input_tokens,
            summary_output=report.summary.output_tokens,
            summary_errors=int(report.summary.error is not None),
        )

    def add_bill(self, report: Report, dollars: Dollars | None) -> None:
        billed = report.billed or 0
        self.sums.update(
            bills=1,
            billed=billed,
            billed_estimate=report.estimate,
            miss=abs(report.estimate - billed),
            over_budget=int(report.over_budget),
            priced=int(dollars is not None),
        )
        if dollars is not None:
            self.spent += dollars.spent
            self.saved += dollars.saved
        if report.cached is not None:
            self.sums.update(
                cache_bills=1,
                cache_billed=billed,
                cache_predicted=report.reused,
                cached=report.cached,
                cache_written=report.cache_written,
                cache_hits=int(report.cached > 0),
                cache_misses=int(report.missed_cache),
            )
        if report.missed_cache:
            self.last_miss = report.model

    def cache_advice(self) -> str | None:
        """Why the cache is not hit, if most of the calls that should have hit it did not."""
        misses = self.sums["cache_misses"]
        is_failing = misses >= MISSES_TO_WARN and misses > self.sums["cache_hits"]
        return why_no_hits(self.last_miss) if is_failing else None

    def to_dict(self) -> dict[str, Any]:
        sums = self.sums

        def ratio(top: str, bottom: str) -> float | None:
            return sums[top] / sums[bottom] if sums[bottom] else None

        return {
            "calls": sums["calls"],
            "tokens": {
                "total": sums["estimate"],
                "mean": ratio("estimate", "calls"),
                "peak": self.peak,
                "last": self.last,
            },
            "bills": {
                "calls": sums["bills"],
                "estimated": sums["billed_estimate"],
                "billed": sums["billed"],
                "error": ratio("miss", "billed"),
                "over_budget": sums["over_budget"],
            },
            "cache": {
                "calls": sums["cache_bills"],
                "predicted": sums["cache_predicted"],
                "read": sums["cached"],
                "written": sums["cache_written"],
                "share": ratio("cached", "cache_billed"),
                "misses": sums["cache_misses"],
                "advice": self.cache_advice(),
            },
            "dollars": {
                "calls": sums["priced"],
                "spent": self.spent if sums["priced"] else None,
                "saved": self.saved if sums["priced"] else None,
            },
            "trims": sums["trims"],
            "summaries": {
                "calls": sums["summary_calls"],
                "input_tokens": sums["summary_input"],
                "output_tokens": sums["summary_output"],
                "errors": sums["summary_errors"],
            },
            "recalls": {"calls": sums["recall_calls"], "passages": sums["passages"]},
            "strategies": dict(self.strategies.most_common()),
            "compression": ratio("whole", "estimate"),
            "prefix_reuse": ratio("reused", "estimate"),
        }


class Monitor:
    """Adds up the reports of every call, per thread and in all. Pass it as `monitor=`.

    It is safe to share between threads, holds no message text, and does not grow without bound.

    Args:
        on_over_budget: Called with the report of each call that was billed more than its budget.
        prices: Your own, for every call. By default, each model's list prices.
    """

    def __init__(
        self, *, on_over_budget: Callable[[Report], object] | None = None, prices: Prices | None = None
    ) -> None:
        if prices is None:
            load_table()  # Now, so that no call waits for it.
        elif not isinstance(prices, Prices):
            raise InvalidInput(f"`prices` is {prices!r}. Pass threadview.Prices(input=3, output=15).")
        self._prices = prices
        self._on_over_budget = on_over_budget
        self._lock = threading.Lock()
        self._all = _Tally()
        self._threads = LRUCache[str, _Tally](MOST_THREADS)
        self._recent = deque[Report](maxlen=MOST_RECENT)

    def observe(self, report: Report) -> None:
        """Count a view that has just been made."""
        with self._lock:
            self._recent.append(report)
            for tally in self._tallies(report):
                tally.add_view(report)

    def observe_bill(self, report: Report) -> None:
        """Count the bill of a view that was observed earlier."""
        dollars = dollars_of(report, self._prices)
        with self._lock:
            for tally in self._tallies(report):
                tally.add_bill(report, dollars)
        if report.over_budget and self._on_over_budget is not None:
            try:
                self._on_over_budget(report)
            except Exception:  # The reply is paid for, and a failed alert must not lose it.
                logger.exception("The monitor's on_over_budget callback failed.")

    @property
    def threads(self) -> list[str]:
        """The threads that have figures of their own."""
        with self._lock:
            return list(self._threads)

    def to_dict(self, thread: object = None) -> dict[str, Any]:
        """The figures of one thread, or of all, as plain JSON. A ratio with nothing to go on is `None`."""
        name = None if thread is None else str(thread)
        with self._lock:
            figures = (self._all if name is None else self._threads.get(name, _Tally())).to_dict()
            recent = [report for report in self._recent if name is None or str(report.thread) == name]
        return figures | {"recent": [{key: getattr(report, key) for key in _PER_CALL} for report in recent]}

    def text(self, thread: object = None) -> str:
        """The figures of one thread, or of all, as a few lines to read."""
        figures = self.to_dict(thread)
        if not figures["calls"]:
            return "No model calls yet."
        return "\n".join(f"{name:<17}{value}" for name, value in _lines(figures).items() if value)

    def __str__(self) -> str:
        return self.text()

    def _tallies(self, report: Report) -> list[_Tally]:
        if report.thread is None:
            return [self._all]
        return [self._all, self._threads.setdefault(str(report.thread), _Tally())]


def _lines(figures: dict[str, Any]) -> dict[str, str]:
    tokens, bills, summaries, recalls = (figures[key] for key in ("tokens", "bills", "summaries", "recalls"))
    return {
        "Calls": f"{figures['calls']:,}",
        "Tokens per call": "mean {mean:,.0f}, peak {peak:,}, last {last:,}".format(**tokens),
        "Latest calls": " ".join(f"{call['estimate']:,}" for call in figures["recent"][-_LISTED:]),
        **_bill_lines(bills),
        "Trims": f"{figures['trims']:,}",
        "Summaries": _summaries_line(summaries),
        "Recalls": _recalls_line(recalls),
        "Strategies": ", ".join(f"{name} {calls:,}" for name, calls in figures["strategies"].items()),
        "Compression": f"{figures['compression'] or 1:.1f} to 1, against sending everything",
        "Prefix reused": f"{figures['prefix_reuse'] or 0:.0%} of the tokens sent",
        **_money_lines(figures["cache"], figures["dollars"]),
    }


def _bill_lines(bills: dict[str, Any]) -> dict[str, str]:
    if not bills["calls"]:
        return {"Billed": "no bills recorded", "Over budget": ""}
    return {
        "Billed": "{billed:,} against an estimate of {estimated:,}, off by {error:.1%}".format(**bills),
        "Over budget": "{over_budget:,} of {calls:,} billed".format(**bills),
    }


def _summaries_line(summaries: dict[str, Any]) -> str:
    if not any(summaries.values()):
        return "0"
    line = "{calls:,}, costing {input_tokens:,} tokens in and {output_tokens:,} out".format(**summaries)
    return f"{line}; behind on {summaries['errors']:,} of the calls" if summaries["errors"] else line


def _recalls_line(recalls: dict[str, Any]) -> str:
    return (
        "{calls:,} of the calls, {passages:,} passages in all".format(**recalls) if recalls["calls"] else "0"
    )


def _money_lines(cache: dict[str, Any], dollars: dict[str, Any]) -> dict[str, str]:
    lines = {}
    if cache["calls"]:
        lines["Billed as cached"] = "{share:.0%}: {read:,} tokens, where {predicted:,} were reused".format(
            **cache
        )
    if cache["advice"]:
        lines["Cache misses"] = "{misses:,} calls. {advice}".format(**cache)
    if dollars["calls"]:
        lines["Spent"] = show_dollars(dollars["spent"])
        lines["Saved"] = f"about {show_dollars(dollars['saved'])}, against sending everything"
    return lines
