"""When each message was sent: by its timestamp, by its turn's, or by the day on which we first saw it."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from threadview.thread.entry import Entry, digest
from threadview.thread.thread import Thread
from threadview.thread.timestamps import parse_timestamp

_MOST_ARRIVALS = 128
"""Beyond this, the oldest days are merged into periods, so that the state stays small."""


class Period(NamedTuple):
    """Days since year 1, as `date.toordinal` counts them, with the time of day as a fraction if known."""

    first: float
    last: float


UNDATED = Period(0, 0)


class Arrival(NamedTuple):
    """The messages from `position` up to the next arrival came between two days. 0 is for unknown."""

    position: int
    first: int
    last: int
    check: int
    """A fingerprint of the message at `position`, by which it is found again if earlier ones are deleted."""


class Arrivals(NamedTuple):
    """The days on which a thread's turns came in. The view's state carries them, since messages may not."""

    days: tuple[Arrival, ...] = ()

    @classmethod
    def load(cls, text: object) -> "Arrivals":
        try:
            return _parsed(text) if isinstance(text, str) else cls()
        except ValueError:
            return cls()

    def dump(self) -> str:
        return _written(self)

    def period(self, position: int) -> Period:
        # A thread that came in on one day may be an old one being replayed, and its dates tell nothing apart.
        if len(self.days) < 2 or not (count := bisect_right(self.days, position, key=attrgetter("position"))):
            return UNDATED
        return Period(self.days[count - 1].first, self.days[count - 1].last)

    def with_question(self, thread: Thread, seen: int | None, today: int) -> "Arrivals":
        """With a question that is new dated `today`. The last call had `seen` messages, if that is known."""
        question = thread.question
        if question < (seen or 0) or question != thread.last or thread.entries[question].timestamp:
            return self
        if self.days and (self.days[-1].last >= today or self.days[-1].position >= question):
            return self
        days = list(self.days)
        start = question if seen is None else _start_of_turn(thread, seen)
        if days and seen is not None and (missed := thread.users[bisect_left(thread.users, seen)]) < start:
            days.append(Arrival(missed, 0, 0, _check(thread.entries[missed])))  # Added without a call.
        days.append(Arrival(start, today, today, _check(thread.entries[start])))
        return Arrivals(_bounded(days))

    def after_edits(self, thread: Thread) -> "Arrivals":
        """Moved to where their messages now are. The day of one that is gone is no longer claimed."""
        if not self.days:
            return self
        places: dict[int, list[int]] = {}
        for position in thread.users:
            places.setdefault(_check(thread.entries[position]), []).append(position)
        days: list[Arrival] = []
        shift = 0
        for arrival in self.days:
            expected, floor = arrival.position + shift, days[-1].position if days else -1
            if found := [position for position in places.get(arrival.check, ()) if position > floor]:
                position = min(found, key=lambda position: abs(position - expected))
                days.append(arrival._replace(position=position))
                shift = position - arrival.position
            elif days and days[-1].first and floor < expected < thread.question:
                days.append(Arrival(expected, 0, 0, _check(thread.entries[expected])))
        return Arrivals(tuple(days))


NO_ARRIVALS = Arrivals()


def periods(entries: Sequence[Entry], positions: Iterable[int], arrivals: Arrivals) -> Iterator[Period]:
    """When each of these messages, which are in order, was sent. A reply or result takes its turn's time."""
    known, period = -1, UNDATED
    for position in positions:
        for at in range(position, known, -1):
            entry = entries[at]
            if entry.timestamp and (period := _stamped(entry.timestamp)) is not UNDATED:
                break
            if entry.role == "user":
                period = arrivals.period(at) if arrivals.days else UNDATED
                break
        known = position
        yield period


@lru_cache(maxsize=4096)
def _stamped(timestamp: str) -> Period:
    """On the speaker's own clock. A timestamp that cannot be read is as good as none."""
    if (time := parse_timestamp(timestamp)) is None:
        return UNDATED
    moment = time.toordinal() + (time.hour * 60 + time.minute) / 1440
    return Period(moment, moment)


def _check(entry: Entry) -> int:
    return digest(entry.text) & 0xFFFFFF


def _start_of_turn(thread: Thread, seen: int) -> int:
    """The first of the user's messages that came together with the question."""
    start = thread.question
    while start > seen and thread.entries[start - 1].role == "user":
        start -= 1
    return start


def _bounded(days: list[Arrival]) -> tuple[Arrival, ...]:
    """While there are too many, merges the neighbours in the older half that span the fewest days."""

    def span(at: int) -> float:
        return days[at + 1].last - days[at].first if days[at].first and days[at + 1].first else math.inf

    while len(days) > _MOST_ARRIVALS:
        at = min(range(len(days) // 2), key=span)
        first, last = (0, 0) if span(at) == math.inf else (days[at].first, days[at + 1].last)
        days[at : at + 2] = [days[at]._replace(first=first, last=last)]
    return tuple(days)


@lru_cache(maxsize=256)
def _written(arrivals: Arrivals) -> str:
    """Each arrival as hexadecimal numbers: steps from the one before, its length in days, and its check."""
    words, position, day = [], 0, 0
    for arrival in arrivals.days:
        steps = (arrival.position - position, arrival.first - day, arrival.last - arrival.first)
        words.append(":".join(f"{number:x}" for number in (*steps, arrival.check)))
        position, day = arrival.position, arrival.first
    return " ".join(words)


@lru_cache(maxsize=256)
def _parsed(text: str) -> Arrivals:
    days, position, day = [], 0, 0
    for word in text.split():
        messages, later, length, check = (int(number, 16) for number in word.split(":"))
        position, day = position + messages, day + later
        if messages < 0 or not 0 <= day <= day + length <= date.max.toordinal():
            raise ValueError(f"{word!r} is not an arrival")
        days.append(Arrival(position, day, day + length, check))
    return Arrivals(tuple(days))
