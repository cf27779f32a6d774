"""Divide the messages to be summarised into transcripts that fit the summariser's window."""

from collections.abc import Iterator
from typing import NamedTuple

from threadview.recall import Measure, excerpt
from threadview.summary.prompt import body, heading, readable
from threadview.thread.entry import Entry
from threadview.thread.thread import START, Thread

_QUESTION_TOKENS = 100
_HUGE = 0.5  # A message that cannot fit in a chunk is excerpted to this share of one.


class Chunk(NamedTuple):
    stop: int
    mark: str
    entries: list[Entry]
    transcript: str
    question: str
    """What the user had asked, when the chunk starts in the middle of a tool loop."""


def chunks(thread: Thread, start: int, stop: int, tokens: float, measure: Measure) -> Iterator[Chunk]:
    while start < stop:
        question = _question(thread, start, min(_QUESTION_TOKENS, tokens / 4), measure)
        room = left = tokens - measure(question)
        texts: list[str] = []
        end = start
        for entry in thread.entries[start:stop]:
            if entry.role != "system" and (text := body(entry)):  # System messages never leave the view.
                title = heading(entry)
                if (size := measure(f"{title}\n{text}\n")) > room:
                    text = excerpt(text, room * _HUGE, measure, question=question).text
                    size = measure(f"{title}\n{text}\n")
                if texts and size > left:
                    break
                texts.append(f"{title}\n{text}")
                left -= size
            end += 1
        yield Chunk(end, f"{thread.mark(end):x}", thread.entries[start:end], "\n".join(texts), question)
        start = end


def _question(thread: Thread, start: int, tokens: float, measure: Measure) -> str:
    if (opener := thread.opener(start)) in (START, start):
        return ""
    text = readable(thread.entries[opener].text)
    return text if measure(text) <= tokens else excerpt(text, tokens, measure).text
