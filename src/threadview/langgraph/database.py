"""Opening a SQLite file or a PostgreSQL database as a checkpointer."""

import os
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import platformdirs
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.sqlite import SqliteSaver

from threadview.errors import InvalidInput, ThreadviewError
from threadview.langgraph.saver import PagedSaver
from threadview.private_names import set_has_task_path

_URL = re.compile(r"([a-z][a-z0-9+.-]*)://", re.IGNORECASE)
_NOT_A_PATH = re.compile(r"(host|hostaddr|dbname|user|password|port)\s*=|:memory:$|file:|postgres(ql)?:")
_CHOICES = "Give a SQLite file's path, or a URL like postgresql://user@host/database."

# Steps from thread to thread through the primary key, where GROUP BY would read every checkpoint.
_THREADS = """
WITH RECURSIVE threads(id) AS (
    SELECT min(thread_id) FROM checkpoints
    UNION ALL
    SELECT (SELECT min(thread_id) FROM checkpoints WHERE thread_id > id) FROM threads WHERE id IS NOT NULL
)
SELECT id FROM (
    SELECT id,
        (SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = id AND checkpoint_ns = '') AS last
    FROM threads
) AS found WHERE last IS NOT NULL ORDER BY last DESC
"""


class _ErasingSaver(SqliteSaver):
    def delete_thread(self, thread_id: str) -> None:
        super().delete_thread(thread_id)
        # `secure_delete` has blanked the text in the log; this blanks it in the file, and empties the log.
        with self.cursor(transaction=False) as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def default_database() -> Path:
    """Where threads are kept unless the user names a database. Nothing is created until it is opened."""
    return platformdirs.user_data_path("threadview", appauthor=False) / "threads.sqlite"


@contextmanager
def open_database(
    location: str | Path | None = None, *, read_only: bool = False
) -> Iterator[BaseCheckpointSaver[Any]]:
    """A sync checkpointer on a SQLite path or a PostgreSQL URL, set up for use unless `read_only`."""
    url = _URL.match(str(location))
    if url and url[1] in ("postgres", "postgresql"):
        opened = _postgres(str(location), read_only)
    elif url:
        raise InvalidInput(f"A {url[1]}:// URL cannot be opened as a database. {_CHOICES}")
    elif _NOT_A_PATH.match(str(location)):
        raise InvalidInput(f"A connection string cannot be opened as a database. {_CHOICES}")
    else:
        opened = _sqlite(Path(location).expanduser() if location else default_database(), read_only)
    with opened as inner:
        yield PagedSaver(inner)


def thread_ids(saver: BaseCheckpointSaver[Any]) -> list[str]:
    """Every thread of a saver from `open_database`, the most recently written first."""
    inner: Any = getattr(saver, "inner", saver)
    if isinstance(inner, SqliteSaver):
        with inner.cursor(transaction=False) as cursor:
            return [row[0] for row in cursor.execute(_THREADS)]
    with inner.conn.connection() as connection:
        return [row["id"] for row in connection.execute(_THREADS)]


@contextmanager
def _sqlite(path: Path, read_only: bool) -> Iterator[BaseCheckpointSaver[Any]]:
    try:
        if path.is_dir():
            raise InvalidInput(f"{path} is a folder, not a database. {_CHOICES}")
        if read_only and not path.exists():
            raise InvalidInput(f"There is no database at {path}. {_CHOICES}")
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if path == default_database():
                path.parent.chmod(0o700)
            path.touch(mode=0o600)  # SQLite gives its -wal and -shm files the same mode.
        address = path.resolve().as_uri() + (_reading_mode(path.resolve()) if read_only else "")
        connection = sqlite3.connect(address, uri=True, timeout=30, check_same_thread=False)
    except (OSError, sqlite3.Error) as error:
        raise ThreadviewError(f"Cannot open {path}: {error}. Check the path and its permissions.") from None
    with closing(connection):
        saver = _ErasingSaver(connection)
        try:
            _prepare_sqlite(saver, path, read_only)
        except sqlite3.Error as error:
            raise ThreadviewError(f"Cannot open {path}: {error}. {_CHOICES}") from None
        yield saver


def _reading_mode(path: Path) -> str:
    """The way to read a file that leaves its folder as it was."""
    if any(path.with_name(path.name + suffix).exists() for suffix in ("-wal", "-journal")):
        return "?mode=ro"
    # With `mode=ro`, SQLite would create -wal and -shm files and be unable to remove them.
    return "?mode=rw" if os.access(path, os.W_OK) and os.access(path.parent, os.W_OK) else "?immutable=1"


def _prepare_sqlite(saver: SqliteSaver, path: Path, read_only: bool) -> None:
    execute = saver.conn.execute
    execute("PRAGMA query_only = ON" if read_only else "PRAGMA secure_delete = ON")
    has_tables = execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
    columns = {row[1] for row in execute("PRAGMA table_info(checkpoints)")}
    if "checkpoint_ns" not in columns and (read_only or has_tables):
        raise InvalidInput(f"{path} is not a LangGraph database: it has no checkpoints. Name another file.")
    if read_only:
        # What `setup` would have found out, had it been allowed to write.
        set_has_task_path(saver, any(row[1] == "task_path" for row in execute("PRAGMA table_info(writes)")))
        saver.is_setup = True
    else:
        saver.setup()


@contextmanager
def _postgres(url: str, read_only: bool) -> Iterator[BaseCheckpointSaver[Any]]:
    try:
        import psycopg
        from langgraph.checkpoint.postgres import PostgresSaver
        from psycopg.conninfo import conninfo_to_dict
        from psycopg.rows import dict_row
        from psycopg_pool import ConnectionPool
    except ImportError:
        raise ThreadviewError(
            'PostgreSQL needs the "postgres" extra. In threadview\'s folder, run: pip install ".[postgres]"'
        ) from None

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
    options: dict[str, Any] = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
    options["connect_timeout"] = given.get("connect_timeout", 10)
    try:
        # A pool retries in silence, so one plain connection finds out what is wrong.
        with psycopg.connect(url, **options) as first:
            _prepare_postgres(first, read_only)
    except psycopg.Error as error:
        raise ThreadviewError(
            f"Cannot open the PostgreSQL database: {' '.join(str(error).partition(chr(10))[0].split())}. "
            "Check that the server is running, and the URL's host, port, user, password and database."
        ) from None

    def configure(connection: Any) -> None:
        if read_only:
            connection.execute("SET default_transaction_read_only = on")

    # The saver uses one connection at a time; the pool is there to replace it when the server drops it.
    pool: ConnectionPool[Any] = ConnectionPool(
        url,
        kwargs=options,
        min_size=1,
        configure=configure,
        check=ConnectionPool.check_connection,
        open=False,
    )
    with pool:
        yield PostgresSaver(pool)


def _prepare_postgres(connection: Any, read_only: bool) -> None:
    from langgraph.checkpoint.postgres import PostgresSaver

    def answer(query: str) -> Any:
        return connection.execute(f"SELECT {query} AS answer").fetchone()["answer"]

    is_set_up = answer("to_regclass('checkpoint_migrations')") is not None
    if read_only:
        if not is_set_up:
            raise InvalidInput(
                f"The database {connection.info.dbname} is not a LangGraph database: it has no checkpoints. "
                "Name another in the URL."
            )
    elif not is_set_up or answer("(SELECT count(*) FROM checkpoint_migrations)") < len(
        PostgresSaver.MIGRATIONS
    ):
        # Servers that start together would race to create the tables. Waiting inside the database for this
        # lock would deadlock with the holder's CREATE INDEX CONCURRENTLY. It ends with the connection.
        while not answer("pg_try_advisory_lock(hashtext('threadview setup'))"):
            time.sleep(0.05)
        PostgresSaver(connection).setup()
