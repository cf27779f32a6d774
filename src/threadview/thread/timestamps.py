"""Reading the `timestamp` that a message may carry."""

import re
from datetime import UTC, datetime

_UNIX_TIME = re.compile(r"(?P<seconds>\d{9,10}(\.\d+)?)|\d{12,13}(\.\d+)?")
_LONGEST_DATE = len("2025-01-31")


def parse_timestamp(timestamp: str) -> datetime | None:
    """The time in an ISO 8601 string, or in seconds or milliseconds since 1970. None if it is neither.

    An ISO time keeps the speaker's own clock, with or without a zone. A Unix time is given in UTC.
    """
    # Unix times come first, because `fromisoformat` would read some runs of digits as a date.
    if unix := _UNIX_TIME.fullmatch(timestamp):
        return datetime.fromtimestamp(float(timestamp) / (1 if unix["seconds"] else 1_000), UTC)
    try:
        return datetime.fromisoformat(timestamp)
    except ValueError:
        return None


def unix_seconds(timestamp: str) -> float | None:
    """Seconds since 1970, for measuring a pause. A time without a zone is taken as UTC.

    None if the timestamp cannot be read, or is a date with no time of day.
    """
    is_bare_date = len(timestamp) <= _LONGEST_DATE and not _UNIX_TIME.fullmatch(timestamp)
    if is_bare_date or (moment := parse_timestamp(timestamp)) is None:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
