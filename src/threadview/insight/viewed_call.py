"""One model call, with the view that it was sent or would have been."""

import json
from collections.abc import Sequence
from typing import Literal, NamedTuple

from threadview.formats.objects import JsonObject
from threadview.thread.entry import Entry
from threadview.thread.piece import Piece
from threadview.view.report import Report

Unstored = Literal["instructions", "tools"]


class ViewedCall(NamedTuple):
    number: int
    """Counted from 1."""
    report: Report
    pieces: list[Piece]
    """The messages of the request."""
    entries: Sequence[Entry]
    """The thread that the report's message numbers refer to."""
    served: bool
    """Whether this is what was really sent, and not a replay."""
    exact: bool = True
    """False if the excerpts of a served call could not be cut again just as they were."""
    tools: str = ""
    """The definitions of the request's tools, as text."""
    unknown: tuple[Unstored, ...] = ()
    """What was sent, but is not stored and so cannot be searched."""

    def to_dict(self) -> JsonObject:
        source = "served" if self.served else "replay"
        known = {"exact": self.exact, "unknown": list(self.unknown)}
        return {"call": self.number, "source": source, **known, "report": self.report.to_dict()}


def tools_as_text(tools: Sequence[object] | None) -> str:
    """The definitions as JSON. A function or a LangChain tool is given by its name and its description."""

    def described(tool: object) -> list[object]:
        name = getattr(tool, "name", None) or getattr(tool, "__name__", None)
        return [name, getattr(tool, "description", None) or tool.__doc__]

    return json.dumps(list(tools), indent=2, ensure_ascii=False, default=described) if tools else ""
