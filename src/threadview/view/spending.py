"""What a call cost, and what sending everything would have."""

from typing import TYPE_CHECKING, NamedTuple

from threadview.providers.caching import shortest_cached
from threadview.providers.prices import Prices, prices_for

if TYPE_CHECKING:
    from threadview.view.report import Report


class Dollars(NamedTuple):
    spent: float
    """The call's input and output, as billed."""
    saved: float
    """Against sending everything. A compaction rewrites the cache, so on that call it can be below zero."""


def dollars_of(report: "Report", own_prices: Prices | None = None) -> Dollars | None:
    """`None` until the bill is recorded, and for a model with no known price."""
    if report.billed is None or (prices := own_prices or prices_for(report.model, report.billed)) is None:
        return None
    cached, written, output = report.cached or 0, report.cache_written, report.output
    spent = prices.dollars(report.billed, cached=cached, written=written, output=output)
    if report.whole <= report.estimate:
        return Dollars(spent, 0.0)
    whole = report.billed + report.whole - report.estimate
    whole_cached = max(min(report.whole_before, whole), cached) if _cache_worked(report, prices) else cached
    # What is not read from the cache is written to it, as far as that was so in the real call.
    whole_written = (whole - whole_cached) * written / max(report.billed - cached, 1)
    prices = own_prices or prices_for(report.model, whole) or prices
    everything = prices.dollars(whole, cached=whole_cached, written=whole_written, output=output)
    return Dollars(spent, everything - spent)


def _cache_worked(report: "Report", prices: Prices) -> bool:
    """Whether a longer request would have found its front in the cache. In doubt, it would have."""
    if report.cached is None:
        return False
    if report.reused >= shortest_cached(report.model):
        return report.cached >= report.reused / 2
    return bool(report.cached or report.cache_written or prices.cache_write is None)
