"""Bytes stored and time for a turn, with `PagedSaver` and with LangGraph's own savers."""

import multiprocessing
import tempfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks import storage_turns
from benchmarks.common import rows, table
from tests.support import postgres

TURNS = (100, 300, 1_000)
# Warm turns for each length of thread: with the stock saver, and with PagedSaver.
REPEATS = {100: (20, 20), 10_000: (21, 45), 100_000: (2, 6)}
SAVERS = {"stock": False, "PagedSaver": True}


def alone(function, *arguments):
    """A new process has cold caches, and no garbage from the other saver."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["benchmarks.storage_turns"])
    with context.Pool(1) as pool:
        return pool.apply(function, arguments)


@contextmanager
def sqlite_file():
    with tempfile.TemporaryDirectory(prefix="threadview-storage-") as folder:
        yield Path(folder) / "threads.sqlite"


def sizes(databases, lines):
    body = []
    for name, empty in databases.items():
        measured = []
        for paged in SAVERS.values():
            with empty() as location:
                measured.append(alone(storage_turns.grow, location, paged, lines, TURNS))
        body += [
            [name, f"{turns:,}", f"{stock / 1e6:,.1f}", f"{paged / 1e6:,.1f}", f"{stock / paged:.0f}×"]
            for turns, stock, paged in zip(TURNS, *measured, strict=True)
        ]
    return table(["Database", "Turns", "Stock, MB", "PagedSaver, MB", "Smaller by"], body)


def times(databases, lines):
    body = []
    for name, empty in databases.items():
        for count, repeats in REPEATS.items():
            measured = []
            for paged in SAVERS.values():
                with empty() as location:
                    alone(storage_turns.fill, location, paged, lines, count)
                    measured.append(alone(storage_turns.turns, location, paged, lines, count, repeats[paged]))
            pairs = list(zip(*measured, strict=True))
            cold, median, mean, memory = (f"{stock:,.0f} / {paged:,.0f}" for stock, paged in pairs)
            by_median, by_mean = (f"{stock / paged:.1f}×" for stock, paged in pairs[1:3])
            body.append([name, f"{count:,}", median, by_median, mean, by_mean, cold, memory])
    warm = ["Warm median, ms", "Faster by", "Warm mean, ms", "Faster by"]
    return table(["Database", "Messages", *warm, "Cold, ms", "Memory, MB"], body)


def run(data: Path) -> dict[str, str]:
    lines = [message["content"] for chat in rows(data, "realtalk") for message in chat["messages"]]
    with postgres.server() as server:
        databases = {"SQLite": sqlite_file, "PostgreSQL": lambda: postgres.database(server)}
        return {"storage-bytes": sizes(databases, lines), "storage-turns": times(databases, lines)}
