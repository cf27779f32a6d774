"""What each call would be sent without threadview: everything, or what `trim_messages` leaves."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, takewhile
from typing import NamedTuple

from threadview.insight.conversation import Conversation
from threadview.insight.scoring.approximate_tokens import approximate_tokens
from threadview.insight.scoring.validity import Validity
from threadview.thread.entry import Entry
from threadview.tokens.meter import meter_for


class SentRequest(NamedTuple):
    """One call's request, in estimated tokens."""

    tokens: int
    reused: int
    valid: bool
    has_question: bool
    """Whether it holds the current question."""
    kept: range = range(0)
    """For `trim_messages`, the positions of the messages that it holds after the system message."""


class Baselines:
    """Both are counted as threadview's views are, from running totals, so no call reads the whole thread.

    A call is named by its `point`: the number of messages that it saw.
    """

    def __init__(self, conversation: Conversation, model: object, *, unseen: float = 0) -> None:
        """`unseen` is the tokens of instructions and tools that were sent but are not in the conversation."""
        meter, head = meter_for(model), conversation.head(model)
        self.lenient = meter.rules.lenient
        self._entries = entries = conversation.entries
        self._users = [at for at, entry in enumerate(entries) if entry.role == "user"]
        self._instructions = [piece.entry.text for piece in head.block.pieces]
        self._after_system = int(entries[0].role == "system")
        """The position of the first message that `trim_messages` may leave out."""
        has_system = bool(self._instructions or self._after_system)
        self._tools = meter.request(**conversation.schemas, has_system=has_system).estimate + unseen
        """The tokens of a request that are in no message: its tools, its framing and `unseen`."""
        self._head = head.parts["instructions"].estimate + head.parts["pins"].estimate + self._tools
        # Some providers bill a message's reasoning only in the current turn, so there are two totals.
        past = [meter.entry(entry, current_turn=False).estimate for entry in entries]
        current = (
            meter.entry(entry, current_turn=True).estimate if entry.reasoning else tokens
            for entry, tokens in zip(entries, past, strict=True)
        )
        self._past = list(accumulate(past, initial=0.0))
        self._current = list(accumulate(current, initial=0.0))

    @property
    def fixed(self) -> float:
        """The tokens that every request has: instructions, pins and tools."""
        opening = sum(1 for _ in takewhile(lambda entry: entry.role == "system", self._entries))
        return self._head + self._past[opening]

    def whole(self, point: int) -> int:
        """The tokens of a request with all the messages before `point`."""
        return round(self._head + self._tokens(range(point), point))

    def size(self, position: int) -> float:
        """The tokens of one message. Past the end there is none."""
        return self._current[position + 1] - self._current[position] if position < len(self._entries) else 0

    def question(self, point: int) -> int | None:
        """The position of the last user message that this call saw."""
        earlier = bisect_left(self._users, point)
        return self._users[earlier - 1] if earlier else None

    def everything(self, points: Iterable[int]) -> Iterator[SentRequest]:
        validity, done = Validity(lenient=self.lenient), 0
        for point in points:
            valid = validity.extend(self._entries[done:point])
            reused = self._head + self._tokens(range(done), point) if done else 0
            yield SentRequest(self.whole(point), round(reused), valid, has_question=True)
            done = point

    def trimmed(self, points: Iterable[int], budgets: Iterable[int]) -> Iterator[SentRequest]:
        front = self._head + self._past[self._after_system]
        before: range | None = None
        validity = Validity(lenient=self.lenient)
        for point, budget in zip(points, budgets, strict=True):
            kept, question = self._kept_by_trimming(point, budget), self.question(point)
            if before is None:
                reused = 0.0
            else:
                reused = front + (self._tokens(before, point) if before.start == kept.start else 0)
            if before and before.start == kept.start and before.stop <= kept.stop:
                unchecked = before.stop
            else:
                validity, unchecked = Validity(lenient=self.lenient), kept.start
            yield SentRequest(
                tokens=round(front + self._tokens(kept, point)),
                reused=round(reused),
                valid=validity.extend(self._entries[unchecked : kept.stop]),
                has_question=question is None or question in kept,
                kept=kept,
            )
            before = kept

    def _kept_by_trimming(self, point: int, budget: int) -> range:
        """What LangChain's documented recipe keeps, with the tools' tokens taken off its budget.

        That is `trim_messages(strategy="last", include_system=True, start_on="human", end_on=("human",
        "tool"))`. Calling it would read the whole thread for each call. A test checks that the two agree.
        """
        stop = point
        while stop > self._after_system and self._entries[stop - 1].role not in ("user", "tool"):
            stop -= 1
        totals, room = self._approximate_totals, budget - round(self._tools) - self._approximate_system
        oldest_that_fits = max(bisect_left(totals, totals[stop] - room), self._after_system)
        user = bisect_left(self._users, oldest_that_fits)
        return range(min(self._users[user], stop) if user < len(self._users) else stop, stop)

    def _tokens(self, messages: range, point: int) -> float:
        """The tokens of `messages`, as they are billed in the call at `point`."""
        turn = min(max(self.question(point) or 0, messages.start), messages.stop)
        before_turn = self._past[turn] - self._past[messages.start]
        return before_turn + self._current[messages.stop] - self._current[turn]

    @cached_property
    def _approximate_totals(self) -> list[int]:
        return list(accumulate(map(approximate_tokens, self._entries), initial=0))

    @cached_property
    def _approximate_system(self) -> int:
        texts = [*self._instructions, *(entry.text for entry in self._entries[: self._after_system])]
        return approximate_tokens(Entry("system", "\n\n".join(texts))) if texts else 0
