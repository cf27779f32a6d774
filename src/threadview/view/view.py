"""The finished view: messages of the caller's kind, the report, and the state for the next call."""

import logging
from collections.abc import Sequence
from typing import Any, Protocol

from threadview.thread.read import is_langchain
from threadview.thread.write import create, rewrite
from threadview.tokens.calibration import billed_tokens
from threadview.view.assemble import Assembler, Draft
from threadview.view.fates import fates
from threadview.view.piece import Piece
from threadview.view.report import PARTS, Report, Strategy, SummaryWork
from threadview.view.state import Sent, State

logger = logging.getLogger("threadview")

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
    """For each of `messages`, the stored message that it came from and the text that it has now."""

    def __init__(
        self,
        messages: Sequence[Any],
        assembler: Assembler,
        draft: Draft,
        report: Report,
        summary: Any,
        monitor: Observer | None,
    ) -> None:
        thread, head = assembler.thread, assembler.head
        langchain = any(map(is_langchain, messages[-1:] or head.sources))
        self.pieces = [piece for block in draft.blocks for piece in block.pieces]
        self.messages = [
            rewrite(messages[piece.position], thread.entries[piece.position], piece.entry)
            if piece.position is not None
            else head.message(langchain=langchain)
            if piece.entry.role == "system"
            else create(piece.entry, langchain=langchain)
            for piece in self.pieces
        ]
        self.report = report
        self._fixed = head.block.tokens.upper
        self._meter, self._calibration, self._tokens, self._monitor = (
            assembler.meter,
            assembler.calibration,
            draft.tokens,
            monitor,
        )
        room = assembler.room - sum(block.tokens.upper for block in draft.blocks if block.part == "question")
        last = {name: getattr(report, name) for name in RECORDED} | {
            "parts": dict(report.parts),
            "room": int(room),
        }
        sent = Sent(len(messages), len(draft.blocks), draft.digests[-1], draft.digests[0])
        calibration = self._calibration.learn(self._tokens, None, meter=self._meter).dump()
        self.state = State(draft.layout, sent, True, calibration, summary, last).dump(thread)
        if monitor is not None:
            monitor.observe(report)

    def record(self, usage: object) -> dict[str, Any]:
        """Learn from the call's usage (OpenAI's or LangChain's; object, dict or `None`); return the state."""
        report, billed = self.report, billed_tokens(usage)
        if billed is None or report.billed is not None:
            return self.state
        report.billed = billed
        if report.over_budget:
            warning = (
                f"The call was billed {billed:,} input tokens, over its budget of {report.budget:,}; "
                f"the estimate was {report.estimate:,}."
            )
            report.warnings.append(warning)
            logger.warning(warning)
        calibration = self._calibration.learn(self._tokens, billed, meter=self._meter)
        self.state = self.state | {
            "calibration": calibration.dump(),
            "last": self.state["last"] | {"billed": billed},
        }
        if self._monitor is not None:
            self._monitor.observe_bill(report)
        return self.state

    def overflowed(self, keep: float = 0.7) -> dict[str, Any]:
        """The state to go on with after the provider refused this view as too long.

        Later views of the thread take at most `keep` of the room that this one's messages took.
        """
        ceiling = self._fixed + (self._tokens.upper - self._fixed) * keep
        return self.state | {"calibration": self._calibration._replace(ceiling=ceiling, billed=0).dump()}

    def __repr__(self) -> str:
        return f"<View: {self.report}>"


def build_report(
    assembler: Assembler, draft: Draft, summarised: int, work: SummaryWork, thread_id: str | None
) -> Report:
    thread, layout = assembler.thread, draft.layout
    estimate, upper = assembler.calibration.count(draft.tokens, extends=draft.extends)
    scale = estimate / (draft.tokens.estimate or 1)
    raw = dict.fromkeys(PARTS, 0.0) | {name: tokens.estimate for name, tokens in assembler.head.parts.items()}
    for block in draft.blocks[1:]:
        raw[block.part] += block.tokens.estimate
    parts = {name: round(tokens * scale) for name, tokens in raw.items()}
    parts[max(parts, key=lambda name: parts[name])] += estimate - sum(parts.values())
    summarised = summarised if layout.hides and assembler.summary else 0
    strategy: Strategy = (
        "summarise" if summarised else "none" if not layout.hides else "window" if layout.windowed else "trim"
    )
    return Report(
        model=assembler.meter.name,
        budget=assembler.limits.budget,
        stored=len(thread.entries),
        sent=sum(len(block.pieces) for block in draft.blocks),
        estimate=estimate,
        upper=upper,
        parts=parts,
        strategy=strategy,
        compacted=draft.compacted and layout.hides,
        reused=min(round(_reused(assembler, draft) * scale), estimate),
        whole=max(round(_whole(assembler, draft) * scale), 1) if layout.hides else estimate,
        fates=fates(thread, layout, draft.blocks, summarised),
        recalled=list(layout.recalls.get(thread.question, ())),
        summary=work,
        warnings=assembler.warnings,
        thread=thread_id,
    )


def _reused(assembler: Assembler, draft: Draft) -> float:
    sent = assembler.state.sent
    if sent is None or sent.head != draft.digests[0]:
        return 0
    shared = sent.blocks if draft.extends else 1
    if not draft.extends and (old := assembler.draft(assembler.state.layout)).extends:
        shared = sum(
            left == right for left, right in zip(old.digests[: sent.blocks], draft.digests, strict=False)
        )
    return sum(block.tokens.estimate for block in draft.blocks[:shared])


def _whole(assembler: Assembler, draft: Draft) -> float:
    """Counting a long thread whole would cost more than the view, so scale from the part that was counted."""
    thread = assembler.thread
    blocks = [block for block in draft.blocks if block.part in ("history", "question")]
    entries = [piece.entry for block in blocks for piece in block.pieces]
    characters = sum(len(entry.text) + sum(len(call.arguments) for call in entry.calls) for entry in entries)
    framing = 16  # About what a message's framing is worth, in characters.
    rate = sum(block.tokens.estimate for block in blocks) / (characters + framing * len(entries) or 1)
    stored = thread.characters(0, len(thread.entries)) - sum(
        thread.characters(at, at + 1) for at in thread.systems
    )
    return assembler.head.block.tokens.estimate + rate * (stored + framing * len(thread.entries))
