import asyncio
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest

from tests.support.threads import H, chat
from threadview import Memory, Summarizer
from threadview.background import Stuck, arun, jobs, run, start, wait
from threadview.background.steps import _Workers


@pytest.fixture(params=[run, lambda steps: asyncio.run(arun(steps))], ids=["sync", "async"])
def drive(request):
    return request.param


def test_a_late_job_times_out_and_can_be_waited_for_again(drive):
    release = threading.Event()
    future = start(lambda: release.wait() and "done", release, 30)
    with pytest.raises(TimeoutError):
        drive(wait(future, 0.01))
    release.set()
    assert drive(wait(future, 30)) == "done"


def test_a_cancelled_job_fails_without_cancelling_the_caller(drive):
    def job():
        raise asyncio.CancelledError

    with pytest.raises(RuntimeError, match="CancelledError"):
        drive(wait(start(job, job, 30), 30))


@pytest.fixture
def release():
    yield (event := threading.Event())
    event.set()


def test_a_burst_of_calls_waits_its_turn(release):
    before = threading.active_count()
    calls = [start(lambda number=number: release.wait() and number, release, 30) for number in range(100)]
    assert threading.active_count() - before <= 24
    release.set()
    assert [call.result(30) for call in calls] == list(range(100))


def test_a_service_that_hangs_is_only_probed_and_can_recover(release, monkeypatch):
    monkeypatch.setattr(jobs, "time", clock := SimpleNamespace(monotonic=lambda: 100))
    service = object()
    for _ in range(4):
        start(release.wait, service, 10)
    clock.monotonic = lambda: 111
    assert isinstance(start(release.wait, service, 10).exception(30), Stuck)
    assert start(lambda: "another service", object(), 10).result(30)
    clock.monotonic = lambda: 121
    assert [start(lambda: "back", service, 10).result(30) for _ in range(3)] == ["back"] * 3


def test_a_summariser_that_hangs_takes_few_threads_however_many_conversations_there_are(release):
    before, summarizer = (
        threading.active_count(),
        Summarizer(lambda prompt: release.wait() and "Late.", seconds=0.01),
    )
    for number in range(60):
        view = Memory(budget=600, summarizer=summarizer, recall=False).view(
            [H(f"I am {number}."), *chat(30), H()]
        )
        assert view.report.summary.error
    assert threading.active_count() - before <= 32


async def test_slow_async_callers_do_not_hold_up_another(release):
    def steps(work):
        return work()
        yield

    slow = [asyncio.create_task(arun(steps(release.wait))) for _ in range(6)]
    await asyncio.sleep(0)
    assert await asyncio.wait_for(arun(steps(lambda: "quick")), 20) == "quick"
    release.set()
    await asyncio.gather(*slow)


async def test_a_burst_of_async_callers_is_computed_by_few_threads(monkeypatch):
    monkeypatch.setattr("threadview.background.steps._TURN_SECONDS", 600)
    workers = _Workers()

    def steps():
        time.sleep(0.001)
        return threading.get_ident()
        yield

    used = await asyncio.gather(*(workers.advance(steps()) for _ in range(100)))
    assert len({finished.result for finished in used}) <= 8


FORK = """
import os
from threadview import Memory

async def summarise(prompt):
    return f"Process {os.getpid()} wrote this."

def works():
    thread = [{"role": role, "content": "We plan the work. " * 20} for role in ["user", "assistant"] * 20]
    return str(os.getpid()) in Memory(budget=1_500, summarizer=summarise).view(thread).messages[0]["content"]

assert works()
if os.fork() == 0:
    os._exit(0 if works() else 1)
assert os.wait()[1] == 0
"""


@pytest.mark.skipif(sys.platform == "win32", reason="There is no fork.")
def test_an_async_summariser_runs_after_a_fork():
    subprocess.run([sys.executable, "-c", FORK], check=True, timeout=100)
