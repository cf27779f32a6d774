"""What the planner asks of a policy."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from threadview.background import Steps
from threadview.view.layout import Cause, Draft, Layout
from threadview.view.report import SummaryWork


class Need(NamedTuple):
    """The room that a policy asks for. The planner compacts if the view has less than `least` to spare."""

    cause: Cause
    tokens: float
    """What a compaction should leave free."""
    least: float
    messages: int = 0


class Share(NamedTuple):
    """The tokens that a policy asks for when the cut moves."""

    firm: float = 0
    """What it keeps even if another policy has asked for all the room."""
    early: float = 0
    """What it gets before the latest step is given its room."""
    most: float = 0


class Remarks(NamedTuple):
    """What the policies add to a call's report and state."""

    warnings: Sequence[str] = ()
    summarised: int = 0
    """How many messages, from the first, the summary covers."""
    summary_work: SummaryWork = SummaryWork()
    summary_state: Any = None


class Policy:
    """One kind of content, for one view. The planner calls these methods in the order that they stand in.

    Each does nothing unless it is overridden. `ask` and `fill` are generators, so that they can wait for a
    slow call in both `view` and `aview`.
    """

    def claim(self, layout: Layout) -> Layout:
        """Add what the policy sends at the front of the view, and the room to hold back for it."""
        return layout

    def withdraw(self, layout: Layout) -> Layout:
        """Give the claim up, because the question does not fit beside it."""
        return layout

    def share(self, room: float) -> Share:
        """What the policy wants of `room` at a compaction."""
        return Share()

    def place(self, layout: Layout, tokens: float) -> Layout:
        """Add to a compaction's layout what the policy sends in the `tokens` that it was given."""
        return layout

    def align(self, draft: Draft) -> Draft:
        """Move the cut of a compaction to a better place nearby, within the budget."""
        return draft

    def ask(self, draft: Draft) -> Steps[Need | None]:
        """The room that this call needs beyond the claim."""
        yield from ()
        return None

    def fill(self, draft: Draft) -> Steps[Draft]:
        """Use the room that `draft` has, which may be less than was asked for."""
        yield from ()
        return draft

    def finish(self, draft: Draft, remarks: Remarks) -> Remarks:
        """Add to `remarks`, now that `draft` is the view."""
        return remarks
