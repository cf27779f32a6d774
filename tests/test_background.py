import asyncio
import threading

import pytest

from threadview.background import arun, run, start, wait


@pytest.fixture(params=[run, lambda steps: asyncio.run(arun(steps))], ids=["sync", "async"])
def drive(request):
    return request.param


def test_a_late_job_times_out_and_can_be_waited_for_again(drive):
    release = threading.Event()
    future = start(lambda: release.wait() and "done")
    with pytest.raises(TimeoutError):
        drive(wait(future, 0.01))
    release.set()
    assert drive(wait(future, 30)) == "done"


def test_a_cancelled_job_fails_without_cancelling_the_caller(drive):
    def job():
        raise asyncio.CancelledError

    with pytest.raises(RuntimeError, match="CancelledError"):
        drive(wait(start(job), 30))
