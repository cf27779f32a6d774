"""What a rule is told about the step that it checks."""

from typing import NamedTuple

from threadview.providers.traits import Rules
from threadview.thread.piece import note
from threadview.thread.thread import Thread

CONTINUE = note(("repair", "(Continue.)"))
"""The user turn that rules add where a provider needs one."""


class Step(NamedTuple):
    thread: Thread
    position: int
    """Of the step's first message."""
    provider: Rules
    last: bool
    """Whether the request ends with this step."""
    thinks: bool = False
    """Whether the model may be set to think. It is given only for the last step."""
    systems: tuple[int, ...] = ()
    """The system messages that are sent at the end of the step."""
