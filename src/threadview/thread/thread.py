"""A thread's entries and structure. `formats.Decoder` keeps it in step with the caller's list."""

from bisect import bisect_left, bisect_right

from threadview.thread import server_blocks
from threadview.thread.copies import QuoteChecker
from threadview.thread.entry import Entry

START = -1
"""Stands for the user message that a thread lacks when the assistant spoke first."""

_LATE_RESULT_STEPS = 16
_BYTES_PER_MESSAGE = 700  # Measured: the snapshot, the entry and the lists below.


class Thread:
    """A *step* is a user message, or an assistant message with the results of its calls.

    Steps are named by the position of their first message, and a view keeps or drops them whole.
    """

    def __init__(self) -> None:
        self.name: str | None = None
        """What the latest caller called it, by which caches forget it when it is deleted."""
        self.owner: str | None = None
        """Who sent it, where one process serves several callers. Caches keep theirs apart."""
        self.entries: list[Entry] = []
        self.steps: list[int] = []
        self.users: list[int] = []
        self.systems: list[int] = []
        self.thinkers: list[int] = []
        """The steps that hold Claude's thinking blocks."""
        self.compactions: list[int] = []
        """The steps that hold a provider's own summary of all before them."""
        self.halves: dict[int, server_blocks.Halves] = {}
        """The steps that hold a server tool's call without its result, or the other way round."""
        self.results: dict[int, dict[int, int]] = {}
        """For each step with calls: the position of the result of its nth call."""
        self.caller: dict[int, int] = {}
        """The step of each result that has one."""
        self.stale_copies: dict[int, Entry] = {}
        """Results that quote messages which have since changed, as stored. `entries` lacks those quotes."""
        self._quote_checker = QuoteChecker(self.entries)
        self._uses: dict[str, list[tuple[int, int]]] = {}
        """For each call id, the calls that have it: their steps, and their numbers within those."""
        self._with_media: list[int] = []
        self._marks = [0]
        self._characters = [0]
        self._other_bytes = [0]

    @property
    def question(self) -> int:
        """The latest user message."""
        return self.users[-1] if self.users else START

    @property
    def last(self) -> int:
        """The latest step."""
        return self.steps[-1] if self.steps else START

    @property
    def has_media(self) -> bool:
        return bool(self._with_media)

    def mark(self, length: int) -> int:
        """A fingerprint of the first `length` messages, the same in every process."""
        return self._marks[length]

    def characters(self, start: int, stop: int) -> int:
        return self._characters[stop] - self._characters[start]

    @property
    def size(self) -> int:
        """Roughly the bytes held."""
        return self._characters[-1] + self._other_bytes[-1] + _BYTES_PER_MESSAGE * len(self.entries)

    def first_use(self, call_id: str) -> int:
        """The first step that made a call with this id."""
        return self._uses[call_id][0][0]

    @property
    def is_agent(self) -> bool:
        """Whether tool calls are the thread's work, and not something that a chat does now and then."""
        return 2 * len(self.results) > len(self.users)

    def opener(self, step: int) -> int:
        """The user message that began this step's turn."""
        before = bisect_right(self.users, step)
        return self.users[before - 1] if before else START

    def steps_from(self, position: int) -> list[int]:
        return self.steps[bisect_left(self.steps, position) :]

    def step_before(self, position: int) -> int:
        before = bisect_left(self.steps, position)
        return self.steps[before - 1] if before else START

    def step_after(self, position: int) -> int | None:
        after = bisect_right(self.steps, position)
        return self.steps[after] if after < len(self.steps) else None

    def append(self, entry: Entry, marked_as: Entry | None = None) -> Entry:
        """Add `entry`, and return what its message says. The fingerprint is taken from any `marked_as`."""
        position = len(self.entries)
        self.entries.append(entry)
        if entry.role == "user":
            self._add_user_message(position, entry)
        elif entry.role == "system":
            self.systems.append(position)
        elif entry.role == "tool":
            self._pair(position, entry)
            if self._drop_stale_quotes(position):
                entry = marked_as = self.entries[position]
        elif entry.calls or entry.media or entry.opaque or entry.text.strip():
            self._add_reply(position, entry)
        self._marks.append((marked_as or entry).digest(self._marks[-1]))
        self._characters.append(self._characters[-1] + entry.characters)
        self._other_bytes.append(self._other_bytes[-1])
        if entry.reasoning:
            self._other_bytes[-1] += len(entry.reasoning.text) + entry.reasoning.signature
        if entry.media:
            self._with_media.append(position)
            self._other_bytes[-1] += sum(len(item.data) for item in entry.media)
        return self.stale_copies.get(position) or self.entries[position]

    def _add_user_message(self, position: int, entry: Entry) -> None:
        self.users.append(position)
        self.steps.append(position)
        if entry.opaque and any(halves := server_blocks.halves(server_blocks.blocks_in(entry))):
            self.halves[position] = halves

    def _add_reply(self, position: int, entry: Entry) -> None:
        self.steps.append(position)
        if entry.reasoning and entry.reasoning.thinking:
            self.thinkers.append(position)
        for number, call in enumerate(entry.calls):
            self._uses.setdefault(call.id, []).append((position, number))
            self.results[position] = {}
        if entry.opaque:
            blocks = server_blocks.blocks_in(entry)
            if any(map(server_blocks.is_compaction, blocks)):
                self.compactions.append(position)
            if any(halves := server_blocks.halves(blocks)):
                self.halves[position] = halves

    def _pair(self, position: int, result: Entry) -> None:
        """Give a result to the latest step that used its id: agents reuse ids, and results can come late."""
        uses = self._uses.get(result.call_id)
        if not uses:
            return
        step, number = uses[-1]
        if len(self.steps) > _LATE_RESULT_STEPS and step < self.steps[-_LATE_RESULT_STEPS]:
            return
        answered = self.results[step]
        if len(uses) > 1 and uses[-2][0] == step:
            # Some providers give all parallel calls one id, or none. Those are answered in order.
            waiting = bisect_left(uses, True, key=lambda use: use[0] == step and use[1] not in answered)
            number = uses[min(waiting, len(uses) - 1)][1]
        if number not in answered:
            answered[number] = position
            self.caller[position] = step
            self.entries[position] = result._replace(answers=self.entries[step].calls[number])

    def _drop_stale_quotes(self, position: int) -> bool:
        stored = self.entries[position]
        if (text := self._quote_checker.checked(position)) == stored.text:
            return False
        self.stale_copies[position], self.entries[position] = stored, stored._replace(text=text)
        return True

    def truncate(self, length: int) -> None:
        self._quote_checker.truncate(length)
        for position in reversed(range(length, len(self.entries))):
            self.stale_copies.pop(position, None)
            if position in self.caller:
                self.results[self.caller.pop(position)].popitem()
            self.results.pop(position, None)
            self.halves.pop(position, None)
            for call in self.entries[position].calls:
                self._uses[call.id].pop()
                if not self._uses[call.id]:
                    del self._uses[call.id]
        del self.entries[length:]
        for totals in (self._marks, self._characters, self._other_bytes):
            del totals[length + 1 :]
        for positions in (
            self.steps,
            self.users,
            self.systems,
            self.thinkers,
            self.compactions,
            self._with_media,
        ):
            del positions[bisect_left(positions, length) :]
