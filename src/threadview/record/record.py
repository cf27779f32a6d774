"""Write the record within its tokens: first what must not be lost, then the user's words, then the work."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from threadview.recall import Measure, excerpt
from threadview.record.action import Action
from threadview.record.ledger import Excerpts, Ledger
from threadview.record.scope import Scope
from threadview.record.standing import asks_a_person, plan_in
from threadview.record.todo import replaces_list, todo_list
from threadview.record.words import Saying, Words
from threadview.record.work import Work, WorkWriter
from threadview.thread.labels import fenced, label, needs_fence, speaker
from threadview.thread.thread import Thread

_SAID_TITLE = "Earlier messages, by number. Others are left out."
_WORK_TITLE = "A record of your earlier tool calls and what they returned, not the user's words:"
_WORDS_SHARE = 0.6
"""Of what the essentials leave, where there are tool calls to record too."""
_LONGEST_OTHER, _PASTE_EXCERPT = 400, 150
"""Tokens. An old message up to the first size is kept whole, and a longer one is cut to the second."""
_SMALLEST_EXCERPT = 40
_MOST_MISSES = 6
_TOKENS_A_RULE = 24
_LATEST_SKILLS = 2
_FEW_REQUESTS = 20
_CALLS_SEARCHED = 2_000
_LONG_REQUEST = 1_500
"""Characters. A first request this long is a message of its own, which never changes."""


class Record(NamedTuple):
    texts: tuple[str, ...] = ()
    """A message each, the ones that change least first, so that a prompt cache keeps them at a compaction."""
    reasons: Mapping[int, str] = {}
    """The messages that it draws on, and what it has of each."""
    whole: Collection[int] = ()
    """Those of them that it holds word for word."""
    lacks_most_requests: bool = False
    """Whether the user has said far more than it has room for, as in a long chat."""


class Section(Enum):
    SAID = auto()
    WORK = auto()


class _Extract(NamedTuple):
    """A text to keep whole if it fits."""

    section: Section
    position: int
    title: str
    text: str
    reason: str
    fallback: str = ""

    def written(self, text: str) -> str:
        return f"{self.title}:\n{fenced(text)}" if needs_fence(text) else f"{self.title}: {text}"


def essential_tokens(thread: Thread, ledger: Ledger, scope: Scope, measure: Measure, most: float) -> float:
    """The tokens, up to `most`, of what a record should hold before anything else is given room."""
    ledger.read(thread, scope.stop)
    tokens = 0.0
    for extract in _essentials(thread, ledger, scope, most):
        tokens += measure(extract.text[: int(most) * 12]) + 12
        if tokens > most:
            return most
    return min(tokens + 60, most) if tokens else 0


def write_record(thread: Thread, ledger: Ledger, scope: Scope, tokens: float, measure: Measure) -> Record:
    ledger.read(thread, scope.stop)
    has_work = bool(ledger.actions) and scope.has_left(ledger.actions[0].step)
    page = _Page(tokens, measure, ledger.excerpts, has_work=has_work)
    page.add_essentials(list(_essentials(thread, ledger, scope, tokens)))
    words = Words(thread, ledger, scope)
    others = _said(thread, scope, words.others(), "what the user said")
    page.add_others(others, page.room * (_WORDS_SHARE if has_work else 1))
    work = Work()
    if has_work and page.room > 8:
        work = WorkWriter(thread, ledger, words, scope, page.room).write(page.text, measure)
    record = page.record(work)
    left = [position for position in words.requests if scope.has_left(position)] if has_work else []
    lacked = sum(position not in record.reasons for position in left)
    return record._replace(lacks_most_requests=lacked > max(len(left) / 2, _FEW_REQUESTS))


def _essentials(thread: Thread, ledger: Ledger, scope: Scope, tokens: float) -> Iterator[_Extract]:
    words = Words(thread, ledger, scope)
    yield from _said(thread, scope, words.brief(), "the request, or what it refers to")
    if scope.tools.kept:
        kept = [action for action in ledger.actions if action.call.name in scope.tools.kept]
        yield from _results(kept, scope, "the application keeps this tool's results")
    if ledger.todos and scope.has_left(ledger.todos[0].step):
        yield from _todos(ledger.todos, scope)
    for action in ledger.plans[-1:]:
        if scope.has_left(action.step):
            title = f"#{action.position} the plan that you put forward"
            yield _Extract(Section.WORK, action.step, title, plan_in(action), "the latest plan")
    yield from _results(_unedited(ledger), scope, "instructions that a tool loaded")
    loaded = map(Saying, reversed(ledger.loaded[-_LATEST_SKILLS:]))
    yield from _said(thread, scope, loaded, "instructions that a tool loaded")
    rules = _said(thread, scope, words.rules(), "a standing rule")
    yield from islice(rules, max(int(tokens / _TOKENS_A_RULE), 4))


def _todos(calls: Sequence[Action], scope: Scope) -> Iterator[_Extract]:
    """The current to-do list, unless a call in the view has written it whole."""
    left = [call for call in calls if scope.has_left(call.step)]
    if not any(map(replaces_list, calls[len(left) :])) and (text := todo_list(calls)):
        title = f"#{calls[-1].position} your current to-do list"
        yield _Extract(Section.WORK, left[-1].step, title, text, "the current to-do list")


def _unedited(ledger: Ledger) -> list[Action]:
    """The loaded instructions. A file that the agent changes is its work, and is shown as any other."""
    if not any(action.touches for action in ledger.instructions):
        return list(ledger.instructions)
    edited = {action.edits for action in ledger.actions[-_CALLS_SEARCHED:]}
    return [each for each in ledger.instructions if not (each.touches and each.touches[0].path in edited)]


def _said(thread: Thread, scope: Scope, sayings: Iterable[Saying], reason: str) -> Iterator[_Extract]:
    seen = set()
    for position, rules in sayings:
        entry = thread.entries[position]
        if scope.has_left(position) and entry.text.strip() and position not in seen:
            seen.add(position)
            attached = (
                f" (with {len(entry.media)} {entry.media[0].kind} attachment(s))" if entry.media else ""
            )
            title = f"#{position} {speaker(entry.role, entry.name)}{attached}"
            yield _Extract(Section.SAID, position, title, entry.text, reason, rules)


def _results(actions: Iterable[Action], scope: Scope, reason: str) -> Iterator[_Extract]:
    """The latest result of each distinct call that did not fail, newest first."""
    latest = {action.question: action for action in actions if _is_an_answer(action)}
    for action in sorted(latest.values(), key=lambda action: -action.position):
        if scope.has_left(action.step) and action.call.name not in scope.tools.dropped:
            lines = "\n".join(touch.text for touch in action.touches if not touch.changes)
            title = f"#{action.position} {action.full_call} returned"
            yield _Extract(Section.WORK, action.position, title, lines or action.text, reason)


def _is_an_answer(action: Action) -> bool:
    """A person may well answer "I can't say", which from a program would be a failure."""
    return not action.outcome.failed or asks_a_person(action)


class _Page:
    """The extracts that have been given room so far."""

    def __init__(self, tokens: float, measure: Measure, excerpts: Excerpts, *, has_work: bool) -> None:
        self._measure, self._excerpts = measure, excerpts
        self._excerpt_share = _WORDS_SHARE if has_work else 1
        """An excerpt of a long document could take any room, so it leaves some for the calls."""
        self._written: dict[int, tuple[_Extract, str]] = {}
        self._positions: dict[tuple[str, str], int] = {}
        """Where each speaker's text stands."""
        self._said_frame = measure(label("earlier_messages", _SAID_TITLE)) + 2
        self.room = tokens - (measure(label("earlier_tool_use", _WORK_TITLE)) + 2 if has_work else 0)

    @property
    def text(self) -> str:
        return "\n".join(text for _, text in self._written.values())

    def add_essentials(self, extracts: list[_Extract]) -> None:
        """Short ones go in first, so that one long document cannot shut out a rule."""
        short, long = max(self.room / 8, _SMALLEST_EXCERPT), []
        budget = self.room / 2
        for extract in extracts:
            before = self.room
            if budget <= 0 or not self._add(extract, extract.text, short):
                long.append(extract)
            budget -= before - self.room
        for number, extract in enumerate(long):
            if self.room < 8:
                break
            share = self.room * min(0.8 if number + 1 < len(long) else 1, self._excerpt_share)
            if extract.fallback:
                self._add_shortened(extract, min(share, _LONGEST_OTHER))
            elif not self._add(extract, extract.text, self.room):
                self._add_shortened(extract, share)

    def add_others(self, extracts: Iterable[_Extract], tokens: float) -> None:
        """Whole messages first, and then the gist of those that are too long."""
        floor, long, misses = self.room - tokens, [], 0
        for extract in extracts:
            if len(extract.text) > _LONGEST_OTHER * 3:
                long.append(extract)
            elif not self._add(extract, extract.text, self.room - floor):
                misses += 1
                if misses > _MOST_MISSES:
                    return
        for extract in long[:3]:
            self._add_shortened(extract, min(_PASTE_EXCERPT, self.room - floor))

    def record(self, work: Work) -> Record:
        sections: dict[Section, list[str]] = {
            Section.SAID: [],
            Section.WORK: [work.text] if work.text else [],
        }
        reasons = dict.fromkeys(work.positions, "the record tells of it, with the values in use")
        whole = {position for position, (extract, text) in self._written.items() if extract.text in text}
        for position, (extract, text) in sorted(self._written.items()):
            sections[extract.section].append(text)
            reasons[position] = (
                f"the record has {'it' if position in whole else 'part of it'}: {extract.reason}"
            )
        texts = []
        said = [_SAID_TITLE, *sections[Section.SAID]]
        if len(said) > 2 and len(said[1]) > _LONG_REQUEST:
            texts.append(label("earlier_messages", "\n".join(said[:2])))
            said = said[2:]
        if sections[Section.SAID]:
            texts.append(label("earlier_messages", "\n".join(said)))
        if sections[Section.WORK]:
            texts.append(label("earlier_tool_use", "\n".join([_WORK_TITLE, *sections[Section.WORK]])))
        return Record(tuple(texts), reasons, whole)

    def _add(self, extract: _Extract, text: str, most: float) -> bool:
        """Whether `text` is on the page now. What was said twice stands once, where it was said last."""
        said = extract.title.partition(" ")[2], text
        if extract.position in self._written:
            return True
        if (before := self._positions.get(said)) is not None:
            if before < extract.position:
                del self._written[before]
                self._written[extract.position] = extract, extract.written(text)
                self._positions[said] = extract.position
            return True
        if len(text) > most * 12:
            return False
        written = extract.written(text)
        tokens = self._measure(written) + 1
        frame = self._said_frame if extract.section is Section.SAID else 0
        if tokens > min(most, self.room - frame):
            return False
        self._written[extract.position] = extract, written
        self._positions[said] = extract.position
        self.room -= tokens + frame
        self._said_frame -= frame
        return True

    def _add_shortened(self, extract: _Extract, most: float) -> None:
        if extract.fallback and (
            self._add(extract, extract.text, most / 2) or self._add(extract, f"… {extract.fallback} …", most)
        ):
            return
        tokens = min(most, self.room - self._said_frame) - self._measure(extract.title) - 10
        # A scrap of a message whose rules did not fit would not hold them either.
        if tokens >= (_PASTE_EXCERPT if extract.fallback else _SMALLEST_EXCERPT):
            key = extract.text, int(tokens), self._measure
            if key not in self._excerpts:
                self._excerpts[key] = excerpt(*key).text
            self._add(extract, self._excerpts[key], most)
