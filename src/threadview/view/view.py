"""The finished view: messages of the caller's kind, the report, and the state for the next call."""

import logging
from typing import Any, Protocol

from threadview.formats import read_usage
from threadview.providers.caching import why_no_hits
from threadview.thread.entry import Entry
from threadview.thread.piece import Piece
from threadview.tokens.calibration import looks_summed
from threadview.tokens.media import unread_files
from threadview.view.planner import Plan
from threadview.view.render import Renderer
from threadview.view.report import Report
from threadview.view.state import Sent, State
from threadview.view.telemetry import add_span

logger = logging.getLogger("threadview")

MISSES_TO_WARN = 3
RECORDED = (
    "model",
    "budget",
    "sent",
    "estimate",
    "upper",
    "parts",
    "strategy",
    "compacted",
    "reused",
    "whole",
    "billed",
)
"""The figures of a report that the state keeps, so that a checkpoint can explain its call."""


class Observer(Protocol):
    def observe(self, report: Report) -> None: ...

    def observe_bill(self, report: Report) -> None: ...


class View:
    """What to send for one model call."""

    messages: list[Any]
    """Of the same kind as the thread's. A message that needed no change is the caller's own object."""
    report: Report
    state: dict[str, Any]
    """Plain JSON, to pass to the next call for this thread."""
    pieces: list[Piece]
    """What is sent, entry by entry: where each came from, and the text that it has now.

    Our notes are entries of their own here, even where they are sent inside the user's message.
    """

    def __init__(
        self,
        messages: list[Any],
        renderer: Renderer,
        plan: Plan,
        report: Report,
        monitor: Observer | None,
    ) -> None:
        inputs, draft = renderer.inputs, plan.draft
        thread, head = inputs.thread, inputs.head
        self.messages = messages
        self.pieces = draft.tally.pieces + [Piece(None, entry) for _, entry in head.tail]
        start = len(head.block.pieces)
        self.pieces[start:start] = [Piece(None, entry) for _, entry in head.lead]
        self.report = report
        self._cache_misses: int = inputs.state.last.get("cache_misses", 0)
        self._fixed = head.block.tokens.upper
        self._meter, self._calibration = inputs.meter, inputs.calibration
        self._billed_before = (
            inputs.state.sent.stored if inputs.state.sent and inputs.calibration.billed else 0
        )
        self._tokens, self._monitor = draft.tokens, monitor
        room = renderer.room(draft.layout) - sum(
            block.tokens.upper for block in draft.tally.unusual_blocks if block.part == "question"
        )
        last = {name: getattr(report, name) for name in RECORDED} | {
            "parts": dict(report.parts),
            "room": int(room),
            "body": draft.body,
        }
        sent = Sent(
            len(thread.entries), len(draft.blocks), draft.digests[-1], draft.digests[0], bool(head.tail)
        )
        calibration = self._calibration.learn(self._tokens, None, meter=self._meter).dump()
        self.state = State(
            draft.layout,
            sent,
            True,
            calibration,
            plan.remarks.summary_state,
            last,
            inputs.state.arrivals,
            int(inputs.now),
        ).dump(thread)
        if monitor is not None:
            monitor.observe(report)

    def record(self, usage: object) -> dict[str, Any]:
        """Learn from the call's usage, and return the state.

        `usage` may be any provider's or LangChain's, as an object or a dict, or the whole reply, or `None`.
        """
        report, bill = self.report, read_usage(usage)
        if bill is None or report.billed is not None:
            return self.state
        report.add_bill(bill)
        billed = bill.input
        unread = unread_files(self._not_yet_billed()) if billed > report.upper else []
        summed = bill.summed or looks_summed(billed, report.upper, self._meter, unread)
        if report.over_budget:
            self._warn_of_bill(billed, summed=summed)
        calibration = self._calibration.learn(
            self._tokens, None if summed else billed, meter=self._meter, unread=unread
        )
        self.state = self.state | {
            "calibration": calibration.dump(),
            "last": self.state["last"] | {"billed": billed} | self._count_cache_misses(),
        }
        self._announce_bill()
        return self.state

    def _count_cache_misses(self) -> dict[str, int]:
        """For the state: the calls in a row that missed the cache. One or two may be down to a pause."""
        report = self.report
        misses = 0 if report.cached else min(self._cache_misses + report.missed_cache, MISSES_TO_WARN + 1)
        if misses == MISSES_TO_WARN and report.missed_cache:
            warning = (
                f"{misses} calls in a row repeated the front of the call before, this one {report.reused:,} "
                f"tokens of it, and none was billed as cached. {why_no_hits(report.model)}"
            )
            report.warnings.append(warning)
            logger.warning(warning)
        return {"cache_misses": misses} if misses else {}

    def _announce_bill(self) -> None:
        add_span("threadview.bill", self.report)
        if self._monitor is not None:
            self._monitor.observe_bill(self.report)

    def overflowed(self, keep: float = 0.7) -> dict[str, Any]:
        """The state to go on with after the provider refused this view as too long.

        The next views of the thread take at most `keep` of the room that this one's messages took. After
        some accepted calls that limit rises again.
        """
        return self.state | {
            "calibration": self._calibration.overflowed(self._tokens, self._fixed, keep).dump()
        }

    def _not_yet_billed(self) -> list[Entry]:
        """The entries of this view that the last call's bill did not cover."""
        start = self._billed_before
        return [piece.entry for piece in self.pieces if piece.position is None or piece.position >= start]

    def _warn_of_bill(self, billed: int, *, summed: bool) -> None:
        report = self.report
        cause = " The provider ran its own tools, and billed the request again after each." if summed else ""
        warning = (
            f"The call was billed {billed:,} input tokens, over its budget of {report.budget:,}; "
            f"the estimate was {report.estimate:,}.{cause}"
        )
        report.warnings.append(warning)
        logger.warning(warning)

    def __repr__(self) -> str:
        return f"<View: {self.report}>"
