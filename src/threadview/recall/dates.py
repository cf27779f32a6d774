"""The days that a question names, in English or in figures."""

import re
from datetime import date, datetime
from functools import lru_cache

Days = tuple[int, int]
"""The first and last day of a period, as ordinals."""

_YEAR = "january february march april may june july august september october november december"
MONTHS = _YEAR.split()
_SHORT = [month[:3] for month in MONTHS]
_MONTH = "|".join([*MONTHS, *_SHORT, "sept"])
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"\b(?:(?:{_DAY} (?:of )?)?({_MONTH})\b\.?(?: {_DAY}\b)?(?:,? (?:of )?(\d{{4}}))?"
    r"|(\d{4})[-/](\d\d?)[-/](\d\d?)|(\d\d?)[./](\d\d?)[./](\d{4})|(20\d\d))\b"
)
_UNITS = {"day": 1, "week": 7, "month": 30, "year": 365}
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "few": 3}
_RELATIVE = re.compile(
    rf"\b(?:yesterday|last (week|month|year)|(\d{{1,3}}|{'|'.join(_COUNTS)}) (day|week|month|year)s? ago)\b"
)


@lru_cache(maxsize=1024)
def moment(timestamp: str) -> float:
    """Days since year 1 on the speaker's own clock, or 0 if `timestamp` is not ISO 8601."""
    try:
        time = datetime.fromisoformat(timestamp)
    except ValueError:
        return 0
    return time.toordinal() + (time.hour * 60 + time.minute) / 1440


def _period(year: int, month: int, day: int) -> list[Days]:
    try:
        first = date(year, month or 1, day or 1).toordinal()
    except ValueError:
        return []
    return [(first, first + (0 if day else 30 if month else 364))]


def named(question: str, today: int) -> list[Days]:
    """Every reading of each date in a lower-case question that was asked on `today`."""
    periods: list[Days] = []
    for match in _DATE.finditer(question):
        before, name, after, year, *figures = match.groups("")
        if not name:
            iso_year, month, day, first, second, last, alone = (int(figure or 0) for figure in figures)
            periods += _period(iso_year or alone, month, day)
            periods += _period(last, first, second) + _period(last, second, first)
        elif (
            before or after or year or question.endswith(("in ", "of ", "during ", "last "), 0, match.start())
        ):
            now = date.fromordinal(today).year
            for candidate in [int(year)] if year else [now, now - 1]:
                periods += _period(candidate, _SHORT.index(name[:3]) + 1, int(before or after or 0))
    for last_unit, count, unit in _RELATIVE.findall(question):
        length = _UNITS[last_unit or unit or "day"]
        middle = today - length * (int(count) if count.isdigit() else _COUNTS.get(count, 1))
        periods.append((middle - length * 6 // 7, middle + length * 6 // 7))
    return periods
