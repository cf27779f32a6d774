"""What `--record` keeps, read back by the commands."""

import json
import threading

import pytest

from tests.support.proxy import FORMATS, Agent, proxied
from tests.support.served import run
from threadview.proxy import recording as module
from threadview.proxy.databases import open_states
from threadview.proxy.recording import recording
from threadview.relay.states import LIFETIME, States

STEPS = 20


def answer(*arguments):
    result = run(*map(str, arguments), "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize("format", FORMATS)
def test_the_commands_read_a_recorded_thread(server, location, tmp_path, format):
    agent = Agent(format)
    if format == "anthropic":
        agent.messages.append({"role": "system", "content": "Go on.", "output_config": {"effort": "low"}})
    with (
        open_states(location, LIFETIME) as database,
        recording(location) as keep,
        proxied(server.url, 3_000, states=States(database), record=keep) as url,
    ):
        agent.work(url, STEPS)
    (thread,) = answer("threads", "--db", location)
    assert thread["title"] == agent.task
    exported = tmp_path / "thread.json"
    assert run("threads", "export", thread["id"], "--db", location, "--output", str(exported)).exit_code == 0
    assert agent.key not in exported.read_text()
    for source in [(thread["id"], "--db", location), (exported,)]:
        (replay,) = answer("replay", *source)["replays"]
        assert replay["source"] == "served"
        assert [call["billed"] for call in replay["calls"]] == [each.prompt.tokens for each in server.log]
        last = answer("explain", *source, "--find", "# file 3")
        assert (last["call"], last["source"], last["exact"]) == (STEPS, "served", True)
        assert {span["fate"] for span in last["report"]["fates"]} > {"sent"}
        find = ["--find", agent.instructions]
        latest, first = answer("explain", *source, *find), answer("explain", *source, *find, "--call", 1)
        assert latest["seen"] and not latest["unknown"]
        assert first["seen"] != ("instructions" in first["unknown"])
        assert agent.instructions in run("fit", *map(str, source)).output


def test_a_slow_database_does_not_make_calls_pile_up(server, tmp_path, monkeypatch, caplog):
    location, agent = str(tmp_path / "threads.sqlite"), Agent("openai")
    is_back, recorded, record = threading.Event(), threading.Semaphore(0), module._Recorder.record

    def slowly(*arguments):
        is_back.wait(60)
        record(*arguments)
        recorded.release()

    monkeypatch.setattr(module._Recorder, "record", slowly)
    monkeypatch.setattr(module, "MOST_WAITING", 2)
    states = States()
    with recording(location) as keep:
        with proxied(server.url, 3_000, states=states, record=keep) as url:
            agent.work(url, 6)
        is_back.set()
        assert recorded.acquire(timeout=60) and recorded.acquire(timeout=60)
        with proxied(server.url, 3_000, states=states, record=keep) as url:
            agent.work(url, 1)
    assert caplog.text.count("too far behind") == 4
    (thread,) = answer("threads", "--db", location)
    assert answer("explain", thread["id"], "--db", location, "--find", "# file 7")["seen"]
