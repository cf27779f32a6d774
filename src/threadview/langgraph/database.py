"""Opening a SQLite file or a PostgreSQL database as a checkpointer."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.sqlite import SqliteSaver

from threadview.connections import CHOICES, connect_sqlite, data_folder, is_postgres, postgres_pool
from threadview.errors import InvalidInput, ThreadviewError
from threadview.langgraph.saver import PagedSaver
from threadview.private_names import set_has_task_path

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
    return data_folder() / "threads.sqlite"


@contextmanager
def open_database(location: str | Path | None = None, *, read_only: bool = False) -> Iterator[PagedSaver]:
    """A sync checkpointer on a SQLite path or a PostgreSQL URL, set up for use unless `read_only`."""
    if is_postgres(location):
        opened = _postgres(str(location), read_only)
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
    with closing(connect_sqlite(path, read_only=read_only)) as connection:
        saver = _ErasingSaver(connection)
        try:
            _prepare_sqlite(saver, path, read_only)
        except sqlite3.Error as error:
            raise ThreadviewError(f"Cannot open {path}: {error}. {CHOICES}") from None
        yield saver


def _prepare_sqlite(saver: SqliteSaver, path: Path, read_only: bool) -> None:
    execute = saver.conn.execute
    execute("PRAGMA query_only = ON" if read_only else "PRAGMA secure_delete = ON")
    # The proxy may have begun the file, with its table of states.
    has_tables = execute(
        "SELECT count(*) FROM sqlite_master WHERE tbl_name != 'threadview_states'"
    ).fetchone()[0]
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
    with postgres_pool(url, lambda first: _prepare_postgres(first, read_only), read_only=read_only) as pool:
        from langgraph.checkpoint.postgres import PostgresSaver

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
