"""Connecting to the SQLite file or the PostgreSQL database that a user has named."""

import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

from threadview.errors import InvalidInput, ThreadviewError

if TYPE_CHECKING:
    from psycopg import Connection
    from psycopg.rows import DictRow
    from psycopg_pool import ConnectionPool

    PostgresConnection = Connection[DictRow]
    PostgresPool = ConnectionPool[PostgresConnection]

_URL = re.compile(r"([a-z][a-z0-9+.-]*)://", re.IGNORECASE)
_NOT_A_PATH = re.compile(r"(host|hostaddr|dbname|user|password|port)\s*=|:memory:$|file:|postgres(ql)?:")
CHOICES = "Give a SQLite file's path, or a URL like postgresql://user@host/database."


def data_folder() -> Path:
    """Where databases are kept unless the user names one. Nothing is created until one is opened."""
    return platformdirs.user_data_path("threadview", appauthor=False)


def is_postgres(location: object) -> bool:
    """Whether `location` is a PostgreSQL URL and not a file's path. Anything else is an error."""
    url = _URL.match(str(location))
    if url and url[1] not in ("postgres", "postgresql"):
        raise InvalidInput(f"A {url[1]}:// URL cannot be opened as a database. {CHOICES}")
    if not url and _NOT_A_PATH.match(str(location)):
        raise InvalidInput(f"A connection string cannot be opened as a database. {CHOICES}")
    return bool(url)


def connect_sqlite(path: Path, *, read_only: bool = False) -> sqlite3.Connection:
    """Unless `read_only`, a file that is missing is created, for its owner alone to read."""
    try:
        if path.is_dir():
            raise InvalidInput(f"{path} is a folder, not a database. {CHOICES}")
        if read_only and not path.exists():
            raise InvalidInput(f"There is no database at {path}. {CHOICES}")
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if path.parent == data_folder():
                path.parent.chmod(0o700)
            path.touch(mode=0o600)  # SQLite gives its -wal and -shm files the same mode.
        address = path.resolve().as_uri() + (_reading_mode(path.resolve()) if read_only else "")
        return sqlite3.connect(address, uri=True, timeout=30, check_same_thread=False)
    except (OSError, sqlite3.Error) as error:
        raise ThreadviewError(f"Cannot open {path}: {error}. Check the path and its permissions.") from None


def _reading_mode(path: Path) -> str:
    """The way to read a file that leaves its folder as it was."""
    if any(path.with_name(path.name + suffix).exists() for suffix in ("-wal", "-journal")):
        return "?mode=ro"
    # With `mode=ro`, SQLite would create -wal and -shm files and be unable to remove them.
    return "?mode=rw" if os.access(path, os.W_OK) and os.access(path.parent, os.W_OK) else "?immutable=1"


@contextmanager
def postgres_pool(
    url: str, prepare: Callable[["PostgresConnection"], None], *, read_only: bool = False, size: int = 1
) -> Iterator["PostgresPool"]:
    """A pool of `size` connections, whose rows are dicts. `prepare` is first given one to set up tables."""
    try:
        import psycopg
        from psycopg_pool import ConnectionPool
    except ImportError:
        raise ThreadviewError(
            'PostgreSQL needs the "postgres" extra. In threadview\'s folder, run: pip install ".[postgres]"'
        ) from None

    options = _postgres_options(url)
    try:
        # A pool retries in silence, so one plain connection finds out what is wrong.
        with psycopg.Connection[Any].connect(url, **options) as first:
            prepare(first)
    except psycopg.Error as error:
        cause = " ".join(str(error).partition("\n")[0].split())
        raise ThreadviewError(
            f"Cannot open the PostgreSQL database: {cause}. "
            "Check that the server is running, and the URL's host, port, user, password and database."
        ) from None

    def configure(connection: "PostgresConnection") -> None:
        if read_only:
            connection.execute("SET default_transaction_read_only = on")

    # Even for one connection, the pool is there to replace it when the server drops it.
    pool: PostgresPool = ConnectionPool(
        url,
        kwargs=options,
        min_size=size,
        configure=configure,
        check=ConnectionPool.check_connection,
        open=False,
    )
    with pool:
        yield pool


def _postgres_options(url: str) -> dict[str, Any]:
    """The keyword arguments for each connection to `url`, which is checked first."""
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
    from psycopg.rows import dict_row

    try:
        given = conninfo_to_dict(url)
    except (psycopg.Error, ValueError):
        given = None
    # A bare @ or / in a password moves part of it into the host or the port, which errors would then show.
    if given is None or "@" in f"{given.get('host')}{given.get('port')}{given.get('dbname')}":
        raise InvalidInput(
            "The PostgreSQL URL is malformed. Write postgresql://user:password@host:port/database, "
            "with any @, / or % in the password as %40, %2F or %25."
        )
    return {
        "autocommit": True,
        "prepare_threshold": 0,
        "row_factory": dict_row,
        "connect_timeout": given.get("connect_timeout", 10),
    }
