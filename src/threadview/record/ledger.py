"""A thread's calls and its user's messages, each read once and kept between views."""

from bisect import bisect_left
from collections.abc import Sequence

from threadview.record.action import Action
from threadview.record.standing import loads_instructions, rules_in, todo_list
from threadview.thread.thread import Thread

_BYTES_PER_CHARACTER = 8  # Measured. Rows and lines repeat a result's text, with overhead for each.


class Ledger:
    """It reads the thread only when a record is written, so a view that needs none pays nothing."""

    def __init__(self) -> None:
        self._actions: list[Action] = []
        self._instructions: list[Action] = []
        self._todos: list[Action] = []
        self._rules: list[tuple[int, list[str]]] = []
        self._read = 0
        self.size = 0
        """Roughly the bytes held."""

    def read(self, thread: Thread, stop: int) -> None:
        """Match the first `stop` messages of `thread`, which has only grown since the last `truncate`."""
        if stop != self._read:
            # A call's result may have arrived since it was read, or lie beyond `stop`.
            self.truncate(min(stop, self._read))
        for step in thread.steps_from(self._read):
            if step >= stop:
                break
            entry = thread.entries[step]
            if entry.role == "user" and (rules := rules_in(entry.text)):
                self._rules.append((step, rules))
            for number, call in enumerate(entry.calls):
                position = thread.results[step].get(number, stop)
                answer = (position, thread.entries[position]) if position < stop else (None, None)
                self._add(Action(step, call, *answer))
        self._read = stop

    def truncate(self, length: int) -> None:
        """Forget the messages from position `length` on, and the recent steps that lack one of them."""
        open_steps = [
            action.step
            for action in self._actions[-256:]
            if action.result is None or action.position >= length
        ]
        self._read = length = min([length, self._read, *open_steps])
        while self._actions and self._actions[-1].step >= length:
            self.size -= _size(self._actions.pop())
        for actions in (self._instructions, self._todos):
            del actions[bisect_left(actions, length, key=lambda action: action.step) :]
        del self._rules[bisect_left(self._rules, length, key=lambda rule: rule[0]) :]

    @property
    def actions(self) -> Sequence[Action]:
        return self._actions

    @property
    def instructions(self) -> Sequence[Action]:
        """The calls that loaded instructions."""
        return self._instructions

    @property
    def todo(self) -> Action | None:
        """The call that wrote the current to-do list."""
        return self._todos[-1] if self._todos else None

    @property
    def rules(self) -> Sequence[tuple[int, list[str]]]:
        """The user's messages that hold standing rules, each with the sentences that state them."""
        return self._rules

    def _add(self, action: Action) -> None:
        self._actions.append(action)
        self.size += _size(action)
        if todo_list(action):
            self._todos.append(action)
        elif loads_instructions(action):
            self._instructions.append(action)


def _size(action: Action) -> int:
    returned = len(action.result.text) if action.result else 0
    return 4_000 + _BYTES_PER_CHARACTER * (min(returned, 300_000) + len(action.call.arguments))
