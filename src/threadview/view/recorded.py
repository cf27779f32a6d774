"""Rebuild what a past call was sent, from the thread and the state that the call left."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from threadview.summary.saved import SavedSummary
from threadview.thread.piece import Piece
from threadview.tokens.calibration import Calibration
from threadview.tokens.meter import meter_for
from threadview.view.fates import fates
from threadview.view.head import build_head
from threadview.view.inputs import Inputs, Limits
from threadview.view.layout import FRONT
from threadview.view.render import Renderer
from threadview.view.report import PARTS, Report
from threadview.view.state import State
from threadview.view.view import RECORDED
from threadview.view.workspace import Workspace


class Recorded(NamedTuple):
    report: Report
    pieces: list[Piece]
    """The messages that were sent. The system message lacks the instructions and pins."""
    exact: bool
    """False if an excerpt came out differently, as it may for a call that had its own `counter`."""
    scale: float
    """The report's tokens for each one that is counted afresh, because the bills corrected its figures."""


def recorded(messages: Sequence[Any], state: Any, workspace: Workspace | None = None) -> Recorded | None:
    """The call that left `state`, or `None` if the messages that it saw have since changed.

    `messages` may have grown since. Pass the same `workspace` to rebuild many calls of one thread quickly.
    """
    workspace = workspace or Workspace()
    try:
        seen = messages[: state["sent"][0]]
    except (KeyError, IndexError, TypeError):
        return None
    workspace.update(seen)
    thread = workspace.thread
    carried = State.load(state, thread)
    if carried.sent is None:
        return None
    figures = {name: carried.last[name] for name in RECORDED}
    figures["parts"] = dict.fromkeys(PARTS, 0) | figures["parts"]
    meter = meter_for(figures["model"])
    meter = meter.knowing(charges=Calibration.load(carried.calibration, meter).charges)
    workspace.count_with(meter)
    head = build_head(seen, workspace.decoder, meter, workspace.blocks, None, {}, None, {"tools": None})
    inputs = Inputs(thread, meter, Limits(figures["budget"]), head, carried, Calibration.load(None, meter))
    renderer = Renderer(inputs, workspace.blocks, workspace.ledger)
    saved = SavedSummary.load(carried.summary, thread)
    summarised = saved.summary.stop if figures["strategy"] == "summarise" else 0
    draft = renderer.exact_draft(carried.layout._replace(summary=saved.text or ""))
    workspace.blocks.prune(draft.blocks)
    quotes = list(carried.layout.recalls.get(thread.question, ()))
    report = Report(
        **figures,
        stored=len(seen),
        fates=fates(thread, workspace.decoder.sources, draft, summarised),
        recalled=quotes,
    )
    pieces = list(draft.tally.pieces)
    body = draft.blocks[FRONT:]
    reported = sum(report.parts[part] for part in {block.part for block in body})
    scale = reported / (sum(block.tokens.estimate for block in body) or 1)
    return Recorded(report, pieces, draft.body == carried.last["body"], scale)
