import asyncio
import os
import re
import signal
from unittest import mock

import pytest
from click.testing import CliRunner
from langchain_core.exceptions import ModelRateLimitError
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langgraph.graph import START, MessagesState, StateGraph
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

from tests.support.models import Scripted, calling
from tests.support.postgres import free_port
from tests.support.provider_server import ProviderServer
from tests.support.savers import converse, history_of, with_deltas
from tests.support.served import run
from tests.support.tavily import TavilyServer
from threadview.agents import models
from threadview.cli import main
from threadview.cli.chat import inputs
from threadview.langgraph.database import open_database

LOG = "\n".join(f"tests/test_orders.py::test_case_{number} PASSED in {number} ms" for number in range(80))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(os.environ, {"HOME": str(tmp_path / "home")}, clear=True):
        yield tmp_path


@pytest.fixture
def model(monkeypatch):
    scripted = Scripted()
    monkeypatch.setattr(models, "load_model", lambda name: scripted)
    return scripted


def chat(text, *arguments, thread=("--thread", "t")):
    line = ["chat", "--db", "threads.sqlite", *thread, *arguments]
    return CliRunner().invoke(main, line, input=text, catch_exceptions=False)


def stored():
    with open_database("threads.sqlite") as saver:
        values = saver.get({"configurable": {"thread_id": "t"}})["channel_values"]
    return [message.text for message in values.get("messages", ())]


def test_each_reply_is_followed_by_its_figures_and_the_thread_resumes(model):
    first = chat("One.\n\nTwo.\n", thread=())
    assert (first.exit_code, first.stdout) == (0, "Noted.\nNoted.\n")
    assert re.search(rf"sent 4 / stored 3 messages, estimate \d+, billed {model.bills[1]}", first.stderr)

    second = chat("Three.\n", thread=re.search(r"(--thread) (\w+)", first.stderr).groups())
    assert "4 messages" in second.stderr
    assert [message.text for message in model.requests[-1][1::2]] == ["One.", "Two.", "Three."]


@pytest.mark.parametrize("save", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_fenced_block_is_one_message_and_holds_no_commands(model, save):
    chat(save('"""\n/pin a\n\n  café\n"""\n/usr/bin/env is missing\n /tmp is full\n/quit\nUnsent.\n'))
    assert stored()[::2] == ["/pin a\n\n  café", "/usr/bin/env is missing", " /tmp is full"]


@pytest.mark.parametrize(
    ("name", "window", "budget"),
    [
        ("local:1.7b", None, "400"),
        ("models/own.gguf", None, "400"),
        ("openai:gpt-4.1-mini", 1_000_000, "32,000"),
        ("groq:unheard-of", None, "32,000"),
        ("openai:small", 8_000, "5,600"),
    ],
)
def test_the_default_budget_suits_the_model(model, name, window, budget):
    model.profile = window and {"max_input_tokens": window}
    said = chat("One.\n", "--model", name).stderr
    assert f"with a budget of {budget} tokens" in said and "lowered" not in said


def test_compact_shrinks_the_next_view_and_keeps_the_thread(model):
    turns = "".join(f"Point {n}. {'We go through the plan once more. ' * 12}\n" for n in range(20))
    assert chat(f"{turns}/compact\nNext.\nLast.\n", "--budget", "20000").exit_code == 0
    before, compacted, after = model.bills[-3:]
    assert compacted < after < before / 2 and len(stored()) == 44


def test_a_message_argument_takes_all_piped_input_with_it(model):
    chat('"""\n-old\n+new\n', "Review this.")
    assert stored() == ['Review this.\n\n"""\n-old\n+new', "Noted."]


def test_input_that_is_not_utf8_is_refused(model):
    result = chat("Hello\n".encode("utf-16"))
    assert (result.exit_code, model.requests) == (1, [])
    assert "not UTF-8" in result.stderr


@pytest.mark.parametrize(
    ("keys", "texts"),
    [
        ("\x1b[200~one\r/pin two\r\x1b[201~why?\r", ["one\n/pin two\nwhy?"]),
        ("pasted\nwithout brackets\n", ["pasted\nwithout brackets"]),
        ("one\x1b\rtwo\r", ["one\ntwo"]),
        ("abandoned\x03/pins\rkept\r", ["/pins", "kept"]),
    ],
)
def test_at_the_keyboard_a_paste_is_one_message(monkeypatch, keys, texts):
    monkeypatch.setattr("prompt_toolkit.output.create_output", lambda **_: DummyOutput())
    with create_pipe_input() as keyboard, create_app_session(keyboard):
        keyboard.send_text(keys)
        keyboard.close()
        assert [given.text for given in inputs.typed()] == texts


@pytest.mark.parametrize("agent", ["review", "research"])
def test_pins_and_the_task_are_stored_with_no_message_after_them(model, agent):
    os.environ["TAVILY_API_KEY"] = "unused"
    chat(
        "/pin wait = 5 s\n/pin wait = 10 s\n/pin No XML.\n/pin a == b\n/unpin 3\n/task Ship.\n",
        "--agent",
        agent,
    )
    assert not model.requests
    assert (
        chat("/pins\n/task\nHi\n", "--agent", agent).stdout == "1. wait = 10 s\n2. No XML.\nShip.\nNoted.\n"
    )
    assert all(text in model.requests[0][0].text for text in ("wait: 10 s", "No XML.", "Ship."))
    after = chat("/unpin wait\n/unpin No XML.\n/task -\n/pins\n/task\n", "--agent", agent)
    assert after.stdout == "No pins.\nNo task.\n"
    assert stored() == ["Hi", "Noted."]


@pytest.mark.parametrize("command", ["/pin", "/task"])
@pytest.mark.parametrize("words", [260, 2_000])
def test_what_leaves_no_room_is_refused_and_the_advice_works(model, command, words):
    line = f"{command} {'word ' * words}\n"
    result = chat(f"{line}/pins\n/task\nHi\n")
    assert (result.exit_code, result.stdout) == (1, "No pins.\nNo task.\nNoted.\n")
    assert chat(f"{line}Hi\n", *re.search(r"(--budget) (\d+)", result.stderr).groups()).exit_code == 0


@pytest.mark.parametrize("line", ["/pni x", "/pin", "/unpin 1"])
def test_a_mistyped_command_is_not_sent(model, line):
    result = chat(f"{line}\n")
    assert (result.exit_code, model.requests) == (1, [])
    assert result.stderr.splitlines()[-1].startswith("Error: ")


def test_a_refused_paste_is_kept_and_the_next_turn_works(model):
    result = chat(f'"""\n{LOG}\n"""\nHi\n', "--oversize", "refuse")
    assert result.exit_code == 1
    assert "--budget" in result.stderr
    assert len(model.requests) == 1
    assert stored() == [LOG, "Hi", "Noted."]


def test_a_failed_turn_is_kept_and_the_next_works(model):
    model.script = mock.Mock(side_effect=[ModelRateLimitError("Slow\ndown."), "Here."])
    result = chat("One.\nTwo.\n")
    assert "Error: The turn failed: Slow down. Wait a little" in result.stderr
    assert stored() == ["One.", "Two.", "Here."]


def test_ctrl_c_stops_the_model_and_keeps_what_it_had_said(monkeypatch):
    shown = asyncio.Event()
    monkeypatch.setattr("threadview.cli.chat.live_thread.say", lambda *_, **__: shown.set())

    class Stalling(Scripted):
        async def _astream(self, messages, **settings):
            yield ChatGenerationChunk(message=AIMessageChunk("It was"))
            if len(messages) == 2:
                await shown.wait()
                signal.raise_signal(signal.SIGINT)
                await asyncio.sleep(30)
            yield ChatGenerationChunk(message=AIMessageChunk(" late."))

    monkeypatch.setattr(models, "load_model", lambda name: Stalling())
    assert chat("One.\nUnsent.\n").exit_code == 130
    assert chat("Two.\n").exit_code == 0
    assert stored() == ["One.", "It was", "Two.", "It was late."]


def test_another_applications_thread_is_left_alone(model):
    class Order(MessagesState):
        basket: list

    builder = StateGraph(Order).add_node("shop", lambda _: {"basket": ["tea"]}).add_edge(START, "shop")
    with open_database("threads.sqlite") as saver:
        builder.compile(saver).invoke({"messages": ["Tea."]}, {"configurable": {"thread_id": "t"}})
    assert "(basket)" in chat("Hi\n").stderr
    assert stored() == ["Tea."]


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_thread_that_is_stored_as_deltas_is_left_alone(model, turns):
    with open_database("threads.sqlite") as saver:
        converse(with_deltas(saver), turns=turns)
        before = history_of(with_deltas(saver))
        assert "another application's state (messages)" in chat("Hi\n").stderr
        assert history_of(with_deltas(saver)) == before


def test_a_thread_can_pass_from_one_agent_to_the_other(model):
    os.environ["TAVILY_API_KEY"] = "unused"
    for agent in ("review", "research", "review"):
        assert chat(f"Hi, {agent}.\n/pin {agent}\n", "--agent", agent).exit_code == 0
    assert len(stored()) == 6


def test_a_reply_cannot_drive_the_terminal(model):
    model.script = lambda _: "\x1b]0;title\x07 [red]x\r"
    assert chat("Hi\n").stdout == "\\x1b]0;title\\x07 [red]x\\r\n"


def test_research_shows_its_searches_and_stats_counts_its_calls(model):
    model.script = mock.Mock(side_effect=[calling("web_search", query="tides"), "Nothing found."])
    with TavilyServer() as tavily:
        os.environ.update(tavily.environment)
        tavily.plan.append(429)
        result = chat("/stats\nTides?\n/stats\n", "--agent", "research")
    assert re.match(r"No model calls yet\.\nNothing found\.\nCalls +2\n", result.stdout)
    assert "web_search('tides')\nweb_search: The search failed" in result.stderr
    assert "budget 4,000" in result.stderr


def test_research_without_a_key_stops_before_loading_a_model(monkeypatch):
    monkeypatch.setattr(models, "load_model", lambda name: pytest.fail("The model was loaded."))
    (line,) = chat("Hi\n", "--agent", "research").stderr.splitlines()
    assert "Set TAVILY_API_KEY" in line


def test_the_option_wins_over_the_environment_which_wins_over_dotenv(folder):
    (folder / ".env").write_text("THREADVIEW_MODEL=file\r\n", "utf-8-sig")
    run("env", "allow")
    assert "'file' does not name" in chat("").stderr
    os.environ["THREADVIEW_MODEL"] = "environment"
    assert "'environment' does not name" in chat("").stderr
    assert "'option' does not name" in chat("", "--model", "option").stderr


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Inheritance class AiohttpClientSession")
@pytest.mark.parametrize(
    ("name", "key", "address", "path"),
    [
        ("openai:gpt-4o", "OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1"),
        ("openai-responses:gpt-4o", "OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1"),
        ("anthropic:claude-haiku-4-5", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", ""),
        ("gemini:gemini-2.5-flash", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", ""),
    ],
)
def test_each_providers_own_client_streams_and_reports_its_bill(folder, name, key, address, path):
    with ProviderServer() as provider:
        (folder / ".env").write_text(f"THREADVIEW_MODEL={name}\n{key}=test\n{address}={provider.url}{path}\n")
        run("env", "allow")
        result = chat("One.\nTwo.\n")
    assert (result.exit_code, result.stdout) == (0, f"{provider.default.text}\n" * 2), result.stderr
    assert f"billed {provider.accepted[-1].prompt.tokens}," in result.stderr


@pytest.mark.slow
def test_a_server_that_is_down_gets_one_line():
    os.environ.update(OPENAI_API_KEY="test", OPENAI_BASE_URL=f"http://127.0.0.1:{free_port()}/v1")
    result = chat("Hi\n", "--model", "openai:gpt-4o")
    assert result.stderr.splitlines()[-1].endswith("that the model's server is running.")
    assert stored() == ["Hi"]


def test_a_command_in_capitals_is_not_sent_to_the_model(model):
    assert chat("/Pin Ten seconds.\n/PINS\n/QUIT\nUnsent.\n").stdout == "1. Ten seconds.\n"
    assert not model.requests


def test_an_argument_that_is_not_utf8_is_refused_before_it_is_stored(model):
    assert "not UTF-8" in chat("", "caf\udce9").stderr
    chat("Hi.\n")
    assert stored() == ["Hi.", "Noted."]
