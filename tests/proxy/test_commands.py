"""`threadview proxy` and `threadview run`, as processes."""

import os
import signal
import socket
import subprocess
import sys

import pytest

from tests.support.proxy import COMMAND, HTTP, Agent, proxy_process
from tests.support.served import run

SCRIPT = """
import os, sys
from tests.support.proxy import Agent
Agent("anthropic").work(os.environ["ANTHROPIC_BASE_URL"], 12)
print(os.environ["OPENAI_BASE_URL"], sys.argv[1])
sys.exit(3)
"""


@pytest.fixture(autouse=True)
def _own_data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("THREADVIEW_PROXY_DB", str(tmp_path / "states.sqlite"))


def test_the_proxy_serves_logs_and_stops_when_asked(server, tmp_path):
    with proxy_process(server.url, "--budget", "3,000", log=tmp_path / "log") as (process, url):
        assert url.startswith("http://127.0.0.1:")
        assert HTTP.get(f"{url}/threadview/health").json()["status"] == "ok"
        Agent("gemini").work(url, 12)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
        assert "12 calls sent about" in process.stderr.read()
    assert len((tmp_path / "log").read_text().splitlines()) == 12
    assert (tmp_path / "states.sqlite").stat().st_mode & 0o777 == 0o600


def test_run_points_its_command_at_a_proxy_and_ends_as_the_command_did(server):
    options = ["--budget", "3000", "--upstream", server.url]
    command = [*COMMAND, "run", *options, "--", sys.executable, "-c", SCRIPT, "{proxy}/v1"]
    finished = subprocess.run(command, capture_output=True, text=True)
    variable, argument = finished.stdout.split()
    assert (finished.returncode, variable) == (3, argument)
    assert finished.stderr.startswith("threadview: 12 calls sent about")
    assert max(exchange.prompt.tokens for exchange in server.log) <= 3_000


@pytest.mark.slow
def test_ctrl_c_is_left_to_the_command(server):
    script = (
        f"import time\ntry: print(flush=True); time.sleep(30)\nexcept KeyboardInterrupt: exec({SCRIPT!r})"
    )
    command = [
        *COMMAND,
        "run",
        "--budget",
        "3000",
        "--upstream",
        server.url,
        sys.executable,
        "-c",
        script,
        "",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(120) == 3
    assert len(server.accepted) == 12


def test_a_command_that_is_missing_is_named(server):
    result = run("run", "--budget", "3000", "--upstream", server.url, "--", "no-such-program")
    assert result.exit_code == 127
    assert "Cannot run no-such-program" in result.output


def test_a_port_that_is_taken_is_named(server):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("proxy", "--upstream", server.url, "--port", str(taken.getsockname()[1]))
    assert result.exit_code == 1
    assert "Choose another --port" in result.output
