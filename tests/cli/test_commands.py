import json
import re
import subprocess
import sys

import pytest

from tests.support import judge
from tests.support.served import FACT, QUESTION, chat, run, run_json, saved
from threadview import Memory, count_tokens, plan_budget
from threadview.cli.terminal import inert

HOSTILE = "[bold red]x[/] \x1b]0;title\x07\x1b[2J\x9b31m \u202e \r\ud800"
TOOLS = [
    {"type": "function", "function": {"name": "look", "parameters": {"type": "object", "properties": {}}}}
]


@pytest.fixture
def file(tmp_path):
    return saved(tmp_path, chat())


@pytest.fixture(autouse=True)
def no_default_database(tmp_path, monkeypatch):
    monkeypatch.setattr("threadview.langgraph.database.default_database", lambda: tmp_path / "none.sqlite")


def test_fit_gives_the_library_s_view(file, tmp_path):
    tools = saved(tmp_path, TOOLS, "tools.json")
    options = ["--pin", "diet=No peanuts.", "--pin", "1 + 1 = 2", "--task", "Help.", "--system", "Be kind."]
    options += [
        "--tools",
        tools,
        "--max-messages",
        6,
        "--keep",
        0.9,
        "--no-recall",
        "--model",
        "openai:gpt-4o",
    ]
    memory = Memory(budget=600, model="openai:gpt-4o", max_messages=6, keep=0.9, recall=False)
    pins = {"diet": "No peanuts.", "1 + 1 = 2": "1 + 1 = 2"}
    view = memory.view(chat(), pins=pins, task="Help.", system="Be kind.", tools=TOOLS)
    found = run_json("fit", file, "--budget", 600, *options)
    assert found == {"messages": view.messages, "report": view.report.to_dict()}
    assert not judge.problems(found["messages"])


def test_fit_reads_standard_input_and_takes_a_question(file):
    piped = run_json("fit", "-", "--budget", 400, "--question", QUESTION, input=json.dumps(chat()[:-1]))
    assert piped == run_json("fit", file, "--budget", 400)


def test_the_example_shows_an_old_fact_staying():
    shown = run("fit", "--example", "--budget", 1_000, env={"COLUMNS": "160"}).stdout
    assert re.search(r"record +added .*#1 user: Checkout has been timing out", shown)
    record = run_json("fit", "--example", "--budget", 1_000)["messages"][1]["content"]
    assert re.search(r"#1 user: .*port 6543", record)
    assert "left out" in shown and re.search(r"^record +\d+ +█", shown, re.MULTILINE)
    assert (
        max(map(len, run("fit", "--example", "--budget", 1_000, env={"COLUMNS": "80"}).stdout.split("\n")))
        <= 80
    )


def test_replay_compares_budgets(file):
    small, large = run_json("replay", file, "--budget", 400, "--budget", 9_000)["replays"]
    assert (small["budget"], len(small["calls"]), small["source"]) == (400, 22, "replay")
    assert small["methods"]["threadview"]["peak"] <= 400 < small["methods"]["everything"]["peak"]
    assert large["methods"]["threadview"]["relative_cost"] == pytest.approx(1, abs=0.02)
    assert run("replay", file, "--budget", 400, "--budget", 9_000).stdout.count("trim_messages") == 2


def test_expect_fails_when_the_last_view_lacks_the_text(file):
    assert run("replay", file, "--budget", 400, "--expect", FACT).exit_code == 0
    failed = run(
        "replay",
        file,
        "--budget",
        400,
        "--budget",
        9_000,
        "--no-recall",
        "--no-working-memory",
        "--expect",
        FACT,
        "--json",
    )
    assert failed.exit_code == 1 and "budget of 400" in failed.stderr and "9,000" not in failed.stderr
    assert [each["missing"] for each in json.loads(failed.stdout)["replays"]] == [[FACT], []]


def test_the_page_is_never_written_over_the_conversation(file, tmp_path):
    before = file.read_bytes()
    assert "was kept" in run("replay", file, "--budget", 400, "--html", file).stderr
    assert file.read_bytes() == before
    for _ in range(2):
        assert run("replay", file, "--budget", 400, "--html", tmp_path / "a.html").exit_code == 0


def test_explain_says_that_it_is_a_replay(file):
    arguments = ("explain", file, "--budget", 400, "--call", 20, "--find", "port 6543")
    assert "Message 1, user: recorded" in run(*arguments).stdout
    shown = run(*arguments, "--no-working-memory").stdout
    assert "in a replay" in shown and "did not see" in shown and "Message 1, user: left out" in shown
    assert ": left out (older" in run("explain", file, "--budget", 400, "--call", 20).stdout
    found = run_json("explain", file, "--budget", 400, "--find", "port 6543")
    assert (found["call"], found["source"], found["seen"], found["fate"]) == (22, "replay", True, "recalled")


def test_count_and_budget_are_the_library_s(tmp_path):
    body = saved(tmp_path, {"model": "openai:gpt-4o", "messages": chat(), "tools": TOOLS})
    found, tokens = run_json("count", body), count_tokens(chat(), model="openai:gpt-4o", tools=TOOLS)
    assert (found["estimate"], found["upper"]) == (tokens.estimate, tokens.upper)
    alone = count_tokens([{"role": "user", "content": FACT}])
    assert f"About {alone.estimate} tokens" in run("count", "--text", "-", input=FACT).stdout
    plan = plan_budget(window=8_000, system=300, tools=TOOLS, question=QUESTION, reply=500)
    options = ["--window", 8_000, "--system", 300, "--tools", body, "--question", QUESTION, "--reply", 500]
    assert run_json("budget", *options) == plan._asdict() | {"budget": plan.budget}
    assert f"leaves {plan.history:,} tokens" in run("budget", *options).stdout


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["fit", "missing.json", "--budget", 400], "Cannot read missing.json: No such file"),
        (["fit", "missing", "--budget", 400], "no file and no stored thread called 'missing'"),
        (["fit", ".", "--budget", 400], "The folder ."),
        (["fit", "FILE"], "Give --budget"),
        (["fit", "FILE", "--budget", 3], "budget"),
        (["replay", "FILE", "--budget", 400, "--html", "no/such/a.html"], "there is no folder"),
        (["explain", "FILE", "--budget", 400, "--call", 99, "--find", "x"], "from 1 to 22"),
        (["budget"], "Give --model or --window"),
        (["budget", "--window", 100, "--system", 500], "no room"),
    ],
)
def test_an_error_is_one_line_on_standard_error(file, arguments, error):
    result = run(*(file if argument == "FILE" else argument for argument in arguments))
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert error in result.stderr


@pytest.mark.parametrize("command", [["fit"], ["fit", "--json"], ["replay"], ["explain", "--find", "bold"]])
def test_message_text_is_inert(tmp_path, command):
    file = saved(tmp_path, {"name": HOSTILE, "messages": [{"role": "user", "content": HOSTILE}]})
    shown = run(*command, file, "--budget", 400, color=True).stdout
    assert "[bold red]x[/]" in shown
    assert re.sub(r"\x1b\[\d+m|\n", "", shown).isprintable()


def test_inert_spells_out_codes_however_they_are_split():
    assert inert("a\tb\r\n\x1b[2J") == "a\tb\n\\x1b[2J"
    assert "".join(map(inert, HOSTILE)) == inert(HOSTILE)


def test_no_color_is_honoured(file):
    assert "\x1b[" in run("fit", file, "--budget", 400, color=True, env={"NO_COLOR": ""}).stdout
    assert "\x1b[" not in run("fit", file, "--budget", 400, color=True, env={"NO_COLOR": "1"}).stdout


def test_ctrl_c_is_a_clean_exit(file, monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(Memory, "view", interrupt)
    result = run("replay", file, "--budget", 400)
    assert (result.exit_code, result.output.strip()) == (130, "")


@pytest.mark.parametrize(
    ("arguments", "unloaded"),
    [
        (["--help"], "numpy|rich|lang"),
        (["fit", "--example", "--budget", "1000"], "langchain|langgraph|pydantic"),
    ],
)
def test_quick_commands_load_nothing_heavy(arguments, unloaded):
    command = [sys.executable, "-X", "importtime", "-m", "threadview", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "threadview.cli" in imports and not re.search(rf"\| +({unloaded})", imports)


def test_version():
    assert re.fullmatch(r"threadview \d+\.\d+\S*\n", run("--version").stdout)


def test_tokens_can_be_typed_as_they_are_printed(file):
    assert run_json("fit", file, "--budget", "1,200")["report"]["budget"] == 1200
    plan = run_json("budget", "--window", "8,192", "--system", "1,000")
    assert (plan["window"], plan["instructions"]) == (8192, 1000)
    assert "'1,2' is not a number of tokens" in run("fit", file, "--budget", "1,2").stderr


def test_an_error_names_the_option_not_the_argument():
    assert "Raise --budget to" in run("fit", "--example", "--budget", 20).stderr


def test_a_recording_opens_at_its_first_thread_and_names_the_others(tmp_path):
    threads = [{"name": name, "messages": chat()} for name in ("trimmed", "pinned")]
    file = saved(tmp_path, {"format": "threadview-recording", "version": 1, "threads": threads})
    result = run("fit", file, "--budget", 400)
    assert result.stdout.startswith("trimmed:") and "another: pinned" in result.stderr
