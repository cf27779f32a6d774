"""Everything that one view is made from. None of it changes while the view is planned."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from threadview.record import ToolResults
from threadview.thread.thread import Thread
from threadview.tokens.calibration import Calibration
from threadview.tokens.meter import Meter
from threadview.view.head import Head
from threadview.view.state import State


class Limits(NamedTuple):
    """The options of a `Memory` that bound a view."""

    budget: int
    max_messages: int | None = None
    keep: float | None = None
    """`None` leaves it to the planner."""
    oversize: Literal["excerpt", "refuse"] = "excerpt"
    asked: int | None = None
    """The budget that the user set. `budget` is less if the server would truncate that much."""
    has_record: bool = False
    tool_results: ToolResults = ToolResults()


@dataclass(frozen=True, slots=True)
class Inputs:
    thread: Thread
    meter: Meter
    limits: Limits
    head: Head
    state: State
    calibration: Calibration
    model_notes: str = ""
    """The notes that the model wrote for itself, labelled."""
    now: float = 0
    """Seconds since 1970."""
    compact: bool = False
    """Whether the caller asks for a compaction."""
    cache_seconds: float = 0
    """How long the request asks the provider to keep its prompt cache, if it says."""
