"""What was done and what is in use: choose among the calls, their values and the files' lines."""

import heapq
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from threadview.recall import Measure
from threadview.record.action import Action
from threadview.record.attention import Attention, attention_of
from threadview.record.call_lines import CallLines
from threadview.record.choose import Choice, Item
from threadview.record.currency import standings, with_edits_joined
from threadview.record.file_lines import FileLines, Surroundings
from threadview.record.files import files_of
from threadview.record.ledger import Ledger
from threadview.record.outdated import Outdated
from threadview.record.passages import distinctive
from threadview.record.remarks import findings, mentions
from threadview.record.scope import Scope
from threadview.record.text import clipped, identifiers, is_opaque, is_path
from threadview.record.words import Words
from threadview.thread.thread import Thread

_TOKENS_A_CALL, _TOKENS_A_VALUE = 10, 16
"""The least that each takes, which bounds how many are worth considering."""
_CALLS_MINED, _CALLS_DETAILED = 300, 20
_MOST_FILES = 30
_LATEST_MESSAGES = 12
_TALLY_TOKENS = 50
_PATHS_HEADING = "Paths seen earlier:"


class Work(NamedTuple):
    text: str = ""
    positions: Sequence[int] = ()
    """The messages that it tells of."""


class WorkWriter:
    """Its work is bounded by `tokens`, however long the thread is."""

    def __init__(self, thread: Thread, ledger: Ledger, words: Words, scope: Scope, tokens: float) -> None:
        self._thread, self._scope, self._tokens = thread, scope, tokens
        self._left = [action for action in ledger.actions if scope.has_left(action.step)]
        considered = max(int(tokens / _TOKENS_A_CALL), _CALLS_MINED)
        actions = ledger.actions[max(len(self._left) - considered, 0) :]
        brief = [saying.position for saying in words.brief()]
        self._attention = attention_of(thread, ledger, actions[-_CALLS_MINED:], brief, words.requests, scope)
        files = files_of(actions, _MOST_FILES, ledger.files)
        outdated = Outdated(files, actions)
        found = reversed(standings(actions).items())
        told = with_edits_joined(
            {call: each for call, each in found if each.repeats and scope.has_left(call.step)}
        )
        self._calls = [CallLines(action, standing, scope, outdated) for action, standing in told.items()]
        self._paths: list[Item] = []
        question = thread.opener(scope.stop - 1)
        asked = "\n".join(thread.entries[position].text[:20_000] for position in brief)
        latest = thread.entries[max(scope.stop - _LATEST_MESSAGES, 0) : scope.stop]
        said = "\n".join(entry.text[:4_000] for entry in latest if entry.role == "assistant")
        shown = _lines_shown(actions, scope)
        surroundings = Surroundings(scope, question, self._attention.terms, shown, asked, said)
        self._files = [FileLines(file, rank, surroundings) for rank, file in enumerate(files)]
        found_out = {
            item.text: (item, at) for item, at in findings(thread, scope, self._left[-_CALLS_MINED:])
        }
        self._remarks = dict(found_out.values())

    def write(self, given: str, measure: Measure) -> Work:
        """`given` is the rest of the record, whose values need not be repeated."""
        weights = dict(self._attention.weights)
        for word in identifiers(given):
            weights.pop(word, None)
        self._offer_values(Attention(weights, self._attention.terms))
        items = [item for call in self._calls for item in call.items]
        items += [item for file in self._files for item in file.items]
        choice = Choice(weights, measure)
        choice.fill(
            [*items, *self._remarks, *self._paths], self._tokens - min(_TALLY_TOKENS, self._tokens / 8)
        )
        taken = choice.taken
        while (over := measure((work := self._written(taken)).text) - self._tokens) > 0:
            if not taken:
                return Work()
            while over > 0 and taken:
                over -= len(taken.popitem()[0].text) / 4
        return work

    def _offer_values(self, attention: Attention) -> None:
        """Offer each likely identifier where it was last returned, last used and last spoken of."""
        most = 100 + int(self._tokens / _TOKENS_A_VALUE)
        likely = heapq.nlargest(most, attention.weights, key=attention.weights.__getitem__)
        paths = [word for word in likely if is_path(word) and not _ends_in_an_id(word)]
        heading = Item(_PATHS_HEADING)  # A path says what it is, so it needs no key beside it.
        self._paths = [Item(path, 0, _within(path), heading) for path in paths]
        to_return, to_use = set(likely), set(likely).difference(paths)
        for number, call in enumerate(reversed(self._calls[-_CALLS_MINED:])):
            for word in [word for word in call.action.used if word in to_use]:
                call.offer_argument(word)
                to_use.remove(word)
            if not call.has_values:
                continue
            for word in [word for word in call.action.rows.identifiers if word in to_return]:
                call.offer_value(word)
                to_return.remove(word)
            if number < _CALLS_DETAILED:
                call.offer_details(attention.terms)
            call.offer_requested(attention.terms)
        self._remarks.update(mentions(self._thread, self._scope, to_return & to_use))

    def _written(self, taken: dict[Item, None]) -> Work:
        calls = [call for call in self._calls if call.line in taken]
        remarks = [(step, item.text) for item, step in self._remarks.items() if item in taken]
        history = self._in_order([(call.action.position, call.write(taken)) for call in calls], remarks)
        files = [text for file in reversed(self._files) if (text := file.write(taken))]
        paths = self._other_paths(taken, "\n".join([*history, *files]))
        text = "\n".join([*_tally(self._unlisted(calls)), *history, *paths, *files])

        positions = [step for step, _ in remarks]
        for call in calls:
            positions += [call.action.step, call.action.position, *call.standing.alike]
        for file in self._files:
            positions += file.positions(taken)
        return Work(text, positions)

    def _unlisted(self, listed: list[CallLines]) -> list[Action]:
        """The calls that have left the view, and that none of the `listed` lines stands for."""
        questions = {call.action.question for call in listed}
        joined = {position for call in listed for position in call.standing.alike}
        return [each for each in self._left if each.position not in joined and each.question not in questions]

    def _in_order(self, calls: list[tuple[int, str]], remarks: list[tuple[int, str]]) -> list[str]:
        """The record stands before the question, so it marks the calls that were made in answer to it."""
        first, last = self._thread.steps[0], max((position for position, _ in calls), default=0)
        questions = [at for at in self._scope.in_view if first < at < last]
        marks = [(at, f"Since the user's message below (#{at}):") for at in questions]
        return [text for _, text in sorted([*calls, *remarks, *marks], key=lambda line: line[0])]

    def _other_paths(self, taken: dict[Item, None], written: str) -> list[str]:
        """The chosen paths that are not in `written`, nor part of another."""
        paths = sorted(item.text for item in self._paths if item in taken)
        shown = {part for path in paths for part in _within(path)[1:]}
        paths = [path for path in paths if path not in shown and path not in written]
        return [_PATHS_HEADING, *paths] if paths else []


def _ends_in_an_id(path: str) -> bool:
    """Such a path, as of a record in an API, means nothing without its owner."""
    name = path.rpartition("/")[2]
    return "." not in name and (name.isdigit() or is_opaque(name))


def _within(path: str) -> list[str]:
    """A path also shows the folders above it, and the relative paths that it ends in."""
    parts = path.split("/")
    cuts = range(1, len(parts))
    return [path, *("/".join(parts[:at]) for at in cuts), *("/".join(parts[at:]) for at in cuts)]


def _lines_shown(actions: Sequence[Action], scope: Scope) -> set[str]:
    """The lines of files that the steps which stay in the view hold."""
    whole = (
        action for action in actions if scope.shows_whole(action.step) and scope.shows_whole(action.position)
    )
    return {
        line for action in whole for touch in action.touches for line in distinctive(touch.text.splitlines())
    }


def _tally(actions: Sequence[Action]) -> list[str]:
    """The calls that have no line of their own, so that the list does not pass for complete."""
    counts = Counter(action.call.name for action in actions)
    if not counts:
        return []
    # What may have changed something is named first.
    changing = {action.call.name for action in actions[-_CALLS_MINED:] if action.changes_something}
    names = sorted(counts, key=lambda name: (name not in changing, -counts[name]))
    named = [f"{clipped(name, 40)} ×{counts[name]}" for name in names[:4]]
    return [f"Not listed: {', '.join(named)}{', …' if len(counts) > 4 else ''}"]
