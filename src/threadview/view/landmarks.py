"""Whether a layout can still be used after its thread was edited.

A layout holds only positions, and all text is read from the thread again. So it serves for as long as those
positions mean the same messages. That keeps the prompt cache when a message is edited that has left the view,
or when the last one carries a reminder for one call only.
"""

from typing import NamedTuple

from threadview.thread.entry import digest
from threadview.thread.thread import Thread
from threadview.view.layout import Layout


class Landmarks(NamedTuple):
    latest: int
    """The position of the thread's latest step."""
    before: str
    """A fingerprint of what the layout points at before that step."""
    after: str
    """A fingerprint of the messages from that step on."""


def landmarks(thread: Thread, layout: Layout, latest: int, stored: int) -> Landmarks:
    """Of the first `stored` messages. The work does not grow with the text in the view."""
    entries, start = thread.entries, min(layout.cut, latest - 1)
    quoted = [len(entries[quote.message].text) for quotes in layout.recalls.values() for quote in quotes]
    sizes = digest(repr([thread.characters(start, latest), thread.opener(start), quoted]))
    before, after = entries[latest - 1].digest(entries[start].digest(sizes)), 0
    for entry in entries[latest:stored]:
        after = entry.digest(after)
    return Landmarks(latest, f"{before:x}", f"{after:x}")


def before_step(thread: Thread, layout: Layout, latest: int) -> Layout | None:
    """`layout` without its choices for the step at `latest`, which has changed; or `None`."""
    if layout.cut > latest or (layout.record and layout.record.stop > len(thread.entries)):
        return None
    return layout._replace(
        masked=frozenset(at for at in layout.masked if at < latest),
        caps={step: cap for step, cap in layout.caps.items() if step < latest or step in thread.results},
        recalls={question: quotes for question, quotes in layout.recalls.items() if question < latest},
    )
