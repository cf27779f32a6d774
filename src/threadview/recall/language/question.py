"""What a question asks for: its words, whom and when it is about, and whether it asks anything at all."""

import re
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from enum import Enum, auto
from itertools import takewhile
from typing import Literal, NamedTuple

from threadview.recall.dating import Period
from threadview.recall.language import dates
from threadview.recall.language import words as listed
from threadview.recall.language.terms import FAULT_STEMS, MENDING_STEMS, STOP_WORDS, stems, words
from threadview.thread.entry import Entry


class Wish(Enum):
    """A kind of answer that a question's wording calls for."""

    TIME = auto()
    FIGURE = auto()
    ADVICE = auto()
    TASTES = auto()
    PLANS = auto()


_ASKING = frozenset(stems(words(listed.ASKING)))
_ASSENT = frozenset(stems(words(listed.ASSENT)))
_TROUBLE = FAULT_STEMS | MENDING_STEMS
_POINTING = frozenset(words(listed.POINTING))
_STOP_WORDS_OF = {language: frozenset(words(text)) for language, text in listed.STOP.items()}
QUESTION_MARK = re.compile("[?？؟]")
_ASKS = re.compile(listed.ASKS)
_CONTINUES = re.compile(listed.CONTINUES)
_ABOUT_THE_ASSISTANT = re.compile(listed.ABOUT_THE_ASSISTANT)
_ABOUT_THE_USER = re.compile(listed.ABOUT_THE_USER)
_LOOKS_BACK = re.compile(listed.LOOKS_BACK)
_WISHES = {
    Wish.TIME: re.compile(listed.WANTS_TIME),
    Wish.FIGURE: re.compile(listed.WANTS_FIGURE),
    Wish.ADVICE: re.compile(listed.WANTS_ADVICE),
    Wish.TASTES: re.compile(listed.WANTS_TASTES),
    Wish.PLANS: re.compile(listed.WANTS_PLANS),
}
_IDIOMS = re.compile(r"\b(?:give me|help me|make sure|so far|at all)\b", re.IGNORECASE)
_WHO_AM_I = re.compile(r"\bwho (?:am i|i am)\b", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]{3,21}")
_ADDRESSED = re.compile(r"(?:, |\b(?:[Hh]ey|[Hh]i|[Hh]ello|[Tt]hanks) )([A-Z][^\W\d_]{2,20}) ?[,.!?]")
"""A name that is called, as in "Thanks, Ann!", which asks nothing about Ann."""
_FORTNIGHT = 14
_LONGEST_QUESTION = 1000
"""Characters. A longer message that does not refer to the conversation is a paste."""

About = Literal["user", "assistant", None]


class Question(NamedTuple):
    stems: list[bytes]
    """In order, with repeats."""
    follows: str
    """For a follow-up, the gist of the turn before."""
    context: list[bytes]
    """The stems of `follows`."""
    speakers: list[int]
    """Those it names."""
    about: About
    """Whose words it is after, if it names nobody."""
    periods: list[Period]
    assents: bool
    """Whether it only agrees with the message before it."""
    asks: bool
    """False too for a long paste, which brings its own material."""
    looks_back: bool
    """Whether it refers to the conversation itself."""
    wishes: set[Wish]

    @property
    def about_a_fault(self) -> bool:
        return not _TROUBLE.isdisjoint([*self.stems, *self.context])


def ends(text: str, length: int = 600) -> str:
    """Whoever pastes a document puts the question before it or after it."""
    return text if len(text) <= 2 * length else f"{text[:length]}\n{text[-length:]}"


def content(text: str) -> list[bytes]:
    """The stems that are worth looking for."""
    found = stems([word for word in words(_IDIOMS.sub(" ", ends(text))) if word not in STOP_WORDS])
    return [stem for stem in found if stem not in _ASKING] or found


def read(
    text: str, entries: Sequence[Entry], before: int, speakers: Mapping[str, int], today: int
) -> Question:
    """The question `text`, asked after `entries[:before]` on `today`, which is 0 in an undated thread."""
    text = ends(text).strip()
    lower, said = text.lower(), set(words(text))
    named, own = _speakers(text, said, {name: first for name, first in speakers.items() if first < before})
    wishes = {wish for wish, pattern in _WISHES.items() if pattern.search(lower)}
    about = None if named else _about(lower, wishes)
    looks_back = bool(named or about == "assistant" or _LOOKS_BACK.search(lower))
    asks = _asks(lower, looks_back=looks_back)
    last_turn = _last_turn(entries, before) if asks and not named and _is_follow_up(text, own, about) else ""
    question = Question(
        stems=own,
        follows=last_turn,
        context=content(last_turn),
        speakers=named,
        about=about,
        periods=[],
        assents=_assents(own, asks=asks, looks_back=looks_back),
        asks=asks,
        looks_back=looks_back,
        wishes=wishes,
    )
    return _with_dates(question, lower, said, today)


def _with_dates(question: Question, lower: str, said: set[bytes], today: int) -> Question:
    periods = dates.named(lower, today, _languages(lower, said)) if today else []
    if not (question.about or question.looks_back):  # "What is on today?" is not about what was said today.
        periods = [period for period in periods if period.last != today]
    if not periods:
        return question
    # Asking about a day or week that is past looks back, also in a language whose wording is not listed.
    first, last = periods[0]
    looks_back = question.looks_back or (question.asks and last < today and last - first <= _FORTNIGHT)
    return question._replace(periods=periods, wishes=question.wishes | {Wish.TIME}, looks_back=looks_back)


def _asks(lower: str, *, looks_back: bool) -> bool:
    is_paste = len(lower) > _LONGEST_QUESTION and not looks_back
    return not is_paste and bool(QUESTION_MARK.search(lower) or _ASKS.search(lower))


def _assents(own: list[bytes], *, asks: bool, looks_back: bool) -> bool:
    return _ASSENT.issuperset(own) and not looks_back and (bool(own) or not asks)


def _about(lower: str, wishes: set[Wish]) -> About:
    if _ABOUT_THE_ASSISTANT.search(lower):
        return "assistant"
    return "user" if Wish.ADVICE in wishes or _ABOUT_THE_USER.search(lower) else None


def _languages(lower: str, said: set[bytes]) -> list[str]:
    """Those that the question may be in, likeliest first."""
    counts = {language: len(said & common) for language, common in _STOP_WORDS_OF.items()}
    most = max(counts.values())
    likeliest = [language for language, count in counts.items() if count == most]
    foreign = not lower.isascii() and any(letter.isalpha() and not letter.isascii() for letter in lower)
    if "en" in likeliest and (most > 2 or not foreign):
        return ["en"]
    return likeliest if most > 2 else [*likeliest, *listed.OTHER_LANGUAGES.split()]


def _speakers(text: str, said: set[bytes], speakers: Mapping[str, int]) -> tuple[list[int], list[bytes]]:
    """Those whom the question names, and its stems without their names."""
    named, own = [], content(_WHO_AM_I.sub("name", text))
    capitalised = words(" ".join(filter(str.istitle, _WORD.findall(text)))) if speakers else []
    addressed = words(" ".join(_ADDRESSED.findall(text))) if speakers else []
    for name, first in speakers.items():
        parts = words(name)
        if not parts or any(_alike(word, parts[0]) for word in addressed):
            continue
        mentioned = said.issuperset(parts[:1] if " " in name else parts)
        # A name such as "Will" may be an ordinary word, unless it has a capital or its script has none.
        if mentioned and (parts[0] in capitalised or name.upper() == name.lower()):
            named.append(first)
            # People seldom say their own names, so as a search term it would find the wrong speaker.
            own = [stem for stem in own if stem not in stems(parts)]
        elif _may_mean(parts[0], capitalised, mentioned=mentioned):
            named.append(first)
    return named, own


def _may_mean(name: bytes, capitalised: list[bytes], *, mentioned: bool) -> bool:
    """Whether a name in lower case, or a word like it, is that name."""
    if mentioned:
        return name not in STOP_WORDS
    return any(_alike(word, name) for word in capitalised if word not in STOP_WORDS)


def _is_follow_up(text: str, own: list[bytes], about: About) -> bool:
    """Whether it is too short to stand alone, and leans on the turn before it."""
    if len(set(own)) > (3 if text.isascii() else 6):
        return False
    return bool(_points_back(text) or _CONTINUES.match(text.lower()) or not (own or about))


def _points_back(text: str) -> bool:
    """Whether it has a word such as "it" before it has named anything for that word to stand for."""
    said = words(text)
    opening = list(takewhile(lambda word: word not in _POINTING, said))
    return opening != said and sum(word not in STOP_WORDS for word in opening) < 2


def _alike(word: bytes, name: bytes) -> bool:
    """A short form or a misspelling."""
    short, full = word.decode(), name.decode()
    return short[0] == full[0] and (
        full.startswith(short) or SequenceMatcher(None, short, full).ratio() >= 0.75
    )


def _last_turn(entries: Sequence[Entry], before: int) -> str:
    """The user's last message, and how the reply to it opens."""
    reply = ""
    for entry in reversed(entries[max(before - 100, 0) : before]):
        if entry.role == "user":
            return f"{ends(entry.text, 100)}\n{reply}"
        if entry.role == "assistant" and not reply:
            reply = entry.text[:120]
    return reply
