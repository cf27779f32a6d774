from contextlib import ExitStack

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver

from threadview.langgraph.saver import page_cache


@pytest.fixture
def postgres_saver(postgres_url):
    with PostgresSaver.from_conn_string(postgres_url) as saver:
        saver.setup()
        yield saver


@pytest.fixture(params=["memory", "sqlite", pytest.param("postgres", marks=pytest.mark.service)])
def inner(request):
    """An empty saver of each kind."""
    with ExitStack() as stack:
        if request.param == "postgres":
            yield request.getfixturevalue("postgres_saver")
        elif request.param == "sqlite":
            yield stack.enter_context(SqliteSaver.from_conn_string(":memory:"))
        else:
            yield InMemorySaver()


@pytest.fixture
def small_pages(monkeypatch):
    """A few dozen messages then make a tree as deep as thousands do."""
    monkeypatch.setattr(page_cache, "PAGE_ITEMS", 3)
    monkeypatch.setattr(page_cache, "FAN_OUT", 3)
    monkeypatch.setattr("threadview.langgraph.saver.writer._LONG", 4)
    monkeypatch.setattr("threadview.langgraph.saver.rows._SEPARATE_READS", 4)
