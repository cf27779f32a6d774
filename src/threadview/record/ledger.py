"""A thread's calls and its user's messages, each read once and kept between views."""

from bisect import bisect_left
from collections.abc import Container, MutableMapping, Sequence
from functools import lru_cache

from cachetools import LRUCache

from threadview.recall import Measure
from threadview.record.action import Action
from threadview.record.files import File, History
from threadview.record.observations import call_answered_by
from threadview.record.rule_index import RuleIndex
from threadview.record.standing import announces_instructions, loads_instructions, plan_in
from threadview.record.text import identifiers, terms
from threadview.record.todo import keeps_todos
from threadview.thread.thread import Thread

_BYTES_PER_CHARACTER = 8  # Measured. Rows and lines repeat a result's text, with overhead for each.
_MOST_EXCERPTS = 8
_MOST_MESSAGES = 1_024

Excerpts = MutableMapping[tuple[str, int, Measure], str]


class Ledger:
    """It reads the thread only when a record is written, so a view that needs none pays nothing."""

    def __init__(self) -> None:
        self._actions: list[Action] = []
        self._instructions: list[Action] = []
        self._todos: list[Action] = []
        self._plans: list[Action] = []
        self._rules = RuleIndex()
        self._outputs: dict[int, None] = {}
        self._loaded: list[int] = []
        self._unanswered: list[tuple[int, int]] = []
        """The step and the number of each call that had no result when it was read."""
        self._read = 0
        self.files: dict[History, File] = {}
        """The files of the last record, by the calls that they were worked out from."""
        self.excerpts: Excerpts = LRUCache(_MOST_EXCERPTS)
        """The same long request or document is cut to the same size in record after record."""
        self.automatic: dict[int, bool] = {}
        """Whether a program sent each of the user's messages, where later ones cannot change the answer."""
        self.identifiers = lru_cache(_MOST_MESSAGES)(identifiers)
        self.terms = lru_cache(_MOST_MESSAGES)(terms)
        """These two are for messages' texts, most of which the last record searched too."""
        self.size = 0
        """Roughly the bytes held."""

    def read(self, thread: Thread, stop: int) -> None:
        """Match the first `stop` messages of `thread`, which has only grown since the last `truncate`."""
        if stop == self._read:
            return
        answered = (
            step for step, number in self._unanswered if thread.results[step].get(number, stop) < stop
        )
        self.truncate(min(stop, next(answered, stop)))
        for step in thread.steps_from(self._read):
            if step >= stop:
                break
            if thread.entries[step].role == "user":
                self._read_user(thread, step)
            else:
                self._read_calls(thread, step, stop)
        self._read = stop

    def truncate(self, length: int) -> None:
        """Forget the messages from position `length` on, and the steps whose results are among them."""
        if length >= self._read:
            return
        for action in reversed(self._actions):
            if action.position >= length:
                length = min(length, action.step)
        self._read = length
        self.files.clear()
        self.excerpts.clear()
        self.automatic.clear()
        self.identifiers.cache_clear()
        self.terms.cache_clear()
        while self._actions and self._actions[-1].step >= length:
            self.size -= _size(self._actions.pop())
        for actions in (self._instructions, self._todos, self._plans):
            del actions[bisect_left(actions, length, key=lambda action: action.step) :]
        self._rules.truncate(length)
        del self._unanswered[bisect_left(self._unanswered, (length, 0)) :]
        del self._loaded[bisect_left(self._loaded, length) :]
        self._outputs = {position: None for position in self._outputs if position < length}

    @property
    def actions(self) -> Sequence[Action]:
        return self._actions

    @property
    def instructions(self) -> Sequence[Action]:
        """The calls that loaded instructions."""
        return self._instructions

    @property
    def todos(self) -> Sequence[Action]:
        """The calls that wrote or changed a to-do list."""
        return self._todos

    @property
    def plans(self) -> Sequence[Action]:
        """The calls that put a plan forward."""
        return self._plans

    @property
    def loaded(self) -> Sequence[int]:
        """The messages in the user's role that are instructions which a call asked for."""
        return self._loaded

    @property
    def outputs(self) -> Container[int]:
        """The messages in the user's role that answer a call."""
        return self._outputs

    def rules(self, thread: Thread) -> list[tuple[int, list[str]]]:
        """The user's messages that state standing rules, as far as the thread has been read."""
        return self._rules.found(thread, self._read, self._outputs)

    def _read_user(self, thread: Thread, step: int) -> None:
        entry = thread.entries[step]
        last = self._actions[-1] if self._actions else None
        if call := call_answered_by(thread.entries, step):
            self._add(Action(step - 1, call, step, entry))
            self._outputs[step] = None
        elif last and last.position == step - 1 and len(entry.text) > 200 and announces_instructions(last):
            self._loaded.append(step)
            self._outputs[step] = None

    def _read_calls(self, thread: Thread, step: int, stop: int) -> None:
        for number, call in enumerate(thread.entries[step].calls):
            if (position := thread.results[step].get(number, stop)) < stop:
                self._add(Action(step, call, position, thread.entries[position]))
            else:
                self._add(Action(step, call, None, None))
                self._unanswered.append((step, number))

    def _add(self, action: Action) -> None:
        self._actions.append(action)
        self.size += _size(action)
        if keeps_todos(action):
            self._todos.append(action)
        elif plan_in(action):
            self._plans.append(action)
        elif loads_instructions(action):
            self._instructions.append(action)


def _size(action: Action) -> int:
    returned = len(action.result.text) if action.result else 0
    return 4_000 + _BYTES_PER_CHARACTER * (min(returned, 2_000_000) + len(action.call.arguments))
