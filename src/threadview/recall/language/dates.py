"""The days that a question names, in figures or in words."""

import re
from calendar import monthrange
from collections.abc import Iterator, Sequence
from datetime import date
from unicodedata import numeric

from threadview.recall.dating import Period
from threadview.recall.language.calendars import (
    DAYS_IN,
    NUMBER,
    Calendar,
    Meaning,
    Phrases,
    calendar,
    folded,
    tokens,
)

_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")
_YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)[./](\d\d?)[./](\d{4})(?!\d)")
_EAST_ASIAN = re.compile(
    r"(?<![\d个個ヶかカ])(?:(\d{4}) ?[年년]的? ?)?(\d\d?) ?[月월]份? ?"
    r"(?:(\d\d?) ?[日号號일]|(上旬|初|中旬|下旬|底|末))?"
)
_HAN_DAY = re.compile("([一二三四五六七八九十]{1,2})月([一二三四五六七八九十]{1,3})(?=[日号號])")
_THIRDS = {"上旬": 0, "初": 0, "early": 0, "中旬": 1, "mid": 1, "下旬": 2, "底": 2, "末": 2, "late": 2}
_DAY = re.compile(r"\d\d?")
_YEAR = re.compile(r"(?:19|20)\d\d")
_FILLERS = frozenset(("st", "nd", "rd", "th", "er", "of", "de", "del", "го"))
"""What may stand between a month and its day or year."""
_BEFORE_AN_ENGLISH_MONTH = frozenset(("in", "of", "during", "last", *_THIRDS))


def named(question: str, today: int, languages: Sequence[str]) -> list[Period]:
    """Every reading of each date in a question that was asked on `today`, in any of `languages`."""
    found, rest = _in_figures(question, today)
    said = tokens(rest)
    for language in languages:
        in_words = [*_months(said, language, today), *_relative(said, calendar(language), today)]
        if in_words:
            return found + in_words
    years = (int(token) for token in said if _YEAR.fullmatch(token))
    return found or [period for year in years for period in _period(year, 0, 0)]


def _in_figures(question: str, today: int) -> tuple[list[Period], str]:
    """The dates, and the question without them."""
    found: list[Period] = []
    for year, month, day in _YEAR_FIRST.findall(question):
        found += _period(int(year), int(month), int(day))
    for one, other, year in _YEAR_LAST.findall(question):
        found += _period(int(year), int(one), int(other)) + _period(int(year), int(other), int(one))
    if question.isascii():
        return found, question
    question = _HAN_DAY.sub(lambda day: f"{_han_number(day[1])}月{_han_number(day[2])}", question)
    for year, month, day, third in _EAST_ASIAN.findall(question):
        found += _in_any_year(int(year or 0), int(month), int(day or 0), today, _THIRDS.get(third))
    return found, _EAST_ASIAN.sub(" ", question)


def _han_number(numeral: str) -> int:
    """Such as 二十三 for 23."""
    tens, ten, units = numeral.rpartition("十")
    number = 10 * numeric(tens[:1] or "一") if ten else 0
    return int(number + (numeric(units[0]) if units else 0))


def _months(said: list[str], language: str, today: int) -> Iterator[Period]:
    said = [token for at, token in enumerate(said) if token not in _FILLERS or not _beside_number(said, at)]
    for start, end, month in _phrases(list(map(folded, said)), calendar(language).months):
        before, after = said[start - 1] if start else "", said[end : end + 2]
        day = next(map(int, filter(_DAY.fullmatch, [before, *after[:1]])), 0)
        year = next(map(int, filter(_YEAR.fullmatch, after)), 0)
        if day or year or _stands_alone("".join(said[start:end]), before, language):
            yield from _in_any_year(year, month, day, today, _THIRDS.get(before))


def _stands_alone(month: str, before: str, language: str) -> bool:
    """Whether it is a month with no number beside it. "May", "mar" and "set" are other words too."""
    if language == "en":
        return before in _BEFORE_AN_ENGLISH_MONTH
    return len(month) > 3 or not month.isascii() or month in ("mai", "mei", "maj")


def _beside_number(said: list[str], at: int) -> bool:
    return any(token.isdecimal() for token in said[max(at - 2, 0) : at + 2])


def _relative(said: list[str], words: Calendar, today: int) -> Iterator[Period]:
    plain = list(map(folded, said))
    for _, _, ago in _phrases(plain, words.relative):
        if ago.units is not None:
            yield _ago(ago.unit, ago.units, today)
    numbers = list(map(words.number, said))
    if any(numbers):
        masked = [NUMBER if number else token for token, number in zip(plain, numbers, strict=True)]
        for start, end, ago in _phrases(masked, words.relative):
            if ago.units is None:
                yield _ago(ago.unit, next(filter(None, numbers[start:end]), 1), today)


def _phrases(said: list[str], phrases: Phrases[Meaning]) -> Iterator[tuple[int, int, Meaning]]:
    """Where each known phrase starts and ends, and what it means."""
    end = 0
    for start, token in enumerate(said):
        for phrase, meaning in phrases.get(token, ()) if start >= end else ():
            if tuple(said[start : start + len(phrase)]) == phrase:
                yield start, (end := start + len(phrase)), meaning
                break


def _ago(unit: str, count: int, today: int) -> Period:
    """People round, so "two weeks ago" may be most of a week either way."""
    length = DAYS_IN[unit]
    middle, slack = today - length * count, length * 6 // 7
    return Period(middle - slack, min(middle + slack, today))


def _in_any_year(year: int, month: int, day: int, today: int, third: int | None) -> list[Period]:
    """Without a year, this one and the last."""
    now = date.fromordinal(today).year
    found = [period for each in ([year] if year else [now, now - 1]) for period in _period(each, month, day)]
    if third is None or day:
        return found
    return [Period(first + 10 * third, first + 10 * third + 10) for first, _ in found]


def _period(year: int, month: int, day: int) -> list[Period]:
    """A day, or a month or a year where those below it are 0. Nothing if there is no such date."""
    try:
        first = date(year, month or 1, day or 1).toordinal()
    except ValueError:
        return []
    return [Period(first, first + (0 if day else monthrange(year, month)[1] - 1 if month else 364))]
