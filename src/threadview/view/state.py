"""What one call leaves for the next: plain JSON whose size follows the budget, not the thread."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from typing import Any, NamedTuple

from threadview.recall import Arrivals
from threadview.record import ToolResults
from threadview.thread.entry import Quote, digest
from threadview.thread.thread import Thread
from threadview.view.landmarks import Landmarks, before_step, landmarks
from threadview.view.layout import Layout, RecordPlan

VERSION = 2


class Sent(NamedTuple):
    """The last view, as far as the next one needs to know it."""

    stored: int
    blocks: int
    digest: int
    head: int
    tail: bool
    """Whether it ended on messages that were never stored, so that no later view can extend it."""


class State(NamedTuple):
    layout: Layout = Layout()
    sent: Sent | None = None
    """`None` when there was no state, or it did not match the thread."""
    given: bool = False
    calibration: Any = None
    summary: Any = None
    last: Mapping[str, Any] = {}
    """The figures of the last call's report."""
    arrivals: Arrivals = Arrivals()
    """The days on which turns came in. They outlive edits, since nothing else could give them again."""
    time: int = 0
    """When the last call was made, in seconds since 1970; 0 if that is not known."""
    edited: bool = False
    """Whether the thread has been edited since, in a way that the layout outlives."""

    @classmethod
    def load(cls, data: object, thread: Thread) -> "State":
        """The parts of `data` that still hold for `thread`. Anything unusable is only a lost hint."""
        if not isinstance(data, Mapping) or data.get("version") not in (1, VERSION):
            return cls()
        state = cls(given=True, calibration=data.get("calibration"), summary=data.get("summary"))
        arrivals = Arrivals.load(data.get("arrivals"))
        with suppress(KeyError, IndexError, TypeError, ValueError):
            stored = data["sent"][0]
            if stored <= len(thread.entries) and data["check"] == _check(
                thread, data["layout"], data["sent"]
            ):
                return state._with_last_call(data, thread)._replace(arrivals=arrivals)
            if "landmarks" in data:
                state = state._with_last_call(data, thread)._after_edits(data, thread) or state
        return state._replace(arrivals=arrivals.after_edits(thread))

    def _with_last_call(self, data: Mapping[str, Any], thread: Thread) -> "State":
        fields = data["layout"] if data["version"] == VERSION else _from_version_1(data["layout"], thread)
        stored, blocks, view, head, tail = data["sent"]
        return self._replace(
            layout=_load_layout(fields, thread),
            sent=Sent(stored, blocks, int(view, 16), int(head, 16), tail),
            last=dict(data["last"]),
            time=int(data.get("time", 0)),
        )

    def _after_edits(self, data: Mapping[str, Any], thread: Thread) -> "State | None":
        """`None` if the edits have moved what the layout points at."""
        assert self.sent is not None
        *fields, seal = data["landmarks"]
        then = Landmarks(*fields)
        if seal != _seal(data["layout"], data["sent"], then) or then.latest >= len(thread.entries):
            return None
        now = landmarks(thread, self.layout, then.latest, self.sent.stored)
        if now == then:
            return self._replace(edited=True)
        if now.before == then.before and (layout := before_step(thread, self.layout, then.latest)):
            return self._replace(layout=layout, sent=self.sent._replace(stored=then.latest), edited=True)
        return None

    def asked_on(self, day: date, thread: Thread) -> "State":
        """With the thread's question dated `day`, if it is new and has no timestamp."""
        seen = self.sent.stored if self.sent else None
        return self._replace(arrivals=self.arrivals.with_question(thread, seen, day.toordinal()))

    def dump(self, thread: Thread) -> dict[str, Any]:
        assert self.sent is not None
        layout = _dump_layout(self.layout, thread)
        # Digests are written in hexadecimal, because JavaScript clients round large integers.
        sent = [
            self.sent.stored,
            self.sent.blocks,
            f"{self.sent.digest:x}",
            f"{self.sent.head:x}",
            self.sent.tail,
        ]
        data = {
            "version": VERSION,
            "check": _check(thread, layout, sent),
            "layout": layout,
            "sent": sent,
            "calibration": self.calibration,
            "summary": self.summary,
            "last": dict(self.last),
            "arrivals": self.arrivals.dump(),
            "time": self.time,
        }
        if self.layout.hides and thread.last > 0:
            marks = landmarks(thread, self.layout, thread.last, self.sent.stored)
            data["landmarks"] = [*marks, _seal(layout, sent, marks)]
        return data


def _dump_layout(layout: Layout, thread: Thread) -> list[Any]:
    """All but the summary, which has a part of the state to itself."""
    caps = [list(cap) for cap in layout.caps.items()]
    recalls = [[question, _text(quotes, thread)] for question, quotes in layout.recalls.items()]
    record = layout.record and [layout.record.stop, layout.record.tokens, *map(list, layout.record.tools)]
    return [layout.cut, sorted(layout.masked), caps, recalls, layout.thinking, layout.windowed, record]


def _load_layout(fields: list[Any], thread: Thread) -> Layout:
    cut, masked, caps, recalls, thinking, windowed, record = fields
    quotes = {question: _quotes(text, thread) for question, text in recalls}
    if record:
        stop, tokens, kept, dropped = record
        record = RecordPlan(stop, tokens, ToolResults(tuple(kept), tuple(dropped)))
    return Layout(cut, frozenset(masked), dict(caps), quotes, thinking, windowed, record)


def _from_version_1(fields: list[Any], thread: Thread) -> list[Any]:
    """It had no record, and masked the results of all steps before one position."""
    cut, mask, *rest = fields
    steps = [step for step in thread.steps_from(thread.opener(cut)) if step < mask]
    masked = [position for step in steps for position in thread.results.get(step, {}).values()]
    return [cut, masked, *rest, None]


def _check(thread: Thread, layout: list[Any], sent: list[Any]) -> str:
    return f"{digest(repr([layout, sent]), thread.mark(sent[0])):x}"


def _seal(layout: list[Any], sent: list[Any], marks: Landmarks) -> str:
    """Tells a damaged state from an edited thread, since `_check` fails for both."""
    return f"{digest(repr([layout, sent, *marks])):x}"


def _text(quotes: tuple[Quote, ...], thread: Thread) -> str:
    """Such as "12 40:100:300": most quotes are of whole messages, which need only their number."""
    entries = thread.entries
    return " ".join(
        [
            str(at) if not start and end == len(entries[at].text) else f"{at}:{start}:{end}"
            for at, start, end in quotes
        ]
    )


def _quotes(text: str, thread: Thread) -> tuple[Quote, ...]:
    entries = thread.entries
    return tuple(
        [
            Quote(*map(int, word.split(":")))
            if ":" in word
            else Quote(at := int(word), 0, len(entries[at].text))
            for word in text.split()
        ]
    )
