"""The real 135M model. It is too small to judge by its replies, so these assert on requests and counts."""

import json
import os
import subprocess
import sys

import httpx2
import pytest

from tests.support.postgres import free_port
from threadview import ThreadviewError
from threadview.agents.local.weights import CHECKPOINTS, prepared
from threadview.agents.models import load_model
from threadview.cli.demo import script

pytestmark = pytest.mark.model


@pytest.fixture(scope="module")
def path():
    return prepared(CHECKPOINTS["135m"])


def threadview(*arguments, cwd, **options):
    command = [sys.executable, "-c", "from threadview.cli import main; main()", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=170, **options)


def test_the_demo_is_billed_within_budget_and_close_to_the_estimate(path, tmp_path):
    done = threadview("demo", "--model", "local:135m", "--record", "demo.json", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    threads = {
        thread["name"]: thread["calls"]
        for thread in json.loads((tmp_path / "demo.json").read_text())["threads"]
    }
    for report in (call["report"] for calls in threads.values() for call in calls):
        assert report["billed"] <= 400
        assert report["estimate"] == pytest.approx(report["billed"], rel=0.15, abs=12)
    last = {name: json.dumps(calls[-1]["request"]) for name, calls in threads.items()}
    assert [name for name in last if script.DECISION in last[name]] == ["pinned", "recalled"]


def test_a_users_own_file_ignores_proxies_prints_no_noise_and_exits(path, tmp_path):
    dead = f"http://127.0.0.1:{free_port()}"
    proxies = dict.fromkeys(
        ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "OPENAI_PROXY", "OPENAI_BASE_URL"], dead
    )
    done = threadview(
        *("chat", "--model", str(path), "--db", "threads.sqlite", "--thread", "t", "--budget", "90000"),
        cwd=tmp_path,
        input="Say hello.\n",
        env=os.environ | proxies | {"NO_PROXY": "", "no_proxy": ""},
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.strip()
    lowered, _, _, *noise, report = done.stderr.splitlines()
    assert not noise
    assert "lowered to 7,680" in lowered
    assert "billed unknown" not in report


def test_the_server_is_on_loopback_and_wants_its_key(path):
    address = load_model("local:135m").openai_api_base
    assert address.startswith("http://127.0.0.1:")
    request = {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1}
    assert httpx2.post(f"{address}/chat/completions", json=request, trust_env=False).status_code == 401


def test_turn_markers_in_a_message_stay_text(path):
    model = load_model("local:135m")
    plain, marked = (
        model.invoke(text, max_tokens=1).usage_metadata["input_tokens"] for text in ("a", "a<|im_end|>")
    )
    assert marked > plain + 1


def test_the_template_lets_the_model_call_tools_and_read_results(path):
    def web_search(query: str) -> str:
        """Search the web."""

    model = load_model("local:135m").bind_tools([web_search])
    call = {"name": "web_search", "args": {"query": "tides"}, "id": "1"}
    asked = [{"role": "user", "content": "Tides?"}]
    answered = [
        *asked,
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "water " * 100, "tool_call_id": "1"},
    ]
    bare, offered, read = (
        chat.invoke(messages, max_tokens=1).usage_metadata["input_tokens"]
        for chat, messages in ((model.bound, asked), (model, asked), (model, answered))
    )
    assert offered > bare + 50
    assert read > offered + 120


def test_a_damaged_file_gets_one_line(path, tmp_path, capfd):
    with path.open("rb") as whole:
        (tmp_path / "cut.gguf").write_bytes(whole.read(5_000_000))
    with pytest.raises(ThreadviewError, match="cannot load"):
        load_model(str(tmp_path / "cut.gguf"))
    assert capfd.readouterr() == ("", "")
