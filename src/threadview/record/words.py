"""Which of the conversation's own words to keep: the request, the rules, the agreed plan, and the rest."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from threadview.recall.language.question import QUESTION_MARK
from threadview.record.ledger import Ledger
from threadview.record.observations import holds_a_request, is_wrapped
from threadview.record.scope import Scope
from threadview.thread.entry import Entry
from threadview.thread.thread import START, Thread

_SHORT_REPLY = 48
"""In bytes of UTF-8, which hold about as much in any language. So little refers to what came before."""
_GREETING = 12
_LOOK_BACK = 400
"""User messages. A request that lies further back is found only if it is the first, or a rule."""
_SHORT_NOTE = 200
_NEIGHBOURS = 3
_RULES_COMPARED, _SHARED_WORDS = 5, 0.3
_REMARKS_ON_A_PLAN, _WORDY_YES = 3, 100
_STEP_OF_A_PLAN = re.compile(r"^[ #*]{0,8}(?:\w{1,8} )?\d{1,2}[.):、]", re.M)
_CAPTION = re.compile(r"\W*[^\W\d]+(?:[ _][^\W\d]+){0,2}(?=[:!\]>])")


class Saying(NamedTuple):
    position: int
    rules: str = ""
    """The sentences that matter most, for when the whole message is too long."""


class Words:
    """The user's messages before `scope.stop`, in the order in which they deserve room."""

    def __init__(self, thread: Thread, ledger: Ledger, scope: Scope) -> None:
        self._thread, self._ledger, self._scope = thread, ledger, scope
        self._users = thread.users[
            max((count := bisect_left(thread.users, scope.stop)) - _LOOK_BACK, 0) : count
        ]

    def brief(self) -> Iterator[Saying]:
        """The first request, the one being worked on, and what the short replies since then agreed to."""
        latest, replies = [], []
        for position in reversed(self._users):
            if self._asks(position):
                latest = [position]
                break
            if not self._is_automatic(position):
                replies.append(position)
        first = self._first_requests()
        yield from map(Saying, [*first[:1], *latest, *first[1:]])
        if self._ledger.actions and not replies:
            replies = latest
        # The earliest reply is the likeliest to be the "yes"; later ones often only say "go on".
        for position in dict.fromkeys([*replies[-1:], *replies[:1]]):
            yield Saying(position)
            yield from self._answered(position)
        if self._ledger.actions:
            yield from self._agreed_plan()

    @cached_property
    def requests(self) -> list[int]:
        """The positions of the messages that a person typed and that can be understood alone, in order."""
        return list(filter(self._asks, self._users))

    def _agreed_plan(self) -> Iterator[Saying]:
        """The last list of steps that the user answered. A later remark seldom ends the work on it."""
        typed = (position for position in reversed(self._users) if not self._is_automatic(position))
        for position in islice(typed, _REMARKS_ON_A_PLAN):
            if len(self._thread.entries[position].text) > _WORDY_YES:
                continue
            for answered in self._answered(position):
                if _is_proposal(self._thread.entries[answered.position].text):
                    yield from (Saying(position), answered)
                    return

    def rules(self) -> Iterator[Saying]:
        """The first few rules, which set the scene, and then the latest, which may overrule them."""
        for position, sentences in self._ledger.rules(self._thread):
            if not self._is_automatic(position):
                if self._ledger.actions:  # In a chat, recall brings a rule back with what corrected it.
                    yield from self._latest_about(sentences, position)
                yield Saying(position, " … ".join(sentences))

    def _latest_about(self, rules: list[str], position: int) -> Iterator[Saying]:
        """The last short message that takes up the words of the rules at `position`. It may lift one."""
        subjects = [set(self._ledger.terms(rule)) for rule in rules[:_RULES_COMPARED]]
        for later, words in self._short_messages:
            if later <= position:
                return
            if any(len(words & subject) >= max(len(subject) * _SHARED_WORDS, 2) for subject in subjects):
                yield Saying(later)
                return

    @cached_property
    def _short_messages(self) -> list[tuple[int, set[str]]]:
        """The position and the words of each that a person typed, newest first."""
        texts = ((at, self._thread.entries[at].text) for at in reversed(self._users))
        return [
            (at, set(self._ledger.terms(text)))
            for at, text in texts
            if len(text) <= _SHORT_NOTE and not self._is_automatic(at)
        ]

    def others(self) -> Iterator[Saying]:
        """Newest first, and what a person typed before what a program sent in the user's role."""
        automatic = []
        for position in reversed(self._users):
            if position in self._ledger.outputs:
                continue  # It is told of with its call.
            if self._is_automatic(position):
                automatic.append(Saying(position))
            else:
                yield Saying(position)
        yield from automatic

    def _first_requests(self) -> list[int]:
        """Of the messages before the first reply, the last is the task and the others set it up."""
        asking = [at for at in self._thread.users[:8] if at < self._scope.stop and self._asks(at)]
        return [at for at in reversed(asking) if self._opens_thread(at)] or asking[:1]

    def _opens_thread(self, position: int) -> bool:
        """Whether nothing but the user's messages stand between the first of them and this one."""
        users = self._thread.users
        return position - users[0] == bisect_left(users, position)

    def _answered(self, position: int) -> Iterator[Saying]:
        before = self._thread.step_before(position)
        if before != START and self._thread.entries[before].role == "assistant":
            yield Saying(before)

    def _asks(self, position: int) -> bool:
        """Whether a message can be understood alone, as "yes" and "Continue." cannot."""
        text = self._thread.entries[position].text
        least = _GREETING if position == self._thread.users[0] else _SHORT_REPLY
        return len(text[: least + 1].encode(errors="replace")) > least and not self._is_automatic(position)

    def _is_automatic(self, position: int) -> bool:
        """Whether a program sent it: a reminder, a screenshot, a nudge or the output of a command."""
        if (answer := self._ledger.automatic.get(position)) is None:
            answer = self._looks_automatic(position)
            if len(self._users) > _NEIGHBOURS and position < self._users[-_NEIGHBOURS]:
                self._ledger.automatic[position] = answer
        return answer

    def _looks_automatic(self, position: int) -> bool:
        """Such messages are wrapped in a tag, or come from a template and so begin like their neighbours."""
        entries, users = self._thread.entries, self._thread.users
        entry = entries[position]
        if not entry.text.strip() or position in self._ledger.outputs:
            return True
        if position != users[0] and is_wrapped(entry.text):
            return True
        number = bisect_left(users, position)
        opening = "" if self._opens_thread(position) else _opening(entry)
        near = users[max(number - _NEIGHBOURS, 0) : number + _NEIGHBOURS + 1] if opening else ()
        return len([at for at in near if at < self._scope.stop and entries[at].text.startswith(opening)]) > 2


def _is_proposal(text: str) -> bool:
    """Whether a reply numbers some steps and ends by asking."""
    return bool(QUESTION_MARK.search(text[-120:])) and len(_STEP_OF_A_PLAN.findall(text)) > 2


def _opening(entry: Entry) -> str:
    """What a template would have in common: a caption such as "OBSERVATION:", or the first words."""
    # People use captions too, such as "Note:" or their names, but on a short line and not in capitals.
    caption = _CAPTION.match(entry.text, 0, 40)
    if caption and (caption[0].isupper() or "\n" in entry.text or len(entry.text) > _SHORT_NOTE):
        return "" if holds_a_request(caption[0]) else caption[0]
    return entry.text[:60] if len(entry.text) > _SHORT_REPLY else ""
