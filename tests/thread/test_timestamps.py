from datetime import UTC, datetime

import pytest

from threadview.insight.conversation import Conversation
from threadview.insight.scoring.cache import pauses
from threadview.recall.dating import NO_ARRIVALS, periods
from threadview.thread.timestamps import parse_timestamp, unix_seconds

NOON = datetime(2025, 3, 1, 12, tzinfo=UTC).timestamp()


def entries_at(*times):
    return Conversation([{"role": "user", "content": "Hello", "timestamp": time} for time in times]).entries


@pytest.mark.parametrize(
    "timestamp",
    [
        "2025-03-01T12:00:00Z",
        "2025-03-01 12:00",
        "2025-03-01T21:00:00+09:00",
        "1740830400",
        "1740830400.0",
        "1740830400000",
    ],
)
def test_each_way_of_writing_a_time_gives_the_same_moment(timestamp):
    assert unix_seconds(timestamp) == NOON


@pytest.mark.parametrize("timestamp", ["", "yesterday", "42", "9" * 400, "2025-13-01T00:00"])
def test_what_is_no_time_is_as_good_as_none(timestamp):
    assert parse_timestamp(timestamp) is None
    assert unix_seconds(timestamp) is None


@pytest.mark.parametrize("timestamp", ["2025-03-01", "20250301"])
def test_a_bare_date_gives_a_day_but_cannot_measure_a_pause(timestamp):
    assert parse_timestamp(timestamp) == datetime(2025, 3, 1)
    assert unix_seconds(timestamp) is None


def test_a_unix_time_that_could_be_read_as_an_iso_date_is_not():
    assert parse_timestamp("1700010112345").year == 2023


def test_an_iso_time_keeps_the_speakers_clock():
    assert parse_timestamp("2025-03-01T23:30:00-08:00").day == 1


def test_a_replay_sees_pauses_between_unix_times():
    assert pauses(entries_at(NOON, NOON + 600, (NOON + 660) * 1_000), [1, 2, 3]) == [0, 600, 60]


def test_recall_dates_a_unix_time_as_it_does_an_iso_time():
    iso, unix = periods(entries_at("2025-03-01T12:00:00Z", NOON), [0, 1], NO_ARRIVALS)
    assert iso == unix
