"""Reading the `timestamp` that a message may carry."""

import re
from datetime import UTC, datetime

_UNIX_TIME = re.compile(r"(\d{9,10}|\d{12,13})(\.\d+)?")
_MILLISECONDS = 1e11
"""A Unix time above this is in milliseconds: in seconds, it would be the year 5138."""
_LONGEST_DATE = len("2025-01-31")


def parse_timestamp(timestamp: str) -> datetime | None:
    """The time in an ISO 8601 string, or in seconds or milliseconds since 1970. None if it is neither.

    An ISO time keeps the speaker's own clock, with or without a zone. A Unix time is given in UTC.
    """
    # Unix times come first, because `fromisoformat` would read some runs of digits as a date.
    if _UNIX_TIME.fullmatch(timestamp):
        return from_unix(float(timestamp))
    try:
        return datetime.fromisoformat(timestamp)
    except ValueError:
        return None


def from_unix(time: float) -> datetime | None:
    """The moment `time` seconds or milliseconds after 1970 began, if it is in range."""
    if not 0 < time < 1_000 * _MILLISECONDS:
        return None
    return datetime.fromtimestamp(time / 1_000 if time > _MILLISECONDS else time, UTC)


def unix_seconds(timestamp: str) -> float | None:
    """Seconds since 1970, for measuring a pause. A time without a zone is taken as UTC.

    None if the timestamp cannot be read, or is a date with no time of day.
    """
    is_bare_date = len(timestamp) <= _LONGEST_DATE and not _UNIX_TIME.fullmatch(timestamp)
    if is_bare_date or (moment := parse_timestamp(timestamp)) is None:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
