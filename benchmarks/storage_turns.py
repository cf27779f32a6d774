"""Whole turns through `create_agent`, with an instant model. Each function runs in a process of its own."""

import gc
import itertools
import random
import re
import sqlite3
import statistics
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver

from threadview.langgraph import MemoryMiddleware, PagedSaver

THREAD = {"configurable": {"thread_id": "long"}}


@contextmanager
def opened(location, paged):
    kind = PostgresSaver if isinstance(location, str) else SqliteSaver
    with kind.from_conn_string(str(location)) as inner:
        inner.setup()
        yield PagedSaver(inner) if paged else inner


def texts(lines, seed):
    """Endless messages of 300 to 600 characters."""
    chance = random.Random(seed)
    while True:
        text, length = "", chance.randint(300, 600)
        while len(text) < length:
            text += chance.choice(lines) + " "
        yield text[:length]


def agent_on(saver, said):
    model = GenericFakeChatModel(messages=map(AIMessage, said))
    return create_agent(model, [], middleware=[MemoryMiddleware(budget=8_000)], checkpointer=saver)


def stored_bytes(location):
    if isinstance(location, str):
        with psycopg.connect(location) as connection:
            query = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"
            return int(connection.execute(query).fetchone()[0])
    with closing(sqlite3.connect(location)) as connection:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return connection.execute(query).fetchone()[0]


def grow(location, paged, lines, turns):
    """The size of the database after each of these numbers of turns."""
    said, sizes = texts(lines, 0), []
    with opened(location, paged) as saver:
        agent = agent_on(saver, said)
        for turn in range(1, max(turns) + 1):
            agent.invoke({"messages": [HumanMessage(next(said))]}, THREAD)
            if turn in turns:
                sizes.append(stored_bytes(location))
    return sizes


def fill(location, paged, lines, count):
    kinds = itertools.cycle([HumanMessage, AIMessage])
    said = texts(lines, 1)
    messages = [next(kinds)(next(said), id=f"{number:036}") for number in range(count)]
    with opened(location, paged) as saver:
        if paged and count <= 10_000:
            # A thread that has grown turn by turn has many more pages than one that was saved at once.
            config, version = {"configurable": {**THREAD["configurable"], "checkpoint_ns": ""}}, None
            for step, length in enumerate(range(8, count, 8)):
                version = saver.get_next_version(version, None)
                versions = {"messages": version}
                state = {
                    "v": 4,
                    "channel_values": {"messages": messages[:length]},
                    "channel_versions": versions,
                }
                config = saver.put(config, empty_checkpoint() | state, {"step": step}, versions)
        agent_on(saver, said).update_state(THREAD, {"messages": messages}, as_node="model")


def peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def turns(location, paged, lines, count, repeats):
    """Milliseconds for the first turn and for later ones (median, mean), and the growth of peak memory."""
    said, times = texts(lines, 2), []
    with opened(location, paged) as saver:
        agent = agent_on(saver, said)
        agent.invoke({"messages": [HumanMessage(next(said))]}, {"configurable": {"thread_id": "imports"}})
        gc.collect()
        before = peak_megabytes()
        for _ in range(1 + repeats):
            question = HumanMessage(next(said))
            started = time.perf_counter()
            state = agent.invoke({"messages": [question]}, THREAD)
            times.append((time.perf_counter() - started) * 1000)
    assert len(state["messages"]) == count + 2 * len(times)
    return times[0], statistics.median(times[1:]), statistics.mean(times[1:]), peak_megabytes() - before
