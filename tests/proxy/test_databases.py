"""States that outlive a proxy."""

import sqlite3
import threading
import time
from contextlib import ExitStack, closing, contextmanager

import psycopg
import pytest

from tests.support.proxy import Agent, proxied, proxy_process
from threadview.proxy.databases import base, open_states, postgres
from threadview.proxy.databases.sqlite import SqliteStates
from threadview.relay.states import LIFETIME, StateRow, States


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    """On a busy machine, a slow answer must not pass for a database that has failed."""
    for module in (base, postgres):
        monkeypatch.setattr(module, "PATIENCE", 60)


@contextmanager
def proxy_on(location, server, lifetime=LIFETIME):
    with (
        open_states(location, lifetime) as database,
        proxied(server.url, 3_000, states=States(database, lifetime)) as url,
    ):
        yield url


def execute(location, statement):
    with closing(psycopg.connect(location) if "://" in location else sqlite3.connect(location)) as connection:
        cursor = connection.execute(statement)
        rows = cursor.fetchall() if cursor.description else None
        connection.commit()
        return rows


def bodies(server):
    sent = [exchange.body for exchange in server.log]
    server.reset()
    return sent


def undisturbed(server, steps):
    with proxied(server.url, 3_000) as url:
        Agent("anthropic").work(url, steps)
    return bodies(server)


def test_a_thread_goes_on_after_a_restart_as_if_there_had_been_none(server, location):
    expected, agent = undisturbed(server, 24), Agent("anthropic")
    for _ in range(4):
        with proxy_on(location, server) as url:
            agent.work(url, 6)
    assert bodies(server) == expected
    stored = str(execute(location, "SELECT * FROM threadview_states"))
    assert not any(text in stored for text in (agent.key, "uses a lock", "# file", ".py"))


def test_states_expire_and_are_deleted(server, location):
    agent = Agent("openai")
    with proxy_on(location, server, lifetime=0.2) as url:
        before = agent.work(url, 3)[-1]
        deadline = time.monotonic() + 60
        time.sleep(0.25)
        while execute(location, "SELECT * FROM threadview_states"):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        after = agent.post(url)
    assert before.headers["x-threadview"].split("; ")[1] != after.headers["x-threadview"].split("; ")[1]


def test_calls_go_on_when_the_database_fails(server, location, caplog):
    expected, agent = undisturbed(server, 20), Agent("anthropic")
    with proxy_on(location, server) as url:
        agent.work(url, 10)
        execute(location, "DROP TABLE threadview_states")
        agent.work(url, 10)
    assert bodies(server) == expected
    assert "The database failed" in caplog.text


def test_a_database_that_hangs_does_not_make_states_pile_up(tmp_path, monkeypatch, caplog):
    is_back, change = threading.Event(), SqliteStates._change
    monkeypatch.setattr(SqliteStates, "_change", lambda *arguments: is_back.wait() and change(*arguments))
    monkeypatch.setattr(base, "MOST_WAITING", 5)
    with open_states(str(tmp_path / "states.sqlite"), LIFETIME) as database:
        for number in range(50):
            database.write([StateRow(str(number), "setup", b"data")])
        waiting = database._jobs.qsize()
        is_back.set()
    assert waiting == 5
    assert "too far behind" in caplog.text


async def test_of_writes_to_one_row_the_last_is_kept(location):
    with open_states(location, LIFETIME) as database:
        for number in range(300):
            database.write([StateRow(key, "setup", b"%d" % number) for key in ("shared", str(number))])
    with open_states(location, LIFETIME) as database:
        assert await database.data("shared", "setup") == b"299"
        assert len(await database.setups(list(map(str, range(300))))) == 300


def test_a_damaged_state_is_only_a_lost_hint(server, location):
    agent = Agent("openai")
    with proxy_on(location, server) as url:
        agent.work(url, 12)
    execute(location, "UPDATE threadview_states SET data = '[1, 2, 3, 4, 5]'")
    with proxy_on(location, server) as url:
        assert agent.post(url).headers["x-threadview"].startswith("view")


@pytest.mark.service
def test_two_proxies_share_threads_and_one_may_be_killed(server, postgres_url, tmp_path):
    expected, agent = undisturbed(server, 40), Agent("anthropic")
    options = ("--budget", "3000", "--db", postgres_url)
    with ExitStack() as running:
        (doomed, first), (_, second) = (
            running.enter_context(proxy_process(server.url, *options, log=tmp_path / name)) for name in "ab"
        )
        for url, steps in [(first, 1), (second, 1)] * 6 + [(first, 13)]:
            agent.work(url, steps)
        doomed.kill()
        agent.work(second, 15)
    assert bodies(server) == expected
