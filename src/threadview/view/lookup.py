"""Pages of a stored thread, for a model that asks for more than its view holds.

`thread/copies.py` reads these pages back once they are stored, so a change to their form goes there too.
"""

from bisect import bisect_right

from threadview.background import Steps
from threadview.recall import Arrivals, Embedder, Measure, Shown
from threadview.thread.copies import page_text
from threadview.thread.entry import Entry
from threadview.view.workspace import Workspace

_PAGE_SHARE = 0.3  # Of the room beside the question: small enough that the view never excerpts a page.
_PAGE_LIMITS = (64, 2_000)
_CHARACTERS_PER_TOKEN = 16


def page_tokens(room: float) -> float:
    return min(max(room * _PAGE_SHARE, _PAGE_LIMITS[0]), _PAGE_LIMITS[1])


def search(
    workspace: Workspace,
    query: str,
    tokens: float,
    measure: Measure,
    embedder: Embedder | None,
    arrivals: Arrivals,
) -> Steps[str]:
    entries = workspace.thread.entries
    ranking = yield from workspace.index.search(
        entries, query, before=len(entries), embedder=embedder, arrivals=arrivals
    )
    # The question and earlier look-ups match any query that was drawn from them, and add nothing.
    echoes = {workspace.thread.question} | {
        position
        for step, results in workspace.thread.results.items()
        for number, position in results.items()
        if entries[step].calls[number].name in ("search_thread", "read_message")
    }
    quotes = ranking.select(Shown(echoes, ()), tokens, measure)
    return ranking.note(quotes) if quotes else "Nothing in this conversation matches. Try other words."


def read_page(entries: list[Entry], message: int, start: int, tokens: float, measure: Measure) -> str:
    if not 0 <= message < len(entries):
        return f"There is no stored message {message}. They are numbered 0 to {len(entries) - 1}."
    text = page_text(entries[message])
    if not 0 <= start < max(len(text), 1):
        return f"Stored message {message} has {len(text)} characters. Give a `start` below that."

    def page(stop: int) -> str:
        if stop < len(text):
            return f"{text[start:stop]}\n[continue with start={stop}; {len(text)} characters in all]"
        return f"{text[start:]}\n[end of stored message {message}]"

    stops = range(start + 1, min(len(text), start + int(tokens) * _CHARACTERS_PER_TOKEN) + 1)
    fitting = bisect_right(stops, tokens, key=lambda stop: measure(page(stop)))
    stop = start + max(fitting, 1)
    if stop < len(text) and (line_end := text.rfind("\n", (start + stop) // 2, stop)) > start:
        stop = line_end + 1
    return page(stop)
