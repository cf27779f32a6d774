"""Choose the lines that are worth most for their tokens. A value counts once, however many lines show it."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from threadview.recall import Measure

_CHARACTERS_PER_TOKEN = 3.2  # Enough to rank by. A line is counted when it is taken.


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
    children: list["Item"] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.parent is not None:
            self.parent.children.append(self)


class Choice:
    """`weights` says how likely each identifier is to be needed."""

    def __init__(self, weights: Mapping[str, float], measure: Measure) -> None:
        self._weights, self._measure = dict(weights), measure
        self._queue: list[tuple[float, int, Item]] = []
        self._offered = 0
        self.taken: dict[Item, None] = {}
        """In the order in which they were taken, so that the last can be given up first."""

    def fill(self, items: Sequence[Item], tokens: float, least_worth: float) -> None:
        """Take items within `tokens`, down to `least_worth` for each token."""
        for item in items:
            self._offer(item, least_worth)
        while self._queue and tokens > 4:
            _, _, item = heapq.heappop(self._queue)
            if item in self.taken:
                continue
            # Its worth can only have fallen since it was queued, so it is the best if it is still first.
            if self._queue and self._worth_per_token(item) < -self._queue[0][0] * 0.9:
                self._offer(item, least_worth)
                continue
            needed = self._with_parents(item)
            if (
                sum(len(each.text) for each in needed) > tokens * 12
                or self._worth_per_token(item) < least_worth
            ):
                continue
            if (cost := sum(map(self._tokens, needed))) <= tokens:
                tokens -= cost
                self._take(needed, least_worth)

    def _offer(self, item: Item, least_worth: float) -> None:
        if (worth := self._worth_per_token(item)) >= least_worth:
            self._offered += 1
            heapq.heappush(self._queue, (-worth, self._offered, item))

    def _take(self, items: list[Item], least_worth: float) -> None:
        for item in reversed(items):
            self.taken[item] = None
            for value in item.values:
                self._weights.pop(value, None)
        for item in items:
            for child in item.children:  # They are cheaper now.
                if child not in self.taken:
                    self._offer(child, least_worth)

    def _with_parents(self, item: Item) -> list[Item]:
        needed = [item]
        while (parent := needed[-1].parent) is not None and parent not in self.taken:
            needed.append(parent)
        return needed

    def _worth_per_token(self, item: Item) -> float:
        weights, worth, characters = self._weights, 0.0, 0
        needed = self._with_parents(item)
        for each in needed:
            worth += each.worth
            characters += len(each.text) + 4
            if each.replaces_parent and each.parent:
                characters -= len(each.parent.text)
        values = item.values if len(needed) == 1 else dict.fromkeys(v for each in needed for v in each.values)
        worth += sum([weights[value] for value in values if value in weights])
        return worth * _CHARACTERS_PER_TOKEN / max(characters, 4)

    def _tokens(self, item: Item) -> float:
        saved = self._measure(item.parent.text) if item.replaces_parent and item.parent else -1
        return max(self._measure(item.text) - saved, 0)
