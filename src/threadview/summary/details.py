"""Find the identifiers, paths, dates and figures in what a user wrote."""

import re
from collections.abc import Iterator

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


def details_in(sentence: str, since: int) -> Iterator[Detail]:
    last = 0
    found = [(match, *ranked) for match in _CANDIDATE.finditer(sentence) if (ranked := _ranked(match))]
    for number, (match, value, rank) in enumerate(found, 1):
        # The words round a value stop at its neighbours, so that no text is kept twice.
        before = sentence[max(last, match.start() - _CONTEXT_CHARACTERS) : match.start()]
        words = before.split(" ")[match.start() - last > _CONTEXT_CHARACTERS :] or [before[-12:]]
        last = match.end()
        after = sentence[last : last + _CONTEXT_CHARACTERS].split(" ") if number == len(found) else []
        whole = len(sentence) - last <= _CONTEXT_CHARACTERS
        after = (after if whole else after[:-1])[: _WORDS_AFTER + 1]
        phrase = " ".join(words[-_WORDS_BEFORE - 1 :]) + match[0] + " ".join(after)
        phrase = phrase.lstrip(" ,;:").rstrip(" ,;:.?!")
        yield Detail(value, phrase, since, rank)


def _ranked(match: re.Match[str]) -> tuple[str, int] | None:
    kind = match.lastgroup or ""
    value = match[kind].rstrip(" .:?=&+-")
    if kind != "word":
        return (value, FIGURE if kind == "figure" else IDENTIFIER) if value else None
    if (value.isalpha() and value[1:].islower()) or len(value) > _LONGEST:
        return None
    return next(((value, rank) for rank, pattern in _RANKS if pattern.search(value)), None)
