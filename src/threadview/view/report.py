"""What one call was sent, and why."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from threadview.formats import Usage
from threadview.providers.caching import shortest_cached
from threadview.thread.entry import Quote
from threadview.thread.piece import Fate
from threadview.view.spending import Dollars, dollars_of

Strategy = Literal["none", "trim", "window", "summarise"]
PARTS = ("instructions", "pins", "tools", "summary", "record", "history", "recall", "question")
_FIGURES = (
    *("model", "thread", "budget", "stored", "sent", "strategy", "compacted"),
    *("estimate", "upper", "reused", "whole", "billed", "cached", "cache_written", "output", "over_budget"),
)


class Span(NamedTuple):
    """Stored messages `start` up to, but not including, `stop` met the same fate for the same reason."""

    start: int
    stop: int
    fate: Fate
    reason: str


class SummaryWork(NamedTuple):
    """What the summariser did for this call."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    error: str | None = None
    """Why the summary is behind the thread, if it is."""


@dataclass(slots=True)
class Report:
    model: str
    budget: int
    stored: int
    """Messages in the thread."""
    sent: int
    """Messages in the view, the system message and notes included."""
    estimate: int
    upper: int
    """The bound that was held against the budget."""
    parts: dict[str, int]
    """`estimate`, split by `PARTS`. The current turn's tool steps are history; the task is a pin."""
    strategy: Strategy
    compacted: bool = False
    """Whether this call took a compaction step."""
    reused: int = 0
    """Estimated tokens at the front that are the same as in the last call, for a prompt cache to reuse."""
    whole: int = 0
    """Roughly the tokens that sending everything would take."""
    fates: list[Span] = field(default_factory=list)
    """Every stored message, in order, in runs."""
    recalled: list[Quote] = field(default_factory=list)
    """The passages that were brought back for the current question."""
    summary: SummaryWork = field(default_factory=SummaryWork)
    warnings: list[str] = field(default_factory=list)
    billed: int | None = None
    """Input tokens as the provider billed them, once `View.record` has been called."""
    thread: str | None = None
    cached: int | None = None
    """How many of `billed` were read from the provider's cache, if the bill says."""
    cache_written: int = 0
    """How many of `billed` were written to it."""
    output: int = 0
    """The billed tokens of the reply."""
    whole_before: int = 0
    """`whole` as it was in the last call: what a cache could hold if everything were sent."""

    def add_bill(self, bill: Usage) -> None:
        self.billed, self.cache_written, self.output = bill.input, bill.cache_write, bill.output
        self.cached = bill.cached if bill.tells_cache or bill.cached else None

    @property
    def dollars(self) -> Dollars | None:
        """What the call cost and saved at list prices, once it is billed, if its model has a price."""
        return dollars_of(self)

    @property
    def missed_cache(self) -> bool:
        """Whether it repeated a prefix that is long enough to cache, and none was billed as cached."""
        return self.cached == 0 and self.reused >= shortest_cached(self.model)

    @property
    def over_budget(self) -> bool:
        return self.billed is not None and self.billed > self.budget

    def fate(self, message: int) -> Span:
        """The run that holds stored message number `message`, counted from 0."""
        position = range(self.stored)[message]
        return self.fates[bisect_right(self.fates, position, key=lambda span: span.start) - 1]

    def to_dict(self) -> dict[str, Any]:
        """The report as plain JSON."""
        return {name: getattr(self, name) for name in self.__slots__} | {
            "parts": dict(self.parts),
            "fates": [span._asdict() for span in self.fates],
            "recalled": [quote._asdict() for quote in self.recalled],
            "summary": self.summary._asdict(),
            "warnings": list(self.warnings),
            "over_budget": self.over_budget,
            "dollars": (dollars := self.dollars) and dollars._asdict(),
        }

    def figures(self) -> dict[str, str | float | None]:
        """The report as one flat dict, with no text from any message, for traces and metrics."""
        dollars = self.dollars
        return {name: getattr(self, name) for name in _FIGURES} | {
            **{f"parts.{part}": tokens for part, tokens in self.parts.items()},
            "recalled": len(self.recalled),
            "summary_calls": self.summary.calls,
            "warnings": len(self.warnings),
            "dollars_spent": dollars and dollars.spent,
            "dollars_saved": dollars and dollars.saved,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Report":
        report = cls(**{name: data[name] for name in cls.__slots__ if name in data})
        report.parts = dict.fromkeys(PARTS, 0) | report.parts
        report.fates = [Span(**span) for span in data["fates"]]
        report.recalled = [Quote(**quote) for quote in data["recalled"]]
        report.summary = SummaryWork(**data["summary"])
        return report

    def __str__(self) -> str:
        billed = "unknown" if self.billed is None else f"{self.billed:,}"
        return (
            f"sent {self.sent:,} / stored {self.stored:,} messages, estimate {self.estimate:,}, "
            f"billed {billed}{' (over)' if self.over_budget else ''}, budget {self.budget:,}, "
            f"strategy {self.strategy}"
            + (f", recalled {len(self.recalled)}" if self.recalled else "")
            + (f", cached {self.cached:,}" if self.cached else "")
        )
