"""Check that the calls of a replay were sent the texts that the user expects."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from threadview.insight.calls import ViewedCall
from threadview.insight.conversation import Conversation
from threadview.insight.explain import holds
from threadview.insight.search import Needle


class Lack(NamedTuple):
    text: str
    calls: list[int]
    """The numbers of the calls whose view lacked it."""


class Expectations:
    """Each text must be in the last view or, with `every_call`, in each view once it has been written."""

    def __init__(self, texts: Sequence[str], *, every_call: bool) -> None:
        self.texts = texts
        self._needles = [Needle(text) for text in texts]
        self.every_call = every_call
        self.lacks: list[list[Lack]] = []
        """For each replay that was watched to its end, in order."""

    def watch(self, conversation: Conversation, calls: Iterable[ViewedCall]) -> Iterator[ViewedCall]:
        """Pass on `calls`, noting what they lack."""
        written = [self._first_written(needle, conversation) for needle in self._needles]
        lacks, last = [Lack(needle.text, []) for needle in self._needles], None
        for last in calls:
            for needle, position, lack in zip(self._needles, written, lacks, strict=True):
                if self.every_call and position < last.report.stored and not holds(last, needle):
                    lack.calls.append(last.number)
            yield last
        for needle, lack in zip(self._needles, lacks, strict=True):
            if last is not None and not lack.calls and not holds(last, needle):
                lack.calls.append(last.number)
        self.lacks.append([lack for lack in lacks if lack.calls])

    def _first_written(self, needle: Needle, conversation: Conversation) -> int:
        """The first message with the text. One in no message, such as a pin, is due from the start."""
        entries = conversation.entries if self.every_call else ()
        return next((at for at, entry in enumerate(entries) if needle.within(entry)), -1)
