"""Sharing work between processes that stop when this one does."""

import multiprocessing
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import TypeVar

from threadview.errors import ThreadviewError

Given = TypeVar("Given")
Made = TypeVar("Made")


def map_in_processes(
    function: Callable[[Given], Made], items: Iterable[Given], processes: int
) -> Iterator[Made]:
    """`map`, on several processes. The function, the items and the results must pickle."""
    # A forked process would inherit any lock that another thread holds.
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _follow_parent) as pool:
        try:
            yield from pool.map(function, items)
        except BrokenExecutor:
            raise ThreadviewError(
                "A worker process was stopped, perhaps for lack of memory. Replay fewer files at once."
            ) from None


def _follow_parent() -> None:
    """Make a worker end quietly at Ctrl-C, and when its parent is killed."""

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            signal.raise_signal(signal.SIGTERM)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=exit_with_parent, daemon=True).start()
