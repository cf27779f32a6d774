"""Running figures for the calls that a `Memory` serves."""

import logging
import threading
from collections import deque
from collections.abc import Callable

from cachetools import LRUCache

from threadview.errors import InvalidInput
from threadview.formats.objects import JsonObject
from threadview.insight.call_totals import CallTotals
from threadview.providers.prices import Prices, load_table
from threadview.view.report import Report
from threadview.view.spending import dollars_of

logger = logging.getLogger("threadview")

MOST_THREADS = 10_000
MOST_RECENT = 1_000
_PER_CALL = ("thread", "budget", "estimate", "billed", "cached", "strategy", "compacted")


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
        self._all = CallTotals()
        self._threads = LRUCache[str, CallTotals](MOST_THREADS)
        self._recent = deque[Report](maxlen=MOST_RECENT)

    def observe(self, report: Report) -> None:
        """Count a view that has just been made."""
        with self._lock:
            self._recent.append(report)
            for totals in self._totals_with(report):
                totals.add_view(report)

    def observe_bill(self, report: Report) -> None:
        """Count the bill of a view that was observed earlier."""
        dollars = dollars_of(report, self._prices)
        with self._lock:
            for totals in self._totals_with(report):
                totals.add_bill(report, dollars)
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

    def to_dict(self, thread: object = None) -> JsonObject:
        """The figures of one thread, or of all, as plain JSON. A ratio with nothing to go on is `None`."""
        with self._lock:
            figures, recent = self._totals_of(thread).to_dict(), self._recent_of(thread)
        return figures | {"recent": [{key: getattr(report, key) for key in _PER_CALL} for report in recent]}

    def text(self, thread: object = None) -> str:
        """The figures of one thread, or of all, as a few lines to read."""
        with self._lock:
            return self._totals_of(thread).text([report.estimate for report in self._recent_of(thread)])

    def __str__(self) -> str:
        return self.text()

    def _totals_with(self, report: Report) -> list[CallTotals]:
        """The totals that the call counts towards."""
        if report.thread is None:
            return [self._all]
        return [self._all, self._threads.setdefault(str(report.thread), CallTotals())]

    def _totals_of(self, thread: object) -> CallTotals:
        return self._all if thread is None else self._threads.get(str(thread), CallTotals())

    def _recent_of(self, thread: object) -> list[Report]:
        return [report for report in self._recent if thread is None or str(report.thread) == str(thread)]
