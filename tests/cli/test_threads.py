import json

import pytest
from langchain_core.messages import ToolMessage
from langgraph.checkpoint.sqlite import SqliteSaver

from tests.support.savers import graph
from tests.support.served import FACT, config, run, run_json, serve
from threadview.langgraph import MemoryMiddleware
from threadview.langgraph.database import open_database


def fill(saver):
    serve(saver, thread="plain", turns=0)
    graph, _ = serve(saver, thread="served", turns=6, middleware=[MemoryMiddleware(budget=300, recall=False)])
    graph.update_state(config("served"), {"pins": {"diet": "No peanuts."}, "task": "Plan\x1b[2J lunch."})


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("original") / "app.sqlite"
    with SqliteSaver.from_conn_string(str(path)) as saver:
        fill(saver)
    return path.read_bytes()


@pytest.fixture
def db(original, tmp_path):
    (path := tmp_path / "app.sqlite").write_bytes(original)
    return path


def names(db):
    return [thread["id"] for thread in run_json("threads", "list", "--db", db)]


def test_list_and_show(db):
    assert names(db) == ["served", "plain"]
    assert run_json("threads", "--db", db)[1] | {"updated": ""} == {
        "id": "plain",
        "updated": "",
        "messages": 4,
        "title": FACT,
        "error": None,
    }
    assert FACT in run("threads", "--db", db, "list").stdout
    shown = run("threads", "show", "served", "--db", db).stdout
    assert "diet: No peanuts." in shown and "Plan\\x1b[2J lunch." in shown and f"0 user\n  {FACT}" in shown
    assert run_json("threads", "show", "plain", "--db", db)["messages"][0]["role"] == "user"


def test_reading_changes_nothing(db, original):
    for command in (["threads", "show"], ["threads", "export"], ["fit"], ["replay"], ["explain"], ["count"]):
        assert run(*command, "served", "--db", db).exit_code == 0
    assert run("threads", "export", "served", "--db", db, "--output", db).exit_code == 1
    assert list(db.parent.iterdir()) == [db] and db.read_bytes() == original


def test_explain_tells_what_was_sent_unless_asked_for_something_else(db):
    def source(*arguments):
        return run_json("explain", *arguments, "--find", "6543")["source"]

    assert "as it was really sent" in run("explain", "served", "--db", db, "--find", "6543").stdout
    assert source("served", "--db", db, "--budget", 300) == source(db, "--thread", "served") == "served"
    assert (
        source("served", "--db", db, "--budget", 900) == source("served", "--db", db, "--keep", 1) == "replay"
    )
    assert source("plain", "--db", db, "--budget", 300) == "replay"
    assert "has 2 threads. Choose with --thread" in run("explain", db).stderr


def test_an_export_works_as_the_thread_does(db, tmp_path):
    file = tmp_path / "served.json"
    assert run("threads", "export", "served", "--db", db, "-o", file).exit_code == 0
    assert json.loads(file.read_text())["pins"] == {"diet": "No peanuts."}
    for command in (["explain", "--call", 5, "--find", "6543"], ["replay"], ["count"], ["fit"]):
        assert run_json(*command, file) == run_json(*command, "served", "--db", db)
    assert all(call["billed"] for call in run_json("replay", file)["replays"][0]["calls"])


def test_a_served_thread_that_fitted_whole_scores_as_sending_everything(tmp_path):
    with open_database(db := tmp_path / "roomy.sqlite") as saver:
        serve(saver, turns=3, middleware=[MemoryMiddleware(budget=9_000)])
    methods = run_json("replay", "t", "--db", db)["replays"][0]["methods"]
    assert methods["threadview"] == methods["everything"] == methods["trim_messages"]


@pytest.mark.parametrize("answer", ["n\n", "\n", ""])
def test_delete_asks_first(db, original, answer):
    assert run("threads", "delete", "plain", "--db", db, input=answer).exit_code == 1
    assert db.read_bytes() == original


def test_delete_removes_only_what_is_named(db):
    assert "nothing was deleted" in run("threads", "delete", "plain", "typo", "--db", db, "--yes").stderr
    assert run("threads", "delete", "plain", "--db", db, input="y\n").exit_code == 0
    assert names(db) == ["served"]
    assert run_json("threads", "delete", "served", "--db", db, "--yes") == {"deleted": ["served"]}
    assert names(db) == [] and FACT.encode() not in db.read_bytes()


def test_the_default_database(db, tmp_path, monkeypatch):
    monkeypatch.setattr("threadview.langgraph.database.default_database", lambda: tmp_path / "none.sqlite")
    assert "No threads yet" in run("threads").stdout and list(tmp_path.iterdir()) == [db]
    monkeypatch.setattr("threadview.langgraph.database.default_database", lambda: db)
    assert run_json("fit", "served")["report"]["budget"] == 300
    assert "no file and no stored thread" in run("fit", "typo").stderr


@pytest.mark.service
@pytest.mark.parametrize("paged", [True, False])
def test_postgres(paged):
    from tests.support import postgres

    with postgres.server() as url:
        with open_database(url) as saver:
            fill(saver if paged else saver.inner)
        assert names(url) == ["served", "plain"]
        found = run_json("explain", url, "--thread", "served", "--call", 2, "--find", "6543")
        assert (found["source"], found["seen"], found["calls"]) == ("served", True, 8)
        assert run("threads", "delete", "served", "--db", url, "--yes").exit_code == 0
        assert names(url) == ["plain"]


@pytest.mark.parametrize("command", [["threads"], ["threads", "delete", "plain", "--yes"], ["count"]])
def test_a_database_that_fails_once_open_gets_one_line(db, original, command):
    db.write_bytes(original[:4096] + b"\xff" * (len(original) - 4096))
    result = run(*command, "--db", db)
    assert result.exit_code == 1 and "malformed" in result.stderr and result.stderr.count("\n") == 1


def test_an_export_is_strict_json_whatever_an_artifact_holds(db):
    result = ToolMessage("Done.", tool_call_id="c", artifact={b"key": b"\xff", "score": float("nan")})
    with open_database(db) as saver:
        graph(saver).invoke({"messages": [result]}, config("odd"))
    exported = json.loads(run("threads", "export", "odd", "--db", db).stdout)
    assert exported["messages"][0]["langchain"]["artifact"] == {"a2V5": "/w==", "score": None}


def test_one_long_id_does_not_widen_the_other_rows(db):
    with open_database(db) as saver:
        graph(saver).invoke({"messages": ["Hi."]}, config("x" * 200))
    rows = run("threads", "--db", db).stdout.splitlines()
    assert "x" * 200 in rows[1] and all(len(row) <= 100 for row in rows[2:])


def test_export_takes_json_like_the_other_commands(db, tmp_path):
    assert run_json("threads", "export", "plain", "--db", db)["name"] == "plain"
    file = tmp_path / "plain.json"
    assert run_json("threads", "export", "plain", "--db", db, "-o", file) == {
        "output": str(file),
        "messages": 4,
    }


def test_erase_asks_first_and_leaves_nothing_in_the_file(db):
    with open_database(db) as saver:
        saver.delete_thread("plain")
    refused = run("threads", "erase", "served", "0", "--db", db, input="n\n")
    assert (refused.exit_code, FACT.encode() in db.read_bytes()) == (1, True)
    assert f"0 user: {FACT}" in refused.stderr
    assert "Erased 1 message." in run("threads", "erase", "served", "0", "--db", db, input="y\n").stdout
    assert not [path for path in db.parent.iterdir() if FACT.encode() in path.read_bytes()]
    assert len(run_json("threads", "show", "served", "--db", db)["messages"]) == 15


def test_erase_by_id_names_the_messages_that_say_the_same(db):
    first, second = run_json("threads", "show", "plain", "--db", db)["messages"][1::2]
    erased = run("threads", "erase", "plain", f"id:{first['langchain']['id']}", "--db", db, "--yes")
    assert f"same text: id:{second['langchain']['id']}" in erased.stdout


@pytest.mark.parametrize("message", ["4", "first", "id:unknown", "id:"])
def test_erase_refuses_a_message_that_is_not_there(db, message):
    result = run("threads", "erase", "plain", "0", message, "--db", db, "--yes")
    assert (result.exit_code, "othing was erased" in result.stderr) == (1, True)
    assert len(run_json("threads", "show", "plain", "--db", db)["messages"]) == 4


def test_calls_with_large_pins_and_tasks_are_exported_whole(tmp_path):
    beside = {"pins": {"rules": "Be kind. " * 600}, "task": "Plan lunch. " * 500}
    with open_database(tmp_path / "app.sqlite") as saver:
        agent, _ = serve(saver, turns=0, middleware=[MemoryMiddleware(budget=8_000)])
        agent.invoke({"messages": ["Go on."], **beside}, config())
    last = json.loads(run("threads", "export", "t", "--db", tmp_path / "app.sqlite").stdout)["calls"][-1]
    assert [last["pins"]["rules"].strip(), last["task"]] == [beside["pins"]["rules"].strip(), beside["task"]]
