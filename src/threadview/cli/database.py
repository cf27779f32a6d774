"""Opening the database that a command names."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threadview.langgraph import PagedSaver


@contextmanager
def database(db: str | None, *, read_only: bool = True) -> Iterator["PagedSaver"]:
    """`open_database`, which also turns a later error from the database's driver into one line."""
    from threadview.agents.failures import database_failed
    from threadview.langgraph.database import open_database

    try:
        with open_database(db, read_only=read_only) as saver:
            yield saver
    except Exception as error:
        # By name, because PostgreSQL's driver need not be installed.
        if not type(error).__module__.startswith(("sqlite3", "psycopg")):
            raise
        raise database_failed(error) from error
