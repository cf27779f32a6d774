"""Keeping states in SQLite or PostgreSQL, so that they outlive a proxy and can be shared between several."""

from contextlib import AbstractContextManager
from pathlib import Path

from threadview.connections import data_folder, is_postgres
from threadview.proxy.databases.base import StateDatabase
from threadview.proxy.databases.postgres import open_postgres
from threadview.proxy.databases.sqlite import open_sqlite


def open_states(location: str | None, lifetime: float) -> AbstractContextManager[StateDatabase]:
    """The states in a SQLite file or at a PostgreSQL URL. By default, in a file in the user's data folder."""
    if location and is_postgres(location):
        return open_postgres(location, lifetime)
    return open_sqlite(Path(location).expanduser() if location else data_folder() / "proxy.sqlite", lifetime)
