import json
import re

import pytest
from click.testing import CliRunner
from langchain_core.messages import convert_to_openai_messages

from tests.support.models import Scripted
from threadview.agents import models
from threadview.cli import main
from threadview.cli.demo import script


def reply(messages):
    return "\x1b[2JSeen." if any(script.DECISION in message.text for message in messages) else "Unseen."


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scripted = Scripted(script=reply)
    monkeypatch.setattr(models, "load_model", lambda name: scripted)
    return scripted


def demo(*arguments):
    return CliRunner().invoke(main, ["demo", "--model", "any:model", *arguments], catch_exceptions=False)


def test_the_demo_prints_and_records_what_was_really_sent_and_said(model, tmp_path):
    shown = demo("--record", "demo.json").stdout
    assert re.search(r"Unseen\. +\\x1b\[2JSeen\. +\\x1b\[2JSeen\.", shown)
    assert re.search(r"not sent\) +\(decision sent as a pin\) +\(decision recalled", shown)
    assert "TimeoutError after 30s" in shown
    assert "ContextTooLarge" in shown
    assert f"Highest bill: {max(model.bills)} of 400" in shown

    recording = json.loads((tmp_path / "demo.json").read_text())
    threads = {thread["name"]: thread for thread in recording.pop("threads")}
    assert recording == {"format": "threadview-recording", "version": 1, "model": "any:model"}
    assert list(threads) == ["trimmed", "pinned", "recalled", "excerpted"]
    assert [message["content"] for message in threads["trimmed"]["messages"][::2]] == list(script.TURNS)
    assert threads["excerpted"]["messages"][0]["content"] == script.long_paste()
    recorded = {json.dumps(call["request"]) for thread in threads.values() for call in thread["calls"]}
    assert sorted(recorded) == sorted(json.dumps(convert_to_openai_messages(sent)) for sent in model.requests)


def test_a_recording_with_nowhere_to_go_is_refused_before_any_call(model):
    result = demo("--record", "absent/demo.json")
    assert (result.exit_code, model.requests) == (1, [])
    assert "no folder absent" in result.stderr
