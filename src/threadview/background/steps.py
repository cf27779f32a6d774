"""Drive a generator of steps that may wait for slow calls, from plain or from async code."""

import functools
import os
import threading
import time
from collections.abc import Generator
from concurrent import futures
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

T = TypeVar("T")

_BUSY_WORKERS = 2  # More would only compete with the event loop for the GIL.
_MOST_WORKERS = 32
_TURN_SECONDS = 0.5  # Longer than a compaction takes on a busy machine, or ever more would start at once.


class Wait(NamedTuple):
    """Yield this to be resumed once `future` is done, or after `seconds`."""

    future: futures.Future[Any]
    seconds: float


class _LongWork:
    pass


LONG_WORK = _LongWork()
"""Yield this before computing for more than a millisecond or so. Only `arun_eagerly` acts on it."""

Steps: TypeAlias = Generator[Wait | _LongWork, None, T]


@dataclass(frozen=True, slots=True)
class _Finished(Generic[T]):
    result: T


def wait(future: futures.Future[T], seconds: float) -> Steps[T]:
    """The job's result. Raises what the job raised, or `TimeoutError` while it is still running."""
    if not future.done():
        yield Wait(future, seconds)
    return future.result(timeout=0)


def _advance(steps: Steps[T]) -> Wait | _Finished[T]:
    """Compute until the steps have to wait, or end."""
    try:
        while not isinstance(step := next(steps), Wait):
            pass
        return step
    except StopIteration as finished:
        return _Finished(finished.value)


def run(steps: Steps[T]) -> T:
    """Compute and wait on this thread."""
    while isinstance(step := _advance(steps), Wait):
        futures.wait([step.future], step.seconds)
    return step.result


class _Workers:
    """Computes steps for async callers. Only a few run at once, but a slow one does not hold up the rest.

    A step counts against `_BUSY_WORKERS` for its first `_TURN_SECONDS`. After that, another starts beside it.

    Nearly all steps run on the same few threads. The allocator keeps freed memory apart for each thread, so
    a busy process whose threads all took turns would go on growing.
    """

    def __init__(self) -> None:
        self._usual = futures.ThreadPoolExecutor(_BUSY_WORKERS, "threadview")
        self._usual_free = threading.Semaphore(_BUSY_WORKERS)
        self._spare = futures.ThreadPoolExecutor(_MOST_WORKERS - _BUSY_WORKERS, "threadview-spare")
        self._queue = futures.ThreadPoolExecutor(1, "threadview-queue")
        self._changed = threading.Condition()
        self._turn_ends: list[float] = []

    async def advance(self, steps: Steps[T]) -> Wait | _Finished[T]:
        import asyncio  # Slow to import, and only async callers need it.

        loop = asyncio.get_running_loop()
        turn_end = self._take_turn() or await loop.run_in_executor(self._queue, self._wait_for_turn)
        try:
            return await asyncio.wrap_future(self._start(steps))
        finally:
            with self._changed:
                self._turn_ends = [end for end in self._turn_ends if end is not turn_end]
                self._changed.notify()

    def _start(self, steps: Steps[T]) -> futures.Future[Wait | _Finished[T]]:
        if not self._usual_free.acquire(blocking=False):
            return self._spare.submit(_advance, steps)
        started = self._usual.submit(_advance, steps)
        started.add_done_callback(lambda _: self._usual_free.release())
        return started

    def _take_turn(self) -> float | None:
        """When the new turn ends, or `None` if none is free."""
        with self._changed:
            now = time.monotonic()
            self._turn_ends = [end for end in self._turn_ends if end > now]
            if len(self._turn_ends) >= _BUSY_WORKERS:
                return None
            self._turn_ends.append(end := now + _TURN_SECONDS)
            return end

    def _wait_for_turn(self) -> float:
        with self._changed:
            while (end := self._take_turn()) is None:
                self._changed.wait(self._turn_ends[0] - time.monotonic())
            return end


@functools.cache
def _workers(process: int) -> _Workers:
    """Each process has its own, since threads do not survive a fork."""
    return _Workers()


async def arun(steps: Steps[T]) -> T:
    """Compute on a worker thread and wait on the event loop, so that neither is held up."""
    workers = _workers(os.getpid())
    while isinstance(step := await workers.advance(steps), Wait):
        await _await(step)
    return step.result


async def arun_eagerly(steps: Steps[T]) -> T:
    """`arun`, but on the event loop until the first long work or wait. Short work is quicker than a hop."""
    try:
        step = next(steps)
    except StopIteration as finished:
        result: T = finished.value
        return result
    if isinstance(step, Wait):
        await _await(step)
    return await arun(steps)


async def _await(step: Wait) -> None:
    import asyncio

    waiting = asyncio.wrap_future(step.future)
    try:
        await asyncio.wait([waiting], timeout=step.seconds)
    finally:
        # The steps read the outcome themselves; this stops asyncio from logging it as never retrieved.
        if not waiting.cancel():
            waiting.exception()
