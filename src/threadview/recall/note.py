"""The note that carries recalled passages."""

from collections.abc import Sequence

from threadview.thread.entry import Entry, Quote
from threadview.thread.labels import label


def render(quotes: Sequence[Quote], entries: Sequence[Entry]) -> str:
    lines = (f"{entries[at].name or entries[at].role}: {entries[at].text[a:b]}" for at, a, b in quotes)
    return label("recalled_messages", "\n".join(lines))
