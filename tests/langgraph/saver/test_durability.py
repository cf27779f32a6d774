"""A thread is deleted, restored or pruned from another connection, before each write of a turn."""

import copy
import itertools
import threading
from contextlib import ExitStack, suppress

import pytest
from langchain_core.messages import AIMessage, RemoveMessage
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import MessagesState

from tests.support.savers import graph, messages_in, on, said
from threadview.errors import ThreadviewError
from threadview.langgraph.saver import PagedSaver, format

pytestmark = pytest.mark.usefixtures("small_pages")
DOCUMENT = "A long document. " * 400


class State(MessagesState):
    document: str


class Killed(Exception):
    pass


class Database:
    """`running` calls `before_write` before each of its writes. `other` is another connection."""

    def __init__(self, kind, location, stack):
        database, lock = self, threading.Lock()

        class Watched(kind):
            def put(self, *arguments):
                with lock:
                    database.before_write()
                    return super().put(*arguments)

            def put_writes(self, config, writes, task_id, task_path=""):
                with lock:
                    database.before_write()
                    return super().put_writes(config, writes, task_id, task_path)

        self.before_write = lambda: None
        self.running = stack.enter_context(Watched.from_conn_string(location))
        self.other = stack.enter_context(kind.from_conn_string(location))
        self.other.setup()
        is_sqlite = kind is SqliteSaver
        self.tables = [
            "checkpoints",
            *(["writes"] if is_sqlite else ["checkpoint_blobs", "checkpoint_writes"]),
        ]
        for saver in (self.running, self.other):
            saver.conn.execute("PRAGMA synchronous = OFF" if is_sqlite else "SET synchronous_commit = off")
        self.sql(*(f"CREATE TABLE old_{table} AS SELECT * FROM {table}" for table in self.tables))

    def sql(self, *statements):
        for statement in ("BEGIN", *statements, "COMMIT"):
            self.other.conn.execute(statement)

    def _copy(self, source, target):
        steps = ("DELETE FROM {target}{table}", "INSERT INTO {target}{table} SELECT * FROM {source}{table}")
        self.sql(*(s.format(source=source, target=target, table=t) for t in self.tables for s in steps))

    def back_up(self):
        self._copy("", "old_")

    def restore(self):
        self._copy("old_", "")

    def delete(self):
        self.other.delete_thread("t")

    def prune(self):
        PagedSaver(self.other).prune(["t"])

    def erase(self):
        PagedSaver(self.other).erase_messages("t", ["m0"])

    def remove_our_rows(self):
        self.sql(*(f"DELETE FROM {t} WHERE checkpoint_ns LIKE '{format.PREFIX}%'" for t in self.tables))


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.service)])
def database(request, tmp_path):
    with ExitStack() as stack:
        if request.param == "sqlite":
            yield Database(SqliteSaver, str(tmp_path / "threads.sqlite"), stack)
        else:
            yield Database(PostgresSaver, request.getfixturevalue("postgres_url"), stack)


def answer(state):
    """It takes out an old message and adds several, so that pages of every height are written."""
    last = state["messages"][-1].id
    replies = [AIMessage("Noted.", id=f"re-{last}-{number}") for number in range(4)]
    return {"messages": [RemoveMessage(id=state["messages"][1].id), *replies]}


def turn(saver, number, **more):
    given = {"messages": said(4, number * 4, size=20), **more}
    return graph(saver, answer, State).invoke(given, on(), durability="sync")["messages"]


def turn_with_a_fault(database, wrap, fault, at, *, killed_after=None):
    """Returns the saver, what it reported saved, and whether the turn lasted until write number `at`."""
    database.before_write = lambda: None
    database.delete()
    saver, reported, writes = wrap(database.running), [], itertools.count()
    turn(saver, 0, document=DOCUMENT)
    database.back_up()
    turn(saver, 1)

    def before_write():
        write = next(writes)
        if fault == "lose the last write" and write == at - 1:
            database.back_up()
        if write == at:
            {"lose the last write": database.restore}.get(fault, getattr(database, fault, None))()
        if killed_after is not None and write >= at + killed_after:
            raise Killed

    def put(config, checkpoint, metadata, new_versions):
        saved = type(saver).put(saver, config, checkpoint, metadata, new_versions)
        reported.append((saved, copy.deepcopy(checkpoint["channel_values"]), set(new_versions)))
        return saved

    database.before_write, saver.put = before_write, put
    with suppress(Killed):
        turn(saver, 2)
    database.before_write = lambda: None
    del saver.put
    return saver, reported, next(writes) > at


FAULTS = ["delete", "restore", "lose the last write", "prune"]
SAVERS = [pytest.param(lambda inner: inner, id="stock"), pytest.param(PagedSaver, id="paged")]


@pytest.mark.parametrize("wrap", SAVERS)
@pytest.mark.parametrize("fault", FAULTS)
def test_what_was_reported_saved_can_be_read_by_a_new_process(database, fault, wrap):
    for at in itertools.count():
        saver, reported, happened = turn_with_a_fault(database, wrap, fault, at)
        assert len(reported) == 3
        for config, values, changed in reported:
            if database.other.get_tuple(config):  # Otherwise the fault came later, and removed it.
                read = wrap(database.other).get(config)["channel_values"]
                # PostgreSQL's own saver does not write an unchanged list again, so it can lose that.
                assert read.keys() >= values.keys() & {*changed, "document"}
                assert read == {name: values[name] for name in read}
        list(wrap(database.other).list(on()))
        assert turn(saver, 3) == messages_in(wrap(database.other))
        if not happened:
            break
    assert at >= 5


@pytest.mark.slow
@pytest.mark.parametrize("killed_after", [1, 2])
@pytest.mark.parametrize("fault", FAULTS[:3])
def test_a_process_killed_just_after_the_fault_leaves_a_thread_that_goes_on(database, fault, killed_after):
    for at in itertools.count():
        _, _, happened = turn_with_a_fault(database, PagedSaver, fault, at, killed_after=killed_after)
        list(PagedSaver(database.other).list(on()))
        assert turn(PagedSaver(database.other), 3) == messages_in(PagedSaver(database.other))
        if not happened:
            break
    assert at >= 5


@pytest.mark.slow
def test_an_erasure_during_a_run_does_not_damage_the_thread(database):
    for at in itertools.count():
        saver, _, happened = turn_with_a_fault(database, PagedSaver, "erase", at)
        assert len(list(PagedSaver(database.other).list(on()))) == 9
        assert turn(saver, 3) == messages_in(PagedSaver(database.other))
        if not happened:
            break


def test_pages_that_a_job_has_removed_are_written_again_by_the_next_save(database):
    saver = PagedSaver(database.running)
    turn(saver, 0, document=DOCUMENT)
    database.remove_our_rows()
    expected = turn(saver, 1)
    state = graph(PagedSaver(database.other), answer, State).get_state(on())
    assert state.values == {"messages": expected, "document": DOCUMENT}


def put_messages(saver, count):
    version = saver.get_next_version(None, None)
    versions = {"messages": version}
    state = {"v": 4, "channel_values": {"messages": said(count)}, "channel_versions": versions}
    parent = saver.get_tuple(on())
    config = parent.config if parent else on(checkpoint_ns="")
    return lambda: saver.put(config, empty_checkpoint() | state, {}, versions)


def test_a_save_fails_if_its_pages_never_stay(database):
    database.before_write = database.remove_our_rows
    with pytest.raises(ThreadviewError, match="Cannot save thread 't'"):
        put_messages(PagedSaver(database.running), 12)()
    assert PagedSaver(database.other).get_tuple(on()) is None


@pytest.mark.service
def test_a_deletion_that_has_yet_to_commit_is_waited_for(postgres_url, postgres_saver):
    """Until it commits, every page that it is removing can still be read."""
    saver = PagedSaver(postgres_saver)
    put_messages(saver, 12)()
    saving = threading.Thread(target=put_messages(saver, 13))
    with PostgresSaver.from_conn_string(postgres_url) as other:
        with other.conn.transaction():
            other.delete_thread("t")
            saving.start()
            saving.join(0.5)
        saving.join()
        assert PagedSaver(other).get(on())["channel_values"]["messages"] == said(13)
