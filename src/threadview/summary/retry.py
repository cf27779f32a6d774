"""What is remembered of a summariser's failures."""

from typing import NamedTuple

_FAILURES_TO_SUSPECT = 3  # After this many, suspect the messages and not the summariser.


class SummaryRetry(NamedTuple):
    """Why the summary is behind, and when to try again.

    The pause is counted in messages, so that it holds across processes and needs no clock.
    """

    error: str
    failures: int = 0
    due_at: int = 0
    """The length of the thread at which to try again."""
    failed_stop: int = 0
    """The end of the messages that first failed."""

    @property
    def suspect_stop(self) -> int:
        """Where to end the next call's messages, to find out whether they are what it fails on."""
        return self.failed_stop if self.failures >= _FAILURES_TO_SUSPECT else 0


NO_FAILURE = SummaryRetry("")
