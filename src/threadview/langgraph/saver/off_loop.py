"""Run an erasure or a pruning for an async caller.

Its thread waits for the saver's lock, and PostgreSQL's saver holds that lock while it waits for the event
loop's default executor. So with `asyncio.to_thread`, a few at once would stop every user of the saver.
"""

import asyncio
import contextvars
import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


async def off_loop(work: Callable[..., T], *args: Any) -> T:
    in_context = functools.partial(contextvars.copy_context().run, work, *args)
    return await asyncio.get_running_loop().run_in_executor(_threads(os.getpid()), in_context)


@functools.cache
def _threads(process: int) -> ThreadPoolExecutor:
    """Each process has its own, since threads do not survive a fork."""
    return ThreadPoolExecutor(thread_name_prefix="threadview-saver")
