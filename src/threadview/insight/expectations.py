"""Check that the calls of a replay were sent the texts that the user expects."""

from collections.abc import Sequence
from typing import NamedTuple

from threadview.insight.conversation import Conversation
from threadview.insight.explain import holds
from threadview.insight.search import Needle
from threadview.insight.viewed_call import ViewedCall


class Expectations(NamedTuple):
    """Each text must be in the last view or, with `every_call`, in each view once it has been written."""

    texts: Sequence[str] = ()
    every_call: bool = False


class MissingText(NamedTuple):
    text: str
    calls: list[int]
    """The numbers of the calls whose view lacked it."""


class ExpectedText:
    """Follows one text through the calls of one replay."""

    def __init__(self, text: str, conversation: Conversation, *, every_call: bool) -> None:
        self._needle = Needle(text)
        self._written_at = self._first_position(conversation) if every_call else None
        self._lacking: list[int] = []

    def check(self, call: ViewedCall) -> None:
        is_due = self._written_at is not None and self._written_at < call.report.stored
        if is_due and not holds(call, self._needle):
            self._lacking.append(call.number)

    def missing(self, last: ViewedCall) -> MissingText | None:
        """Once every call has been checked, those that lacked the text, if any did."""
        if self._lacking:
            return MissingText(self._needle.text, self._lacking)
        return None if holds(last, self._needle) else MissingText(self._needle.text, [last.number])

    def _first_position(self, conversation: Conversation) -> int:
        """The first message with the text. One in no message, such as a pin, is due from the start."""
        return next((at for at, entry in enumerate(conversation.entries) if self._needle.within(entry)), -1)
