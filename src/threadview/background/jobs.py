"""Run calls to an application's summariser or embedder on threads, of which there are never too many.

Python cannot stop a call that hangs, so its thread is lost until it returns. These are daemon threads and not
a pool's, so that such a call does not block the interpreter's exit. They inherit no context variables, which
keeps their tokens out of the caller's LangGraph stream.
"""

import functools
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

_MOST_AT_ONCE = 24
"""Calls to one service that are within their deadline. Further ones wait their turn."""
_MOST_THREADS = 32
"""For one service, with the calls that are overdue."""
_MOST_OVERDUE = 96
"""In the whole process, for an application that makes a new client for each request."""
_SUSPICIOUS = 4
"""After this many overdue calls and no answer, a service is only probed, at intervals that double."""
_MOST_DOUBLINGS = 6


class Stuck(Exception):
    """A call was not made, because earlier ones have not come back."""


class _Job(NamedTuple):
    call: Callable[[], Any]
    future: Future[Any]


class _ServiceQueue:
    """The running and waiting calls to one summariser or embedder. Each should take under `seconds`."""

    def __init__(self, service: object, seconds: float) -> None:
        self.service, self.seconds = service, seconds
        self.waiting: deque[_Job] = deque()
        self.started: dict[threading.Thread, float] = {}
        """When each thread began its present call."""
        self.last_answer = 0.0

    def overdue(self, now: float) -> list[float]:
        """When each call began that is past its deadline."""
        return [started for started in self.started.values() if now - started > self.seconds]

    def is_stuck(self, now: float) -> bool:
        """Whether a new call should fail at once: every thread is overdue, or it is too soon for a probe."""
        overdue = self.overdue(now)
        if len(overdue) == _MOST_THREADS:
            return True
        unanswered = sum(started > self.last_answer for started in overdue)
        if unanswered < _SUSPICIOUS:
            return False
        pause: float = self.seconds * 2 ** min(unanswered - _SUSPICIOUS + 1, _MOST_DOUBLINGS)
        return now - max(self.started.values()) < pause

    def has_room(self, now: float) -> bool:
        threads = len(self.started)
        return threads < _MOST_THREADS and threads - len(self.overdue(now)) < _MOST_AT_ONCE


class _Scheduler:
    """Starts, queues or refuses each job."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._queues: dict[int, _ServiceQueue] = {}

    def submit(self, job: _Job, service: object, seconds: float) -> None:
        with self._lock:
            now = time.monotonic()
            queue = self._queues.get(id(service)) or _ServiceQueue(service, seconds)
            overdue = sum(len(each.overdue(now)) for each in self._queues.values())
            if queue.is_stuck(now) or overdue >= _MOST_OVERDUE:
                job.future.set_exception(Stuck("earlier calls have not come back"))
            elif queue.has_room(now):
                thread = threading.Thread(
                    target=self._work, args=(queue, job), name="threadview", daemon=True
                )
                thread.start()
                self._queues[id(service)] = queue
                queue.started[thread] = now
            else:
                queue.waiting.append(job)

    def _work(self, queue: _ServiceQueue, job: _Job | None) -> None:
        while job is not None:
            finish = _outcome(job)
            job = self._next(queue)  # First, so that whoever gets the outcome finds the queue up to date.
            finish()

    def _next(self, queue: _ServiceQueue) -> _Job | None:
        """Note that this thread's call has ended, and give the thread a waiting job if there is one."""
        with self._lock:
            queue.last_answer = time.monotonic()
            if queue.waiting:
                queue.started[threading.current_thread()] = queue.last_answer
                return queue.waiting.popleft()
            del queue.started[threading.current_thread()]
            if not queue.started:
                del self._queues[id(queue.service)]
            return None


def _outcome(job: _Job) -> Callable[[], None]:
    """Make the call, and return a function that gives its outcome to the future."""
    try:
        return functools.partial(job.future.set_result, job.call())
    except Exception as error:
        return functools.partial(job.future.set_exception, error)
    except BaseException as error:  # Such as a cancellation, which must not cancel whoever waits.
        return functools.partial(job.future.set_exception, RuntimeError(repr(error)))


@functools.cache
def _scheduler(process: int) -> _Scheduler:
    """Each process has its own, since threads do not survive a fork."""
    return _Scheduler()


def start(call: Callable[[], T], service: object, seconds: float) -> Future[T]:
    """Make `call`, which uses `service` and should take under `seconds`. The future may fail with `Stuck`."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    _scheduler(os.getpid()).submit(_Job(call, future), service, seconds)
    return future
