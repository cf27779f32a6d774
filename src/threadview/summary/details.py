"""Find the identifiers, paths, dates and figures in what a user wrote."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from threadview.summary.summary import Detail

NUMBER, NAME, FIGURE, IDENTIFIER = range(4)
"""Ranks. When the list is full, the lowest go first."""

_MONTH = (
    "(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?"
    "|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_UNIT = (
    r"%|(?:[kKMGT]i?B|ms|s|sec|min|h|[ap]m|[AP]M|kg|mg|g|ml|km|cm|mm|m|lbs?|USD|EUR|GBP|percent|million"
    r"|(?:second|minute|hour|day|week|month|year|dollar|euro|pound|mile|token)s?)\b"
)
_CANDIDATE = re.compile(
    rf"(?P<date>\b(?:{_DAY} (?:of )?{_MONTH}(?:,? \d{{4}})?|{_MONTH} (?:\d{{4}}|{_DAY}(?:, \d{{4}})?))\b"
    r"|(?:\d{4}[年년] ?)?\d\d?[月월](?: ?\d\d?[日号일])?)"
    r"|`(?P<code>[^`]{2,80})`"
    r"|(?P<phone>(?:\+\d{1,3}|\(\d{3}\))(?: ?[\d-]{2,8}){2,5})"
    rf"|(?P<figure>[$€£¥]\d[\d,.]*(?<=\d)[kKM]?|\b\d[\d,.:]{{0,20}}(?<=\d) ?(?:{_UNIT})"
    r"|(?<![lL]ast )\b(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day\b)"
    r"|(?P<word>[\w#@~/.][\w#@~/\\.:=?&%+-]*(?:,\d{3}\b[\d.]*)*)",
    re.ASCII,
)
_RANKS = (
    (NUMBER, re.compile(r"^\d{1,3}(?:st|nd|rd|th|x|-[a-z]+)?$")),
    (FIGURE, re.compile(r"^[\d,.:]+$")),
    (IDENTIFIER, re.compile(r"\d|\w@\w|^[~.]*/\w+/|\w[/\\].*[/\\.]\w|[A-Z]{2}-[A-Z]{2}")),
    (NAME, re.compile(r"\w_\w|^[@#/]\w|[a-z]{2}[A-Z][a-z]|\w\w\.[a-z]{2}|^\.[a-z]{3}")),
)
_LONGEST = 200
_WORDS_BEFORE, _WORDS_AFTER, _CONTEXT_CHARACTERS = 4, 2, 40
_UNSPACED_CHARACTERS = 12


class _Found(NamedTuple):
    match: re.Match[str]
    value: str
    rank: int


def details_in(sentence: str, since: int) -> Iterator[Detail]:
    """The words round a value stop at its neighbours, so that no text is kept twice."""
    found = list(filter(None, map(_ranked, _CANDIDATE.finditer(sentence))))
    previous_end = 0
    for number, (match, value, rank) in enumerate(found, 1):
        phrase = _words_before(sentence[previous_end : match.start()]) + match[0]
        if number == len(found):
            phrase += _words_after(sentence[match.end() :])
        previous_end = match.end()
        yield Detail(value, phrase.lstrip(" ,;:").rstrip(" ,;:.?!"), since, rank)


def _words_before(text: str) -> str:
    """The last few whole words of `text`, or its last characters in a script that has no spaces."""
    words = text[-_CONTEXT_CHARACTERS:].split(" ")
    if len(text) > _CONTEXT_CHARACTERS:
        words = words[1:] or [text[-_UNSPACED_CHARACTERS:]]
    return " ".join(words[-_WORDS_BEFORE - 1 :])


def _words_after(text: str) -> str:
    """The first few whole words of `text`."""
    words = text[:_CONTEXT_CHARACTERS].split(" ")
    if len(text) > _CONTEXT_CHARACTERS:
        words.pop()
    return " ".join(words[: _WORDS_AFTER + 1])


def _ranked(match: re.Match[str]) -> _Found | None:
    """`None` for a candidate that is only an ordinary word."""
    kind = match.lastgroup or ""
    value = match[kind].rstrip(" .:?=&+-")
    if kind != "word":
        return _Found(match, value, FIGURE if kind == "figure" else IDENTIFIER) if value else None
    if (value.isalpha() and value[1:].islower()) or len(value) > _LONGEST:
        return None
    return next((_Found(match, value, rank) for rank, pattern in _RANKS if pattern.search(value)), None)
