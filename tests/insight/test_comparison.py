import json
import os
import signal

import pytest

from tests.support.served import FACT, chat, run
from threadview import ContextTooLarge, ThreadviewError
from threadview.cli.replay import trials
from threadview.insight.comparison import Comparison, Replayer
from threadview.insight.conversation import Conversation
from threadview.insight.processes import map_in_processes

INSTRUCTED = Conversation(chat(20), "instructed", system="Follow the house rules. " * 100)


def test_a_budget_that_one_conversation_cannot_fit_is_left_out_only_on_request():
    conversations = [Conversation(chat(20), "plain"), INSTRUCTED]
    skipping = Comparison(conversations, Replayer(skips_small_budgets=True))
    assert [trial.budget for trial in skipping.trials([300, 2_000])] == [2_000]
    with pytest.raises(ContextTooLarge, match="instructed: "):
        skipping.trials([200, 300])
    with pytest.raises(ContextTooLarge, match="instructed: "):
        Comparison(conversations).trials([300, 2_000])


def test_a_folder_gives_the_same_results_on_several_processes(tmp_path, monkeypatch):
    folder, page = tmp_path / "chats", tmp_path / "replay.html"
    folder.mkdir()
    for turns in (10, 20, 30):
        (folder / f"{turns}.json").write_text(json.dumps(chat(turns)))

    def replayed():
        checks = ("--expect", FACT, "--expect", "never said", "--every-call")
        result = run("replay", folder, "--budget", 400, "--budget", 800, *checks, "--json", "--html", page)
        pages = [path.read_text() for path in sorted(tmp_path.rglob("*.html"))]
        return result.exit_code, result.stdout, result.stderr, pages

    alone, asked = replayed(), []

    def counting(function, items, processes):
        asked.append(processes)
        return map_in_processes(function, items, processes)

    monkeypatch.setattr("threadview.insight.comparison.map_in_processes", counting)
    monkeypatch.setattr(trials, "_CALLS_PER_PROCESS", 1)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    assert replayed() == alone
    assert asked == [2] and len(json.loads(alone[1])["replays"]) == 6


def test_a_worker_s_error_keeps_its_figures():
    with pytest.raises(ContextTooLarge, match="instructed: ") as raised:
        Comparison([INSTRUCTED]).trials([300], processes=2)
    assert raised.value.needed > raised.value.budget == 300


def test_a_worker_that_is_stopped_is_a_clear_error():
    with pytest.raises(ThreadviewError, match="A worker process was stopped"):
        list(map_in_processes(signal.raise_signal, [signal.SIGINT], 1))
