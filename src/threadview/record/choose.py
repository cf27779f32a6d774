"""Choose the lines that are worth most for their tokens. A value counts once, however many lines show it."""

import heapq
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from threadview.recall import Measure

_LEAST_WORTH = 0.0002
"""For each token. A line that is worth less costs more on every call than it is likely to save."""
_RESERVE, _WORTH_THE_RESERVE, _ALWAYS_SPENT = 0.5, 0.003, 1_400
"""This share of a large room goes only to lines worth this much, so a record grows with what is in use."""
_CHARACTERS_PER_TOKEN = 3.2  # Enough to rank by. A line is counted when it is taken.
_MOST_CHARACTERS_PER_TOKEN = 12
_MOST_SHARING = 5


@dataclass(slots=True, eq=False)
class Item:
    text: str
    worth: float = 0
    """About how likely a coming step is to need it, apart from its `values`."""
    values: Sequence[str] = ()
    """The identifiers that it shows."""
    parent: "Item | None" = None
    """What must be shown for it to make sense, such as its call or its owner."""
    replaces_parent: bool = False
    """Whether it is a fuller form of `parent`."""
    heads_a_table: bool = False


class Choice:
    """`weights` says how likely each identifier is to be needed."""

    def __init__(self, weights: Mapping[str, float], measure: Measure) -> None:
        self._weights, self._measure = dict(weights), measure
        self._children: defaultdict[Item | None, list[Item]] = defaultdict(list)
        self._queue: list[tuple[float, int, Item]] = []
        self._offered = 0
        self.taken: dict[Item, None] = {}
        """In the order in which they were taken, so that the last can be given up first."""

    def fill(self, items: Sequence[Item], tokens: float) -> None:
        """Take the best of `items` within `tokens`."""
        reserve = min(tokens * _RESERVE, tokens - _ALWAYS_SPENT)
        for item in items:
            self._children[item.parent].append(item)
        for item in items:
            self._offer(item, self._worth_per_token(item))
        while self._queue and tokens > 4:
            _, _, item = heapq.heappop(self._queue)
            if item in self.taken:
                continue
            # Its worth can only have fallen since it was queued, so it is the best if it is still first.
            worth = self._worth_per_token(item)
            if self._queue and worth < -self._queue[0][0] * 0.9:
                self._offer(item, worth)
            elif worth < _WORTH_THE_RESERVE and tokens < reserve:
                return
            elif worth >= _LEAST_WORTH:
                tokens -= self._take_if_it_fits(self._with_parents(item), tokens)

    def _offer(self, item: Item, worth: float) -> None:
        if worth >= _LEAST_WORTH:
            self._offered += 1
            heapq.heappush(self._queue, (-worth, self._offered, item))

    def _take_if_it_fits(self, items: list[Item], tokens: float) -> float:
        """The tokens that were spent."""
        if sum(len(item.text) for item in items) > tokens * _MOST_CHARACTERS_PER_TOKEN:
            return 0
        if (cost := sum(map(self._tokens, items))) > tokens:
            return 0
        for item in reversed(items):
            self.taken[item] = None
            for value in item.values:
                self._weights.pop(value, None)
        for item in items:
            for child in self._children.get(item, ()):  # They are cheaper now.
                if child not in self.taken:
                    self._offer(child, self._worth_per_token(child))
        return cost

    def _with_parents(self, item: Item) -> list[Item]:
        needed = [item]
        while (parent := needed[-1].parent) is not None and parent not in self.taken:
            needed.append(parent)
        return needed

    def _worth_per_token(self, item: Item) -> float:
        worth, characters, values, share = 0.0, 0.0, {}, 1.0
        for each in self._with_parents(item):
            if each.heads_a_table:  # The other rows will follow the first, and share what it costs to open.
                share /= min(math.sqrt(len(self._children[each]) or 1), _MOST_SHARING)
            worth += each.worth * share
            characters += (len(each.text) + 4) * share
            if each.replaces_parent and each.parent:
                characters -= len(each.parent.text) * share
            for value in each.values:
                if value in self._weights and value not in values:
                    values[value] = self._weights[value] * share
        worth += sum(values.values())
        return worth * _CHARACTERS_PER_TOKEN / max(characters, 4)

    def _tokens(self, item: Item) -> float:
        saved = self._measure(item.parent.text) if item.replaces_parent and item.parent else -1
        return max(self._measure(item.text) - saved, 0)
