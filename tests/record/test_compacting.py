"""When the record changes: at a compaction, which also comes when it is free or asked for."""

import itertools
import json
import subprocess
import sys
from datetime import datetime, timedelta

import pytest

from tests.support.runs import busywork, call, record_in, views_of
from tests.support.threads import GPT, A, H, chat, checked
from threadview import Memory
from threadview.view.recorded import recorded

GO = H("Look through the archive and list what is missing from it.")


def test_it_changes_only_at_a_compaction_and_stays_bounded():
    views = views_of([GO, *busywork(300, 120)])
    for before, after in itertools.pairwise(views):
        assert after.report.compacted or after.messages[: len(before.messages)] == before.messages
    assert 0 < max(view.report.parts["record"] for view in views) < 1_000
    assert len(json.dumps(views[-1].state)) < 1_000


def test_another_process_writes_the_same_record():
    history = [GO, *call("open", "a = 1111111111\nb = 2222222222", path="a/b.py")]
    history += [
        m for n in range(30) for m in call("get", {"id": f"doc_{n}", "refs": [f"r_{n}1", f"r_{n}2"]}, n=n)
    ]
    history += busywork(12)
    view = views_of(history)[-1]
    program = (
        "import json, sys; from threadview import Memory; history, state = json.load(sys.stdin); "
        f"print(json.dumps(Memory(budget=3000, model={GPT!r}, recall=False).view(history, state).messages))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program],
        input=json.dumps([history, view.state]),
        capture_output=True,
        text=True,
    )
    assert record_in(view) and json.loads(done.stdout) == view.messages
    rebuilt = recorded([*history, A(), H()], view.state)
    assert rebuilt.exact and rebuilt.report.fates == view.report.fates


def nearly_full():
    """A thread past the budget, and the state of a view that has grown well past what a compaction keeps."""
    history = [GO, *busywork(40)]
    view = next(view for view in views_of(history)[15:] if 1_900 < view.report.upper < 2_400)
    return history[: view.report.stored], view.state


def memory(**options):
    return Memory(**{"budget": 3_000, "model": GPT, "recall": False} | options)


class TestAPause:
    @pytest.mark.parametrize(("minutes", "compacts"), [(4, False), (6, True)])
    def test_by_the_clock(self, minutes, compacts):
        history, state = nearly_full()
        state["time"] -= minutes * 60
        assert checked(memory(), [*history, *call("ping")], state).report.compacted == compacts

    @pytest.mark.parametrize("write", [datetime.isoformat, datetime.timestamp])
    @pytest.mark.parametrize(("minutes", "compacts"), [(4, False), (6, True)])
    def test_timestamps_come_before_the_clock(self, write, minutes, compacts):
        history, state = nearly_full()
        state["time"] -= 0 if compacts else 3_600
        start, (asked, answered) = datetime(2026, 3, 1, 9), call("ping")
        asked["timestamp"], answered["timestamp"] = write(start), write(start + timedelta(minutes=minutes))
        assert memory().view([*history, asked, answered], state).report.compacted == compacts

    @pytest.mark.parametrize(("minutes", "compacts"), [(59, False), (61, True)])
    def test_an_hour_long_marker_lengthens_the_pause(self, minutes, compacts):
        history, state = nearly_full()
        state["time"] -= minutes * 60
        asked, answered = call("ping")
        marker = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
        answered["content"] = [{"type": "text", "text": "Up.", **marker}]
        assert memory().view([*history, asked, answered], state).report.compacted == compacts

    @pytest.mark.parametrize(
        ("fields", "compacts"),
        [
            ({"prompt_cache_retention": "in_memory"}, True),
            ({"prompt_cache_retention": "24h"}, False),
            ({"prompt_cache_options": {"ttl": "12h"}}, False),
            ({"cache_control": {"type": "ephemeral", "ttl": "1h"}}, False),
        ],
    )
    def test_so_does_a_bodys_own_setting(self, fields, compacts):
        history, state = nearly_full()
        state["time"] -= 50 * 60
        body = {"messages": [*history, *call("ping")], **fields}
        assert memory().view_request(body, state, format="openai").report.compacted == compacts

    def test_a_thread_that_fits_is_left_whole(self):
        history = [GO, *busywork(5)]
        state = memory().view(history).state
        state["time"] -= 3_600
        assert memory().view([*history, *call("ping")], state).report.strategy == "none"


class TestOnRequest:
    def test_a_view_that_fits_shrinks_and_then_only_grows(self):
        history, shared = [GO, *busywork(20)], memory(budget=50_000)
        whole = shared.view(history)
        small = checked(shared, history, whole.state, compact=True)
        assert small.report.compacted and small.report.estimate < whole.report.estimate / 2
        after = shared.view([*history, *call("ping")], small.state)
        assert not after.report.compacted and after.messages[:-2] == small.messages

    def test_a_short_thread_has_nothing_to_lose(self):
        history = [*chat(1), H()]
        assert memory().view(history, compact=True).messages == history


def test_without_a_state_most_calls_still_extend_the_last_view():
    history, stateless = [GO, *busywork(160, 40)], memory(budget=8_000)
    views = [checked(stateless, history[:stop]) for stop in range(len(history) - 80, len(history), 2)]
    assert all(map(record_in, views))
    extended = [new.messages[: len(old.messages)] == old.messages for old, new in itertools.pairwise(views)]
    assert sum(extended) > 0.7 * len(extended)
