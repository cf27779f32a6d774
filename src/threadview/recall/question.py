"""What a question asks for: its words, whom and when it is about, and whether it asks anything at all."""

import re
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Literal, NamedTuple

from threadview.recall import dates
from threadview.recall.terms import STOP_WORDS, stems, words
from threadview.recall.words import ASKING, ASSENT, POINTING
from threadview.thread.entry import Entry

_ASKING = frozenset(stems(words(ASKING)))
_ASSENT = frozenset(stems(words(ASSENT)))
_POINTING = frozenset(words(POINTING))
_ASKS = re.compile(
    r"[?？؟]|吗|什么|哪|谁|多少|[すた]か|(?:^|[.!,:]\s+|\b(?:and|please|so) )"
    r"(?:wh(?:at|en|ere|ich|o|y)|how|did|does|(?:do|am|have|was) (?:i|we|you)"
    r"|remind|tell|list|summari[sz]e|recap|recall|describe|give me)\b"
)
_CONTINUES = re.compile(r"\W*(?:and|but|also|(?:what|how) about)\b|那|它|他|她|这个|それ|その")
_ASSISTANT = re.compile(r"\b(?:did|had|have) you\b|\byou(?:'ve)? (?:\w+ed|said|told|gave|wrote|made|found)\b")
_USER = re.compile(r"\b(?:my|(?<!how do )(?<!how can )i|(?<!tell )(?<!give )(?<!show )me)\b|我|私")
_IDIOMS = re.compile(
    r"\b(?:(?:bring|brought) up|walk (?:me|us) through|in (?:what |which )?order|the order in which|over time"
    r"|give me|help me|make sure|so far|at all)\b",
    re.IGNORECASE,
)
_WHO_AM_I = re.compile(r"\bwho (?:am i|i am)\b", re.IGNORECASE)
_CAPITALISED = re.compile(r"\b[A-Z][a-z]{2,20}")
_LOOKS_BACK = re.compile(
    r"\b(?:(?:did|have|had|was|were) (?:i|we)|(?:i|we) (?:\w+ed|said|told|gave|chose)|remind me|you remember"
    r"|earlier|so far|our (?:conversation|chat|discussion|session)s?)\b"
)
_WHEN = re.compile(r"\b(?:when|how long|(?:what|which) (?:date|day|time|month|year)|days|weeks|months)\b")
_AMOUNT = re.compile(r"\b(?:how (?:many|much|long|old)|when)\b")


class Question(NamedTuple):
    stems: list[bytes]
    """In order, with repeats."""
    follows: str
    """For a follow-up, the gist of the turn before."""
    context: list[bytes]
    """The stems of `follows`."""
    speakers: list[int]
    """Those it names."""
    about: Literal["user", "assistant", None]
    """Whose words it is after, if it names nobody."""
    periods: list[dates.Days]
    assents: bool
    asks: bool
    """False too for a long paste, which brings its own material."""
    looks_back: bool
    """Whether it refers to the conversation itself."""
    wants_time: bool
    wants_figure: bool


def ends(text: str, length: int = 600) -> str:
    """Whoever pastes a document puts the question before it or after it."""
    return text if len(text) <= 2 * length else f"{text[:length]}\n{text[-length:]}"


def content(text: str) -> list[bytes]:
    """The stems that are worth looking for."""
    found = stems([word for word in words(_IDIOMS.sub(" ", ends(text))) if word not in STOP_WORDS])
    return [stem for stem in found if stem not in _ASKING] or found


def read(text: str, entries: Sequence[Entry], before: int, speakers: Mapping[str, int]) -> Question:
    text = ends(text).strip()
    lower, said = text.lower(), set(words(text))
    named, own = _speakers(text, said, {name: first for name, first in speakers.items() if first < before})
    about: Literal["user", "assistant", None] = None
    if not named and _ASSISTANT.search(lower):
        about = "assistant"
    elif not named and _USER.search(lower):
        about = "user"

    looks_back = bool(named or about == "assistant" or _LOOKS_BACK.search(lower))
    asks = bool(_ASKS.search(lower)) and (looks_back or len(text) <= 1000)
    short = len(set(own)) <= (6 if not lower.isascii() else 3)
    follows = (
        asks and short and not named and (_points_back(text) or _CONTINUES.match(lower) or not (own or about))
    )
    last_turn = _last_turn(entries, before) if follows else ""
    recent = entries[max(before - 20, 0) : before + 1]
    now = next((at for entry in reversed(recent) if (at := dates.moment(entry.timestamp))), 0)
    periods = dates.named(lower, int(now)) if now else []
    return Question(
        stems=own,
        follows=last_turn,
        context=content(last_turn) if last_turn else [],
        speakers=named,
        about=about,
        periods=periods,
        assents=_ASSENT.issuperset(own) and not looks_back and (bool(own) or not asks),
        asks=asks,
        looks_back=looks_back,
        wants_time=bool(periods or _WHEN.search(lower)),
        wants_figure=bool(_AMOUNT.search(lower)),
    )


def _speakers(text: str, said: set[bytes], speakers: Mapping[str, int]) -> tuple[list[int], list[bytes]]:
    """Those whom the question names, and its stems without their names."""
    named, own = [], content(_WHO_AM_I.sub("name", text))
    capitalised = [word.lower().encode() for word in _CAPITALISED.findall(text)]
    for name, first in speakers.items():
        if not (parts := words(name)):
            continue
        if said.issuperset(parts[:1] if " " in name else parts):
            if parts[0] in capitalised:
                # People seldom say their own names, so as a search term it would find the wrong speaker.
                own = [stem for stem in own if stem not in stems(parts)]
            if parts[0] in capitalised or parts[0] not in STOP_WORDS:
                named.append(first)
        elif any(_alike(word, parts[0]) for word in capitalised if word not in STOP_WORDS):
            named.append(first)
    return named, own


def _points_back(text: str) -> bool:
    """Whether it has a word such as "it" before it has named anything for that word to stand for."""
    said = words(text)
    opening = list(takewhile(lambda word: word not in _POINTING, said))
    return opening != said and sum(word not in STOP_WORDS for word in opening) < 2


def _alike(word: bytes, name: bytes) -> bool:
    """A short form or a misspelling."""
    return word[0] == name[0] and (name.startswith(word) or SequenceMatcher(None, word, name).ratio() >= 0.75)


def _last_turn(entries: Sequence[Entry], before: int) -> str:
    """The user's last message, and how the reply to it opens."""
    reply = ""
    for entry in reversed(entries[max(before - 100, 0) : before]):
        if entry.role == "user":
            return f"{ends(entry.text, 100)}\n{reply}"
        if entry.role == "assistant" and not reply:
            reply = entry.text[:120]
    return reply
