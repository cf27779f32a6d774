"""Processes that are killed, and processes that share a database."""

import itertools
import multiprocessing
import random
import time
from contextlib import suppress

import pytest

from tests.support.savers import messages_in
from tests.support.turns import answer, question, serve, talk
from threadview.langgraph.database import open_database, thread_ids


@pytest.fixture
def processes():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.support.turns"])
    return context


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["sqlite", pytest.param("postgres", marks=pytest.mark.service)])
def test_100_kills_lose_no_finished_turn(kind, processes, tmp_path, request):
    location = request.getfixturevalue("postgres_url") if kind == "postgres" else tmp_path / "threads.sqlite"
    chance, finished = random.Random(0), []
    for life in range(100):
        reports, report = processes.Pipe(duplex=False)
        process = processes.Process(target=talk, args=(location, life, report))
        process.start()
        report.close()
        with reports:
            try:
                finished.append(reports.recv())
                time.sleep(chance.uniform(0, 0.06))
            finally:
                process.kill()
                process.join()
            with suppress(EOFError):
                while True:
                    finished.append(reports.recv())
        with open_database(location, read_only=True) as saver:
            texts = [message.content for message in messages_in(saver)]
        pairs = iter(itertools.pairwise(texts))
        assert all((question(name), answer(question(name))) in pairs for name in finished)
        assert len(set(texts)) == len(texts)


@pytest.mark.service
def test_four_processes_take_turns_on_200_threads(processes, postgres_url):
    threads, rounds = [f"thread-{number}" for number in range(200)], 6
    with processes.Manager() as manager, processes.Pool(4) as pool:
        barrier = manager.Barrier(4, timeout=120)
        pool.starmap(serve, [(postgres_url, worker, threads, rounds, barrier) for worker in range(4)], 1)
    with open_database(postgres_url, read_only=True) as saver:
        assert sorted(thread_ids(saver)) == sorted(threads)
        for thread in threads:
            asked = [question(f"{thread}/{turn}") for turn in range(rounds)]
            expected = [text for asking in asked for text in (asking, answer(asking))]
            assert [message.content for message in messages_in(saver, thread)] == expected
