"""Each language's words for months and for times such as "last week". All but English are dateparser's."""

import re
import unicodedata
from functools import cache
from typing import Any, NamedTuple, TypeAlias, TypeVar

from threadview.recall.language.terms import words
from threadview.recall.language.words import TWO_TO_SIX

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}
NUMBER = "#"
"""Stands for any number in a phrase."""

_UNSPACED = "\u0e00-\u0e7f\u3005\u3040-\u9fff\uac00-\ud7af"
_PUNCTUATION = "!-@\\[-`{-¿\u2000-\u206f\u3000-\u303f\uff00-\uff20"
_TOKEN = re.compile(f"\\d+|#|[{_UNSPACED}]|[^\\s\\d{_PUNCTUATION}{_UNSPACED}]+")
_ENGLISH_NUMBERS = {"a": 1, "one": 1, "two": 2, "three": 3, "few": 3, "four": 4, "five": 5, "six": 6}
_AGO = re.compile(r"(\d|\\1) (day|week|month|year) ago")
_NUMBER_GROUP = re.compile(r"\(\\d[^)]*\)")

Phrase = tuple[str, ...]
Meaning = TypeVar("Meaning")
Phrases: TypeAlias = dict[str, list[tuple[Phrase, Meaning]]]
"""By their first word, longest first."""


class Ago(NamedTuple):
    unit: str
    units: int | None
    """How many of them. `None` where the phrase has the number."""


class Calendar(NamedTuple):
    months: Phrases[int]
    relative: Phrases[Ago]
    numbers: re.Pattern[str]
    """Matches a number in words. The name of the group that matches ends in its value."""

    def number(self, word: str) -> int | None:
        if word.isdecimal():
            return int(word[:9])
        if len(word) == 1 and (value := unicodedata.numeric(word, 0)):
            return int(value)
        match = self.numbers.fullmatch(word)
        return int(match.lastgroup.partition("_")[2]) if match and match.lastgroup else None


def tokens(text: str) -> list[str]:
    """Words and numbers, or single characters in scripts that are written without spaces."""
    return _TOKEN.findall(text.lower())


def folded(token: str) -> str:
    """Without accents or, in some scripts, its ending."""
    return token if token.isascii() or len(token) == 1 else b"".join(words(token)).decode()


def _phrase(text: str) -> Phrase:
    return tuple(map(folded, tokens(text)))


@cache
def calendar(language: str) -> Calendar:
    return _english() if language == "en" else _from_dateparser(language)


def _english() -> Calendar:
    months: dict[Phrase, int] = {("sept",): 9}
    for number, name in enumerate(MONTHS, 1):
        months[name,] = months[name[:3],] = number
    relative: dict[Phrase, Ago] = {("today",): Ago("day", 0), ("yesterday",): Ago("day", 1)}
    for unit in DAYS_IN:
        relative[NUMBER, unit, "ago"] = relative[NUMBER, f"{unit}s", "ago"] = Ago(unit, None)
        if unit != "day":
            relative["this", unit], relative["last", unit] = Ago(unit, 0), Ago(unit, 1)
    return _calendar(months, relative, _ENGLISH_NUMBERS)


def _from_dateparser(language: str) -> Calendar:
    """Only its words: its own search gives a moment for a month, and reads "2025年2月" as a duration."""
    # Importing it takes a fifth of a second, which only a dated thread in another language should pay.
    from dateparser.languages.loader import default_loader

    info: dict[str, Any] = default_loader.get_locale(language).info
    months = {_phrase(name): number for number, month in enumerate(MONTHS, 1) for name in info[month]}
    numbers = {
        pattern: int(value)
        for rule in info.get("simplifications", ())
        for pattern, value in rule.items()
        if str(value).isdigit() and "(?" not in pattern and "+" not in pattern
    }
    numbers |= {word: value for value, word in enumerate(TWO_TO_SIX.get(language, "").split(), 2)}
    return _calendar(months, _relative(info), numbers | {"[两兩]": 2})


def _relative(info: dict[str, Any]) -> dict[Phrase, Ago]:
    """dateparser files phrases under their meaning in English. Those with a number are patterns."""
    relative = {}
    for meaning, phrases in (info["relative-type"] | info["relative-type-regex"]).items():
        if match := _AGO.fullmatch(meaning):
            ago = Ago(match[2], int(match[1]) if match[1].isdigit() else None)
            for phrase in phrases:
                relative[_phrase(_NUMBER_GROUP.sub(NUMBER, phrase).replace(r"\s*", " "))] = ago
    return relative


def _calendar(months: dict[Phrase, int], relative: dict[Phrase, Ago], numbers: dict[str, int]) -> Calendar:
    groups = (f"(?P<n{at}_{value}>{pattern})" for at, (pattern, value) in enumerate(numbers.items()))
    return Calendar(_by_first_word(months), _by_first_word(relative), re.compile("|".join(groups)))


def _by_first_word(meanings: dict[Phrase, Meaning]) -> Phrases[Meaning]:
    phrases: Phrases[Meaning] = {}
    for phrase in sorted(filter(None, meanings), key=len, reverse=True):
        phrases.setdefault(phrase[0], []).append((phrase, meanings[phrase]))
    return phrases
