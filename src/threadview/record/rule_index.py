"""Where the user stated standing rules. Only the ends of a long thread are searched."""

from bisect import bisect_left
from collections.abc import Container
from itertools import islice

from threadview.record.standing import rules_in
from threadview.thread.thread import Thread

_FIRST, _LATEST = 2, 64


class RuleIndex:
    def __init__(self) -> None:
        self._sentences: dict[int, list[str]] = {}
        self._first: list[int] = []
        self._latest: list[int] = []
        self._stop = 0

    def found(self, thread: Thread, stop: int, skipped: Container[int]) -> list[tuple[int, list[str]]]:
        """The first few messages with rules and then the latest, newest first, each with its rules.

        `stop` may only grow between calls of `truncate`.
        """

        def has_rules(position: int) -> bool:
            if position not in self._sentences:
                self._sentences[position] = rules_in(thread.entries[position].text)
            return bool(self._sentences[position]) and position not in skipped

        users = thread.users[bisect_left(thread.users, self._stop) : bisect_left(thread.users, stop)]
        self._first += islice(filter(has_rules, users), _FIRST - len(self._first))
        later = users[bisect_left(users, self._first[-1] + 1) :] if len(self._first) == _FIRST else []
        self._latest = [*islice(filter(has_rules, reversed(later)), _LATEST), *self._latest][:_LATEST]
        self._stop = stop
        return [(position, self._sentences[position]) for position in (*self._first, *self._latest)]

    def truncate(self, length: int) -> None:
        """Forget the messages from position `length` on."""
        if length < self._stop:
            self._first, self._latest, self._stop = [], [], 0
            self._sentences = {at: rules for at, rules in self._sentences.items() if at < length}
