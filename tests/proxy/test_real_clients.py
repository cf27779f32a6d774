"""Other people's agents, unmodified, through `threadview run` to the strict mock."""

import os
import subprocess

import pytest

from tests.support import real_agents
from tests.support.provider_server import Reply
from tests.support.proxy import COMMAND, breaks, source_text

pytestmark = pytest.mark.service

FILES = 64
HAS_CLAUDE_CODE = (real_agents.MODULES / ".bin" / "claude").exists()


@pytest.mark.parametrize(
    ("set_up", "budget"),
    [
        (real_agents.codex, 20_000),
        (real_agents.opencode, 20_000),
        (real_agents.langgraph_js, 10_000),
        pytest.param(
            real_agents.claude_code,
            28_000,
            marks=pytest.mark.skipif(not HAS_CLAUDE_CODE, reason="Run .ci/agents --claude-code."),
        ),
    ],
)
def test_a_long_task_fits_and_its_prefix_holds(server, tmp_path, set_up, budget):
    home, project, log = tmp_path / "home", tmp_path / "project", tmp_path / "log"
    home.mkdir(), project.mkdir()
    agent = set_up(home)
    for number in range(FILES):
        (path := project / f"module_{number}.py").write_text(source_text(number, 6_000))
        server.plan.append(Reply(f"Next is {path.name}.", [agent.read(path)]))
    options = ["--budget", str(budget), "--upstream", server.url, "--log", log]
    finished = subprocess.run(
        [*COMMAND, "run", *options, "--", *agent.command],
        cwd=project,
        env=agent.environment | {"PYTHONPATH": os.environ.get("PYTHONPATH", "")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=240,
    )
    lines = log.read_text()
    assert finished.returncode == 0, finished.stderr[-2_000:]
    assert server.default.text in finished.stdout
    assert server.refusals == []
    assert "passed on whole" not in lines
    steps = [exchange for exchange in server.accepted if exchange.prompt.tools]  # A title has no tools.
    assert len(steps) == FILES + 1
    for number, step in enumerate(steps[1:]):
        assert f"# file {number}" in step.text
        assert real_agents.TASK in step.text
    assert max(step.prompt.tokens for step in steps) <= budget
    assert 3 <= breaks(steps) == lines.count("compacted") <= FILES // 3
    print(finished.stderr.splitlines()[-1], f"The largest bill was {max(s.prompt.tokens for s in steps):,}.")
