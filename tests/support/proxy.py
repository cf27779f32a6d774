"""Proxies on loopback, and a client that sends the whole thread each time, in each provider's format."""

import itertools
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx2

from threadview import Memory
from threadview.proxy.app import Proxy
from threadview.proxy.server import listen, serving, url_of
from threadview.relay.states import States

COMMAND = [sys.executable, "-m", "threadview"]
_PATIENT_COMMAND = [
    sys.executable,
    "-c",
    "from threadview.cli import main; from threadview.proxy.databases import base, postgres; "
    "base.PATIENCE = postgres.PATIENCE = 60; main()",
]
"""The same, but on a busy machine it does not take a slow database for one that has failed."""
FORMATS = ("openai", "openai-responses", "anthropic", "gemini")
MODELS = dict(zip(FORMATS, ("gpt-4.1-mini", "gpt-5.1", "claude-opus-5-5", "gemini-3.5-flash"), strict=True))
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
HTTP = httpx2.Client(trust_env=False, timeout=120, limits=httpx2.Limits(max_keepalive_connections=0))
"""Far more patient than the default five seconds, which a busy machine can use up."""


@contextmanager
def proxied(upstream, budget=2_000, *, states=None, **options):
    """The URL of a proxy in this process."""
    with listen("127.0.0.1", 0) as listener:
        upstreams = {listener.getsockname()[1]: upstream}
        proxy = Proxy(Memory(budget=budget), states or States(), upstreams, **options)
        with serving(proxy, [listener], grace=30):  # So that a slow call still logs its line.
            yield url_of(listener)


@contextmanager
def proxy_process(upstream, *options, log):
    """The process of `threadview proxy`, and its URL."""
    command = [*_PATIENT_COMMAND, "proxy", "--port", "0", "--upstream", upstream, "--log", log, *options]
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as process:
        try:
            said = process.stderr.readline()
            url = re.match(r"Listening on (\S+)", said)
            assert url, said + process.stderr.read()
            yield process, url[1]
        finally:
            process.terminate()


def source_text(number, characters=1_200):
    """Real code, different for each number."""
    text = Path(os.__file__).with_name("argparse.py").read_text("utf-8")
    start = number * 997 % (len(text) - characters)
    return f"# file {number}\n{text[start : start + characters]}"


def messages_in(body):
    return next(body[key] for key in ("messages", "input", "contents") if key in body)


def _unmarked(value):
    if isinstance(value, dict):
        value = {key: _unmarked(item) for key, item in value.items() if key != "cache_control"}
        is_text = isinstance(value.get("content"), str)
        return value | {"content": [{"type": "text", "text": value["content"]}]} if is_text else value
    return list(map(_unmarked, value)) if isinstance(value, list) else value


def breaks(exchanges):
    """How many requests do not begin with the whole of the request before them."""
    lists = [_unmarked(messages_in(exchange.body)) for exchange in exchanges]
    return sum(later[: len(earlier)] != earlier for earlier, later in itertools.pairwise(lists))


@dataclass
class Agent:
    """Reads one file at each step. The thread is in `messages`, in the provider's own form."""

    format: str
    task: str = "Read each file, and tell me which of them uses a lock."
    key: str = "made-up-key"
    instructions: str = "You review code."
    messages: list = field(default_factory=list)

    def __post_init__(self):
        if not self.messages:
            self.say(self.task)

    def say(self, text):
        held = {"parts": [{"text": text}]} if self.format == "gemini" else {"content": text}
        self.messages.append({"role": "user", **held})

    def path(self, stream=False):
        method = "streamGenerateContent?alt=sse" if stream else "generateContent"
        return {
            "openai": "/v1/chat/completions",
            "openai-responses": "/v1/responses",
            "anthropic": "/v1/messages?beta=true",
            "gemini": f"/v1beta/models/{MODELS['gemini']}:{method}",
        }[self.format]

    def body(self, stream=False):
        tool, messages = {"name": "read", "description": "Read a file."}, list(self.messages)
        if self.format == "gemini":
            return {
                "systemInstruction": {"parts": [{"text": self.instructions}]},
                "tools": [{"functionDeclarations": [tool | {"parameters": SCHEMA}]}],
                "contents": messages,
            }
        common = {"model": MODELS[self.format], **({"stream": True} if stream else {})}
        if self.format == "openai":
            usage = {"stream_options": {"include_usage": True}} if stream else {}
            tools = [{"type": "function", "function": tool | {"parameters": SCHEMA}}]
            system = {"role": "system", "content": self.instructions}
            return common | usage | {"tools": tools, "messages": [system, *messages]}
        if self.format == "openai-responses":
            tools = [{"type": "function", **tool, "parameters": SCHEMA}]
            return common | {"instructions": self.instructions, "tools": tools, "input": messages}
        # As Claude Code does it: the marker moves to the last block, and text becomes a block to carry it.
        content = messages[-1]["content"]
        *earlier, last = [{"type": "text", "text": content}] if isinstance(content, str) else content
        messages[-1] = messages[-1] | {"content": [*earlier, last | {"cache_control": {"type": "ephemeral"}}]}
        tools = [tool | {"input_schema": SCHEMA}]
        return common | {"max_tokens": 999, "system": self.instructions, "tools": tools, "messages": messages}

    def post(self, url, *, stream=False, **fields):
        name = {"anthropic": "x-api-key", "gemini": "x-goog-api-key"}.get(self.format, "authorization")
        return HTTP.post(url + self.path(stream), json=self.body(stream) | fields, headers={name: self.key})

    def read(self, number=None):
        """Add a call and its result, as if the model had asked for them."""
        number = len(self.messages) if number is None else number
        name, arguments, text = f"call_{number}", {"path": f"{number}.py"}, source_text(number)
        function = {"name": "read", "arguments": f'{{"path": "{number}.py"}}'}
        self.messages += {
            "openai": [
                {"role": "assistant", "tool_calls": [{"id": name, "type": "function", "function": function}]},
                {"role": "tool", "tool_call_id": name, "content": text},
            ],
            "openai-responses": [
                {"type": "function_call", "call_id": name, **function},
                {"type": "function_call_output", "call_id": name, "output": text},
            ],
            "anthropic": [
                {
                    "role": "assistant",
                    "content": [{"type": "tool_use", "id": name, "name": "read", "input": arguments}],
                },
                {"role": "user", "content": [{"type": "tool_result", "tool_use_id": name, "content": text}]},
            ],
            "gemini": [
                {
                    "role": "model",
                    "parts": [
                        {
                            "functionCall": {"name": "read", "args": arguments},
                            "thoughtSignature": "skip_thought_signature_validator",
                        }
                    ],
                },
                {
                    "role": "user",
                    "parts": [{"functionResponse": {"name": "read", "response": {"text": text}}}],
                },
            ],
        }[self.format]
        return self

    def work(self, url, steps, *, stream=False):
        """Call the model and read a file, `steps` times. Returns the responses."""
        responses = []
        for _ in range(steps):
            responses.append(self.post(url, stream=stream))
            assert responses[-1].status_code == 200, responses[-1].text
            self.read()
        return responses
