"""Slow calls run on their own threads, so the code that waits for them is written once.

A step that needs a summariser or an embedder is a generator: it calls `start`, then `yield from wait(...)`.
`run` and `arun` drive such a generator, blocking or not.
"""

import functools
import os
import threading
from collections.abc import Callable, Generator
from concurrent import futures
from typing import Any, NamedTuple, TypeAlias, TypeVar

T = TypeVar("T")


class Wait(NamedTuple):
    future: futures.Future[Any]
    seconds: float


Steps: TypeAlias = Generator[Wait, None, T]


def start(job: Callable[[], T]) -> futures.Future[T]:
    """Run `job` on a new thread.

    Not a pool: a call that hangs must block neither other conversations nor the interpreter's exit. The
    thread inherits no context variables, which keeps its tokens out of the caller's LangGraph stream.
    """
    future: futures.Future[T] = futures.Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)
        except BaseException as error:  # Such as a cancellation, which must not cancel whoever waits.
            future.set_exception(RuntimeError(repr(error)))

    threading.Thread(target=work, name="threadview", daemon=True).start()
    return future


def wait(future: futures.Future[T], seconds: float) -> Steps[T]:
    """The job's result. Raises what the job raised, or `TimeoutError` while it is still running."""
    if not future.done():
        yield Wait(future, seconds)
    return future.result(timeout=0)


def _advance(steps: Steps[T]) -> Wait | list[T]:
    try:
        return next(steps)
    except StopIteration as finished:
        return [finished.value]


def run(steps: Steps[T]) -> T:
    while isinstance(step := _advance(steps), Wait):
        futures.wait([step.future], step.seconds)
    return step[0]


@functools.cache
def _workers(process: int) -> futures.Executor:
    """One pool for each process, since threads do not survive a fork.

    More workers would only fight the event loop for the GIL; with one, a huge thread would hold up the rest.
    """
    return futures.ThreadPoolExecutor(2, "threadview")


async def arun(steps: Steps[T]) -> T:
    """Compute on a worker thread and wait on the event loop, so that neither is held up."""
    import asyncio  # Slow to import, and only async callers need it.

    loop = asyncio.get_running_loop()
    while isinstance(step := await loop.run_in_executor(_workers(os.getpid()), _advance, steps), Wait):
        waiting = asyncio.wrap_future(step.future)
        try:
            await asyncio.wait([waiting], timeout=step.seconds)
        finally:
            # The steps read the outcome themselves; this stops asyncio from logging it as never retrieved.
            if not waiting.cancel():
                waiting.exception()
    return step[0]
