"""Keep the whole thread. Send each model call a view that fits."""

import importlib
from typing import TYPE_CHECKING, Any

from threadview.errors import ContextTooLarge, ThreadviewError

if TYPE_CHECKING:
    from threadview.insight.monitor import Monitor
    from threadview.memory import Memory
    from threadview.providers.prices import Prices
    from threadview.summary.summarizer import Summarizer
    from threadview.tokens.count import count_tokens
    from threadview.tokens.plan import plan_budget
    from threadview.view.report import Report
    from threadview.view.request_view import RequestView
    from threadview.view.view import View

__all__ = [
    "ContextTooLarge",
    "Memory",
    "Monitor",
    "Prices",
    "Report",
    "RequestView",
    "Summarizer",
    "ThreadviewError",
    "View",
    "count_tokens",
    "plan_budget",
]

# Loaded on first use, so that `threadview --help` does not wait for numpy.
_HOMES = {
    "Memory": "memory",
    "Monitor": "insight.monitor",
    "Prices": "providers.prices",
    "Report": "view.report",
    "RequestView": "view.request_view",
    "Summarizer": "summary.summarizer",
    "View": "view.view",
    "count_tokens": "tokens.count",
    "plan_budget": "tokens.plan",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'threadview' has no attribute {name!r}")
        return getattr(importlib.import_module(f"threadview.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
