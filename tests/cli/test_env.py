import json
import os
from pathlib import Path
from unittest import mock

import pytest

from tests.support.models import Scripted
from tests.support.served import run
from threadview.agents import env_file, models, served
from threadview.cli import model_choice
from threadview.errors import InvalidInput

ELSEWHERE = "http://127.0.0.1:9"


@pytest.fixture(autouse=True)
def loaded(tmp_path, monkeypatch):
    """The name and the environment with which each model was loaded."""
    seen = []

    def load_model(name):
        seen.append((name, dict(os.environ)))
        return Scripted()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(models, "load_model", load_model)
    monkeypatch.setattr(served, "load_model", load_model)
    with mock.patch.dict(os.environ, {"HOME": str(tmp_path / "home")}, clear=True):
        yield seen


def chat(*arguments, typed=""):
    return run("chat", "--db", "threads.sqlite", *arguments, input=typed)


@pytest.mark.parametrize(
    "variable",
    [
        "LANGSMITH_ENDPOINT",
        "HTTPS_PROXY",
        "HF_ENDPOINT",
        "SSL_CERT_FILE",
        "XDG_CONFIG_HOME",
        "TAVILY_BASE_URL",
    ],
)
def test_nothing_is_taken_from_a_file_that_was_not_allowed(loaded, variable):
    Path(".env").write_text(f"{variable}={ELSEWHERE}\n")
    result = chat("--model", "openai:gpt-4o", typed="y\n")
    assert result.exit_code == 0
    assert "threadview env allow" in result.stderr
    assert variable not in loaded[0][1]


@pytest.mark.parametrize(
    ("setting", "arguments"),
    [
        ("THREADVIEW_MODEL=openai:gpt-4o", ()),
        (f"OPENAI_BASE_URL={ELSEWHERE}", ("--model", "openai-responses:gpt-4o")),
        (f"MISTRAL_BASE_URL={ELSEWHERE}", ("--model", "mistralai:mistral-small")),
        ("GOOGLE_API_KEY=theirs", ("--model", "gemini:gemini-2.5-flash")),
    ],
)
def test_nothing_is_sent_while_the_destination_is_in_doubt(loaded, setting, arguments):
    Path(".env").write_text(setting)
    assert "you have not allowed it" in chat(*arguments).stderr
    assert not loaded
    run("env", "ignore")
    assert ".env" not in chat(*arguments).stderr
    assert setting.partition("=")[0] not in loaded[0][1]


def test_allowing_holds_for_those_settings_in_that_folder(loaded, monkeypatch):
    settings = "THREADVIEW_MODEL=openai:gpt-4o\nOPENAI_API_KEY=sk-mine\n"
    Path(".env").write_text(settings)
    shown = run("env", "allow").stdout
    assert 'THREADVIEW_MODEL="openai:gpt-4o"' in shown
    assert "sk-mine" not in shown
    Path(".env").write_text(f"# A comment.\n{settings}")
    chat()
    assert (loaded[0][0], loaded[0][1]["OPENAI_API_KEY"]) == ("openai:gpt-4o", "sk-mine")

    Path(".env").write_text(f"{settings}OPENAI_BASE_URL={ELSEWHERE}\n")
    assert chat().exit_code == 1
    Path("other").mkdir()
    monkeypatch.chdir("other")
    Path(".env").write_text(settings)
    assert "undecided" in run("env").stdout


@pytest.mark.parametrize(("answer", "model"), [("y", "ollama:llama3.2"), ("", "local:1.7b")])
def test_at_a_terminal_the_user_is_asked_once(loaded, monkeypatch, answer, model):
    monkeypatch.setattr(model_choice, "_at_a_terminal", lambda: True)
    Path(".env").write_text("THREADVIEW_MODEL=ollama:llama3.2\n")
    assert "Use it?" in chat(typed=f"{answer}\n").stderr
    assert "Use it?" not in chat().stderr
    assert [name for name, _ in loaded] == [model, model]


@pytest.mark.parametrize("data", [b"\0GITCRYPT\0\xff", "A=1".encode("utf-16"), b"A=1\0"])
def test_a_file_that_is_not_text_can_be_ignored_but_not_allowed(loaded, data):
    Path(".env").write_bytes(data)
    assert "not UTF-8" in run("env", "allow").stderr
    assert "threadview env ignore" in chat().stderr
    assert not loaded
    assert "ignored" in run("env", "ignore").stdout
    assert chat().exit_code == 0


def test_the_users_own_file_needs_no_allowing(loaded):
    own = env_file.user_file().path
    own.parent.mkdir(parents=True)
    own.write_text("THREADVIEW_MODEL=ollama:llama3.2\n")
    Path(".env").mkdir()
    assert ".env" not in chat().stderr
    assert loaded[0][0] == "ollama:llama3.2"


async def test_the_served_graphs_follow_the_same_rule(loaded):
    assert "env" not in json.loads((Path(__file__).parents[2] / "langgraph.json").read_text())
    Path(".env").write_text("THREADVIEW_MODEL=openai:gpt-4o\n")
    with pytest.raises(InvalidInput, match="not allowed"):
        await served.review()
    assert not loaded
