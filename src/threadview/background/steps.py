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
_TURN_SECONDS = 0.1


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
    """

    def __init__(self) -> None:
        self.pool = futures.ThreadPoolExecutor(_MOST_WORKERS, "threadview")
        self._changed = threading.Condition()
        self._turn_ends: list[float] = []

    def advance(self, steps: Steps[T]) -> Wait | _Finished[T]:
        with self._changed:
            while (seconds := self._until_a_turn()) > 0:
                self._changed.wait(seconds)
            end = time.monotonic() + _TURN_SECONDS
            self._turn_ends.append(end)
        try:
            return _advance(steps)
        finally:
            with self._changed:
                self._turn_ends.remove(end)
                self._changed.notify()

    def _until_a_turn(self) -> float:
        """The seconds until fewer than `_BUSY_WORKERS` steps are in their turn, if none ends sooner."""
        ends = self._turn_ends
        return ends[-_BUSY_WORKERS] - time.monotonic() if len(ends) >= _BUSY_WORKERS else 0


@functools.cache
def _workers(process: int) -> _Workers:
    """Each process has its own, since threads do not survive a fork."""
    return _Workers()


async def arun(steps: Steps[T]) -> T:
    """Compute on a worker thread and wait on the event loop, so that neither is held up."""
    import asyncio  # Slow to import, and only async callers need it.

    loop, workers = asyncio.get_running_loop(), _workers(os.getpid())
    while isinstance(step := await loop.run_in_executor(workers.pool, workers.advance, steps), Wait):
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
