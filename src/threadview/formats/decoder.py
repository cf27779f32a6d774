"""Keep a `Thread` in step with the caller's list of messages, at the cost of one comparison."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Any

from threadview.errors import InvalidInput, UnreadableBody
from threadview.formats.format import Format, Source
from threadview.formats.langchain import LangChain
from threadview.formats.markers import Marker, markers_in
from threadview.formats.snapshot import first_change, snapshots_of
from threadview.thread.entry import Entry
from threadview.thread.thread import Thread

MESSAGES = LangChain()
"""The format of a list that names none: LangChain messages and OpenAI chat dicts."""

_MALFORMED = (AttributeError, LookupError, TypeError, ValueError, RecursionError)


class AppendOnly(list[Any]):
    """Messages whose owner only adds to the end, and changes none. A `Decoder` does not compare them again.

    A replay makes thousands of views of one list, and would otherwise spend most of its time comparing.
    """


class Decoder:
    def __init__(self, format: Format = MESSAGES) -> None:
        self.format = format
        self.thread = Thread()
        self.sources: list[Source] = []
        """Where each of the thread's entries came from."""
        self.markers: dict[int, list[Marker]] = {}
        """The cache markers of each message that has any."""
        self._snapshots: list[Any] = []
        self._append_only: AppendOnly | None = None
        """The list that was last read, if it is of that kind."""

    @property
    def stored(self) -> int:
        """How many messages the caller's list has."""
        return len(self._snapshots)

    def update(self, messages: Sequence[Any]) -> int:
        """Match `messages`, and return how many entries at the front are as before."""
        unchanged = self.stored if messages is self._append_only else 0
        self._append_only = None  # In case reading fails.
        same = self._update_from(messages, unchanged)
        if isinstance(messages, AppendOnly):
            self._append_only = messages
        return same

    def _update_from(self, messages: Sequence[Any], unchanged: int) -> int:
        shared = min(len(messages), self.stored)
        changed = first_change(messages, self._snapshots, unchanged)
        while changed < shared and (stop := self._refresh(messages, changed)):
            changed = first_change(messages, self._snapshots, stop)
        if changed == len(messages) == self.stored:
            return len(self.sources)
        start = self._restart(messages, changed)
        added, snapshots = decode(self.format, messages, start), snapshots_of(messages, start)
        same = self._truncate(start)
        self._snapshots += snapshots
        self._note_markers(messages, start, len(messages))
        for source in added:
            entry, start, stop, blocks, sendable, marked_as = source
            if (held := self.thread.append(entry, marked_as)) is not entry:
                source = Source(held, start, stop, blocks, sendable, marked_as)
            self.sources.append(source)
        return same

    def entries_of(self, message: int) -> range:
        """The positions of the entries that were read from one stored message."""
        stop = bisect_right(self.sources, message, key=_start)
        return range(bisect_left(self.sources, self.sources[stop - 1].start, key=_start), stop)

    def _refresh(self, messages: Sequence[Any], changed: int) -> int | None:
        """If a changed message reads the same, as when a cache marker moves, return where its run ends."""
        positions = self.entries_of(changed)
        old = self.sources[positions.start : positions.stop]
        start, stop = old[0].start, old[0].stop
        new = decode(self.format, messages, start, start + 1)
        if list(map(_reading, new)) != list(map(_reading, old)):
            return None
        # The entries stay the same objects, by which an unchanged one is known.
        self.sources[positions.start : positions.stop] = [
            source._replace(entry=kept.entry) for source, kept in zip(new, old, strict=True)
        ]
        self._snapshots[start:stop] = snapshots_of(messages, start, stop)
        self._note_markers(messages, start, stop)
        return stop

    def _restart(self, messages: Sequence[Any], changed: int) -> int:
        """Where to read from: a changed, added or removed message may belong to the run before it."""
        if changed == 0:
            return 0
        previous = self.sources[self.entries_of(changed - 1).start]
        is_whole = previous.stop == changed == _run_end(self.format, messages, previous.start)
        return changed if is_whole else previous.start

    def _note_markers(self, messages: Sequence[Any], start: int, stop: int) -> None:
        for position in range(start, stop):
            if found := markers_in(messages[position]):
                self.markers[position] = found
            elif self.markers:
                self.markers.pop(position, None)

    def _truncate(self, start: int) -> int:
        """Forget the messages from `start` on, and return how many entries are left."""
        if start == self.stored:
            return len(self.sources)
        length = bisect_left(self.sources, start, key=_start)
        self.thread.truncate(length)
        del self.sources[length:], self._snapshots[start:]
        self.markers = {position: found for position, found in self.markers.items() if position < start}
        return length


def _start(source: Source) -> int:
    return source.start


def _reading(source: Source) -> tuple[object, ...]:
    entry = source.entry._replace(answers=None)  # The thread adds that.
    return entry, source.stop, source.marked_as or entry


def _run_end(format: Format, messages: Sequence[Any], start: int) -> int | None:
    try:
        return format.run_end(messages, start)
    except _MALFORMED:
        return None  # Decoding the run will say what is wrong.


def decode(
    format: Format, messages: Sequence[Any], start: int = 0, stop: int | None = None, offset: int = 0
) -> list[Source]:
    """The entries of the runs that begin from `start` up to `stop`. Errors add `offset` to a position."""
    sources: list[Source] = []
    stop = len(messages) if stop is None else stop
    try:
        while start < stop:
            end = format.run_end(messages, start)
            sources += format.decode(messages, start, end)
            start = end
    except _MALFORMED as error:
        cause = error if isinstance(error, InvalidInput) else f"it is malformed ({error!r})"
        advice = (
            'Pass LangChain messages, or OpenAI chat dicts such as {"role": "user", "content": "Hi"}'
            if format is MESSAGES
            else f"It was read in the {format.name} format: correct it, or pass the right `format`"
        )
        raise UnreadableBody(
            f"Cannot read messages[{start + offset}], a {type(messages[start]).__name__}: {cause}. {advice}."
        ) from error
    return sources


def read(message: Any, position: int = 0, format: Format = MESSAGES) -> Entry:
    """The first entry of one message. `position` only names it in errors."""
    return decode(format, [message], offset=position)[0].entry


def decode_thread(messages: Sequence[Any], format: Format = MESSAGES) -> Thread:
    decoder = Decoder(format)
    decoder.update(messages)
    return decoder.thread
