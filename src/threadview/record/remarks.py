"""What only the assistant's own words hold: an identifier, or what it found in a long text."""

import re
from collections.abc import Iterator, Sequence

from threadview.record.action import Action
from threadview.record.choose import Item
from threadview.record.scope import Scope
from threadview.record.text import around, clipped, identifiers
from threadview.thread.thread import Thread

_MESSAGES_SEARCHED = 60
_FINDING, _FINDING_HALF_LIFE = 0.06, 120
_LONG_TEXT, _LONGEST_FINDING = 600, 240
_FIGURE = re.compile(r"(?<![\w.#/-])\d[\d,.]*[\d%](?![\w/])")


def mentions(thread: Thread, scope: Scope, wanted: set[str]) -> Iterator[tuple[Item, int]]:
    """A line for each `wanted` identifier, with its position. A word in capitals there is emphasis."""
    wanted = set(wanted)
    for step in reversed(thread.steps_from(max(scope.cut - _MESSAGES_SEARCHED, 0))):
        entry = thread.entries[step]
        if not scope.has_left(step) or entry.role != "assistant":
            continue
        for line in entry.text[:20_000].splitlines():
            if found := [word for word in identifiers(line) if word in wanted and not word.isalpha()]:
                item = _remark(step, around(line, found[0], 120), 0)
                wanted.difference_update(word for word in found if word in item.text)
                yield item, step


def findings(thread: Thread, scope: Scope, actions: Sequence[Action]) -> Iterator[tuple[Item, int]]:
    """The line in which the assistant quoted a figure from the long text that it had just been given."""
    for action in actions:
        if action.data is not None or action.touches or len(action.text) < _LONG_TEXT:
            continue
        step = max(thread.results.get(action.step, {}).values(), default=action.position) + 1
        if not scope.has_left(step) or step >= scope.stop or thread.entries[step].role != "assistant":
            continue
        for line in thread.entries[step].text[:2_000].splitlines():
            if any(figure in action.text for figure in _FIGURE.findall(line)):
                worth = _FINDING * scope.recency(step, _FINDING_HALF_LIFE)
                yield _remark(step, clipped(line, _LONGEST_FINDING), worth), step
                break


def _remark(step: int, words: str, worth: float) -> Item:
    text = f"#{step} you wrote: {words}"
    return Item(text, worth, identifiers(text))
