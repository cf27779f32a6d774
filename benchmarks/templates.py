"""Whether views for an unknown model render in real chat templates that demand alternation.

The templates are the ones that the `trl` package ships. Its wheel is downloaded, read, and not installed.
"""

import hashlib
import itertools
import logging
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import jinja2.sandbox

from benchmarks.common import rows, table
from benchmarks.native import calls_in
from threadview import Memory

TRL = "trl==1.21.0"
WITHOUT_TOOLS = ("gemma3", "cohere", "cohere2")
WITH_TOOLS = ("mistral_nemo", "mistral_7b_v0_3", "mistral_medium_3_5")
CHAT_MESSAGES = 400
REQUEST = {"system": "You are a helpful assistant.", "notes": {"plan": "Keep the answers short."}}


def run(data: Path) -> dict[str, str]:
    logging.getLogger("threadview").setLevel(logging.ERROR)
    templates = download((*WITHOUT_TOOLS, *WITH_TOOLS))
    chats = [
        as_sent(row["messages"][:CHAT_MESSAGES])
        for name in ("locomo", "realtalk")
        for row in rows(data, name)
    ]
    sessions = [as_sent(row["messages"]) for row in rows(data, "coding-sessions")]
    lines = [
        *judged("`locomo`, `realtalk` at 2,000", chats, 2_000, templates),
        *judged(
            "`coding-sessions` at 16,000", sessions, 16_000, {name: templates[name] for name in WITH_TOOLS}
        ),
    ]
    return {"templates": table(["Threads", "Template", "Calls", "Refused as stored", "Views refused"], lines)}


def download(names: tuple[str, ...]) -> dict[str, jinja2.Template]:
    environment = jinja2.sandbox.ImmutableSandboxedEnvironment(extensions=["jinja2.ext.loopcontrols"])
    environment.globals |= {"raise_exception": _refuse, "bos_token": "", "eos_token": "", "strftime_now": str}
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder, TRL], check=True
        )
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            sources = {name: wheel.read(f"trl/chat_templates/{name}.jinja").decode() for name in names}
    return {name: environment.from_string(source) for name, source in sources.items()}


def _refuse(reason: str) -> None:
    raise jinja2.TemplateError(reason)


def as_sent(messages: list[dict]) -> list[dict]:
    """With call ids of nine characters, as a server that runs a Mistral model would have made them."""
    sent = []
    for message in messages:
        own = {"role": message["role"], "content": message.get("content") or ""}
        if calls := message.get("tool_calls"):
            own["tool_calls"] = [call | {"id": _short(call["id"])} for call in calls]
        if "tool_call_id" in message:
            own["tool_call_id"] = _short(message["tool_call_id"])
        sent.append(own)
    return sent


def _short(call_id: str) -> str:
    return hashlib.sha256(call_id.encode()).hexdigest()[:9]


def judged(
    name: str, threads: list[list[dict]], budget: int, templates: dict[str, jinja2.Template]
) -> list[list]:
    calls, stored, viewed = 0, dict.fromkeys(templates, 0), dict.fromkeys(templates, 0)
    for messages in threads:
        memory, state = Memory(budget=budget, summarizer=lambda prompt: "They went on as before."), None
        stops = calls_in(messages)
        for stop in stops:
            view = memory.view(messages[:stop], state, **REQUEST)
            state, calls = view.state, calls + 1
            for key, template in templates.items():
                viewed[key] += not renders(template, view.messages)
        for key, template in templates.items():
            # A thread that a template refuses is refused from there on.
            accepted = itertools.takewhile(lambda stop: renders(template, messages[:stop]), stops)  # noqa: B023
            stored[key] += len(stops) - len(list(accepted))
    return [[name, key, f"{calls:,}", f"{stored[key]:,}", f"{viewed[key]:,}"] for key in templates]


def renders(template: jinja2.Template, messages: list[dict]) -> bool:
    try:
        return bool(template.render(messages=messages, add_generation_prompt=True))
    except jinja2.TemplateError:
        return False
