"""langgraph.json under `langgraph dev`, driven with the SDK's client."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
from langgraph_sdk import get_sync_client

from tests.support.postgres import free_port
from tests.support.provider_server import ProviderServer, Reply
from tests.support.tavily import TavilyServer

pytestmark = pytest.mark.service


@pytest.fixture(scope="module")
def provider():
    with ProviderServer() as server:
        yield server


@pytest.fixture(scope="module")
def client(provider, tmp_path_factory):
    # A copy, so that the server neither reads the developer's .env nor leaves its files in the project.
    folder, port = tmp_path_factory.mktemp("served"), free_port()
    shutil.copy(Path(__file__).parents[2] / "langgraph.json", folder)
    quiet = {
        "LANGGRAPH_NO_VERSION_CHECK": "true",
        "LANGGRAPH_CLI_NO_ANALYTICS": "1",
        "LANGSMITH_TRACING": "false",
    }
    with TavilyServer() as tavily, (folder / "log").open("w") as log:
        settings = tavily.environment | {
            "THREADVIEW_MODEL": "openai:gpt-4o",
            "OPENAI_API_KEY": "test",
            "OPENAI_BASE_URL": f"{provider.url}/v1",
        }
        (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        environment = os.environ | quiet | {"XDG_CONFIG_HOME": str(folder / "config")}
        subprocess.run(
            [sys.executable, "-m", "threadview", "env", "allow"], cwd=folder, env=environment, check=True
        )
        server = subprocess.Popen(
            [
                Path(sys.executable).with_name("langgraph"),
                "dev",
                "--no-browser",
                "--no-reload",
                f"--port={port}",
            ],
            cwd=folder,
            env=environment,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            with get_sync_client(url=f"http://127.0.0.1:{port}", api_key=None) as client:
                deadline = time.monotonic() + 90
                while not is_up(client):
                    assert server.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
                    time.sleep(0.2)
                yield client
        finally:
            if server.poll() is None:
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()


def is_up(client):
    try:
        return len(client.assistants.search()) == 2
    except httpx.TransportError:
        return False


def reports_of(client, thread, agent, given):
    parts = list(client.runs.stream(thread, agent, input=given, stream_mode="custom"))
    assert not [part.data for part in parts if part.event == "error"]
    return [part.data["threadview"] for part in parts if part.event == "custom"]


def test_the_review_agent_keeps_a_pin_and_the_whole_thread(client, provider):
    thread = client.threads.create()["thread_id"]
    for turn in range(5):
        given = {
            "messages": [{"role": "user", "content": f"Note {turn}. " + "The build is slow today. " * 20}]
        }
        pins = {} if turn else {"pins": {"timeout": "Keep it at 10 s."}}
        (report,) = reports_of(client, thread, "review", given | pins)
        assert report["billed"] <= 400
    assert report["sent"] < report["stored"] == 9
    assert "Keep it at 10 s." in provider.accepted[-1].text
    assert len(client.threads.get_state(thread)["values"]["messages"]) == 10


def test_the_research_agent_searches_with_its_task_in_view(client, provider):
    provider.plan.append(Reply(calls=[("web_search", {"query": "highest tides"})]))
    given = {
        "messages": [{"role": "user", "content": "Where are tides highest?"}],
        "task": "Rank tidal sites.",
    }
    assert len(reports_of(client, client.threads.create()["thread_id"], "research", given)) == 2
    assert "Bay of Fundy" in provider.accepted[-1].text
    assert "Rank tidal sites." in provider.accepted[-1].text
    assert not provider.refusals


@pytest.mark.parametrize("agent", ["review", "research"])
def test_studio_can_read_each_agents_input(client, agent):
    (assistant,) = client.assistants.search(graph_id=agent)
    schema = client.assistants.get_schemas(assistant["assistant_id"])["input_schema"]
    assert {"messages", "pins", "task"} <= schema["properties"].keys()


def test_the_manuals_example(client, capsys):
    page = (Path(__file__).parents[2] / "docs" / "agents.md").read_text()
    (example,) = re.findall(r"^```py\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    names = {}
    exec(example.replace("http://127.0.0.1:2024", str(client.http.client.base_url)), names)
    names["server"].close()
    assert "custom {'threadview'" in capsys.readouterr().out
