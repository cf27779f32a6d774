"""Other people's agents, set up to run with an empty home, a made-up key, and no updates or telemetry.

`.ci/agents` installs them. Each is pointed at the proxy in the way that docs/any-client.md gives.
"""

import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

MODULES = Path(__file__).parents[2] / ".venv" / "agents" / "node_modules"
PATH = f"{MODULES.parents[1] / 'node' / 'bin'}{os.pathsep}{os.environ['PATH']}"
TASK = "Read every file in this folder, one at a time, and say whether any of them uses a global lock."
KEY = "made-up-key"


class Agent(NamedTuple):
    command: list[str]
    environment: dict[str, str]
    read: Callable[[Path], tuple[str, dict]]
    """The name and the arguments of the call that reads a file."""


def _program(name):
    if not (path := MODULES / ".bin" / name).exists():
        raise RuntimeError(f"{name} is not installed. Run .ci/agents.")
    return str(path)


def _environment(home, **own):
    keys = dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), KEY)
    return {"PATH": PATH, "HOME": str(home), "DO_NOT_TRACK": "1", **keys, **own}


def codex(home):
    settings = [
        'model_provider="threadview"',
        'model_providers.threadview={name="threadview", base_url="{proxy}/v1", env_key="OPENAI_API_KEY"}',
        "check_for_update_on_startup=false",
        "analytics.enabled=false",
        "feedback.enabled=false",
        'otel.metrics_exporter="none"',
        'web_search="disabled"',
        "allow_login_shell=false",
        *(f"features.{name}=false" for name in ("apps", "plugins", "remote_plugin", "shell_snapshot")),
        *(f"features.{name}=false" for name in ("daemon_auto_start", "daemon_updates")),
    ]
    command = [_program("codex"), "exec", "--skip-git-repo-check", "--model", "gpt-5.1"]
    command += ["--sandbox", "danger-full-access"]  # Its only commands are the script's, which read files.
    command += [word for setting in settings for word in ("-c", setting)]
    return Agent(
        [*command, TASK], _environment(home), lambda path: ("exec_command", {"cmd": f"cat {path.name}"})
    )


def opencode(home):
    model = "claude-sonnet-4-5"
    settings = {
        "autoupdate": False,
        "share": "disabled",
        "snapshot": False,
        "lsp": False,
        "enabled_providers": ["anthropic"],
        "provider": {"anthropic": {"options": {"baseURL": "{env:THREADVIEW_PROXY_URL}/v1"}}},
    }
    unwanted = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE")
    own = {f"OPENCODE_DISABLE_{name}": "1" for name in unwanted}
    own |= {"OPENCODE_CONFIG_CONTENT": json.dumps(settings), "npm_config_offline": "true"}
    return Agent(
        [_program("opencode"), "run", "--pure", "--model", f"anthropic/{model}", TASK],
        _environment(home, **own),
        lambda path: ("read", {"filePath": str(path)}),
    )


def claude_code(home):
    unwanted = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY")
    return Agent(
        [_program("claude"), "--print", TASK, "--model", "claude-opus-5-5"],
        _environment(home, **dict.fromkeys(unwanted, "1")),
        lambda path: ("Read", {"file_path": str(path)}),
    )


def langgraph_js(home):
    (home / "node_modules").symlink_to(MODULES)
    script = shutil.copy(Path(__file__).with_name("langgraph_agent.mjs"), home)
    return Agent(["node", script, TASK], _environment(home), lambda path: ("read_file", {"path": str(path)}))
