import sqlite3
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.sqlite import SqliteSaver

from tests.support.postgres import free_port
from tests.support.savers import graph, messages_in, on, said
from threadview.errors import ThreadviewError
from threadview.langgraph.database import default_database, open_database, thread_ids
from threadview.langgraph.saver import PagedSaver


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.service)])
def location(request, tmp_path):
    return request.getfixturevalue("postgres_url") if request.param == "postgres" else tmp_path / "a b?#%.db"


def refusal(location, **options):
    with pytest.raises(ThreadviewError) as raised, open_database(location, **options):
        pass
    assert "\n" not in str(raised.value)
    return str(raised.value)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_threads_are_kept_and_listed_newest_first(location):
    with open_database(location) as saver:
        assert isinstance(saver, PagedSaver)
        assert thread_ids(saver) == []
        for thread in ("b", "a", "c", "a"):
            state = graph(saver).invoke({"messages": said(20)}, on(thread))
    with open_database(location, read_only=True) as saver:
        assert thread_ids(saver) == ["a", "c", "b"]
        assert messages_in(saver, "a") == state["messages"]
        with pytest.raises((sqlite3.Error, psycopg.Error), match=r"read-?only"):
            saver.delete_thread("a")


def test_several_can_set_up_one_database_at_once(location):
    def use(thread):
        with open_database(location) as saver:
            return len(graph(saver).invoke({"messages": said(1)}, on(thread))["messages"])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(use, "abcd")) == [2] * 4


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere XDG_DATA_HOME may not move the data folder.")
def test_the_default_is_readable_by_its_user_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    folder = default_database().parent
    assert folder.parent == tmp_path
    with open_database() as saver:
        graph(saver).invoke({"messages": said(1)}, on())
        assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())] == [0o700] + [
            0o600
        ] * 3


def test_a_deleted_thread_leaves_no_text_in_the_files(tmp_path):
    with open_database(tmp_path / "db") as saver:
        for _ in range(10):
            graph(saver).invoke({"messages": [HumanMessage("secret " * 200)]}, on())
            graph(saver).invoke({"messages": said(1)}, on("other"))
        assert b"secret" in b"".join(files(tmp_path).values())
        saver.delete_thread("t")
        assert b"secret" not in b"".join(files(tmp_path).values())


@pytest.mark.parametrize(
    "change", ["SELECT 1", "PRAGMA journal_mode = DELETE", "ALTER TABLE writes DROP COLUMN task_path"]
)
def test_reading_another_applications_file_changes_nothing(tmp_path, change):
    with SqliteSaver.from_conn_string(str(tmp_path / "db")) as theirs:
        state = graph(theirs).invoke({"messages": said(3)}, on())
        theirs.conn.execute(change)
    before = files(tmp_path)
    with open_database(tmp_path / "db", read_only=True) as saver:
        assert messages_in(saver) == state["messages"]
    assert files(tmp_path) == before


def test_a_file_in_use_is_read_up_to_date(tmp_path):
    with open_database(tmp_path / "db") as writer, open_database(tmp_path / "db", read_only=True) as reader:
        assert graph(writer).invoke({"messages": said(30)}, on())["messages"] == messages_in(reader)


@pytest.mark.parametrize("read_only", [False, True])
def test_what_is_not_a_langgraph_database_is_refused_and_left_alone(tmp_path, read_only):
    (tmp_path / "notes.txt").write_text("Dear diary, " * 50)
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.execute("CREATE TABLE orders (id)")
    before = files(tmp_path)
    assert "not a database" in refusal(tmp_path / "notes.txt", read_only=read_only)
    assert "not a LangGraph database" in refusal(tmp_path / "shop.db", read_only=read_only)
    assert "is a folder" in refusal(tmp_path, read_only=read_only)
    assert "no database at" in refusal(tmp_path / "new" / "db", read_only=True)
    assert "Check the path" in refusal(tmp_path / "notes.txt" / "db")
    assert files(tmp_path) == before


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("postgresql://me:hunter2@127.0.0.1:{port}/db", "server is running"),
        ("postgres://me@127.0.0.1:{port}/db?password=hunter2", "server is running"),
        ("postgresql://me:a@hunter2@127.0.0.1:{port}/db", "%40"),
        ("postgresql://me:hunter2/a@127.0.0.1:{port}/db", "%2F"),
        ("postgresql://me:hunter2%@127.0.0.1:{port}/db", "%25"),
        ("postgresql:/me:hunter2@127.0.0.1:{port}/db", "connection string"),
        ("redis://me:hunter2@127.0.0.1:{port}", "redis:// URL"),
        ("host=127.0.0.1 port={port} password=hunter2", "connection string"),
    ],
)
def test_an_error_never_shows_the_password(given, cause):
    message = refusal(given.format(port=free_port()))
    assert cause in message
    assert "hunter2" not in message


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert ".[postgres]" in refusal(f"postgresql://127.0.0.1:{free_port()}/db")


@pytest.mark.service
def test_reading_an_empty_postgres_database_creates_nothing(postgres_url):
    assert "not a LangGraph database" in refusal(postgres_url, read_only=True)
    assert "does not exist" in refusal(postgres_url + "_typo")
    with psycopg.connect(postgres_url) as connection:
        assert connection.execute("SELECT count(*) FROM pg_stat_user_tables").fetchone() == (0,)


@pytest.mark.service
def test_a_dropped_connection_is_replaced(postgres_url):
    with open_database(postgres_url) as saver, psycopg.connect(postgres_url) as admin:
        state = graph(saver).invoke({"messages": said(3)}, on())
        admin.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid() AND usename IS NOT NULL"
        )
        assert messages_in(saver) == state["messages"]
