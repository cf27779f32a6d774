"""Divide the messages to be summarised into transcripts that fit the summariser's window."""

from typing import NamedTuple

from threadview.recall import excerpt
from threadview.summary.bounds import Bounds
from threadview.summary.prompt import body, heading, readable
from threadview.summary.summarizer import Summarizer
from threadview.summary.summary import Summary
from threadview.thread.entry import Entry
from threadview.thread.thread import START, Thread
from threadview.tokens.meter import Meter

_MOST_CHUNKS = 4
_INSTRUCTION_TOKENS = 260
_SHORTEST_ANSWER = 150
_QUESTION_TOKENS = 100
_HUGE = 0.5  # A message that cannot fit in a chunk is excerpted to this share of one.
_SHORT_CHUNK = 0.4  # A last chunk under this share of the one before is not worth a call yet.


class Chunk(NamedTuple):
    """The messages for one call to the summariser."""

    stop: int
    mark: str
    entries: list[Entry]
    transcript: str
    question: str
    """What the user had asked, when the chunk starts in the middle of a tool loop."""


class Chunker(NamedTuple):
    thread: Thread
    summarizer: Summarizer
    meter: Meter
    """The view's."""
    bounds: Bounds

    def chunks(self, summary: Summary, stop: int, split: int = 0) -> list[Chunk]:
        """The first few chunks between the end of `summary` and `stop`. None of them spans `split`."""
        answer = max(2 * self.bounds.section, _SHORTEST_ANSWER)
        room = self.summarizer.window - _INSTRUCTION_TOKENS - answer
        found: list[Chunk] = []
        start, known = summary.stop, self._measure(summary._replace(details=()).render())
        while start < stop and len(found) < _MOST_CHUNKS:
            found.append(self._chunk(start, split if start < split < stop else stop, room - known))
            start, known = found[-1].stop, max(known, self.bounds.tokens)
        return found

    def without_short_last_chunk(self, summary: Summary, stop: int) -> int:
        """`stop`, or a little before it if that saves a call."""
        if self.thread.characters(summary.stop, stop) < self.summarizer.window:
            return stop
        *whole, last = self.chunks(summary, stop)
        if not whole or last.stop != stop:
            return stop
        is_short = len(last.transcript) < len(whole[-1].transcript) * _SHORT_CHUNK
        return whole[-1].stop if is_short else stop

    def _measure(self, text: str) -> float:
        if self.summarizer.window_is_assumed:  # That is a cautious figure, and needs no cautious count too.
            return self.meter.text(text).estimate
        return self.summarizer.meter.measure(text)

    def _chunk(self, start: int, stop: int, tokens: float) -> Chunk:
        """As many of the messages from `start` to `stop` as fit `tokens`, and at least one."""
        thread, measure = self.thread, self._measure
        question = self._question(start, min(_QUESTION_TOKENS, tokens / 4))
        room = left = tokens - measure(question)
        texts: dict[int, str] = {}
        for position in range(start, stop):
            entry = thread.entries[position]
            if entry.role == "system" or not (text := body(entry)):  # System messages never leave the view.
                continue
            title = heading(entry)
            if (size := measure(f"{title}\n{text}\n")) > room:
                text = excerpt(text, room * _HUGE, measure, question=question).text
                size = measure(f"{title}\n{text}\n")
            if texts and size > left:
                # Results stay with their call where they can.
                stop = step if (step := thread.caller.get(position, position)) > min(texts) else position
                break
            texts[position], left = f"{title}\n{text}", left - size
        transcript = "\n".join(text for position, text in texts.items() if position < stop)
        return Chunk(stop, f"{thread.mark(stop):x}", thread.entries[start:stop], transcript, question)

    def _question(self, start: int, tokens: float) -> str:
        if (opener := self.thread.opener(start)) in (START, start):
            return ""
        text = readable(self.thread.entries[opener].text)
        return text if self._measure(text) <= tokens else excerpt(text, tokens, self._measure).text
