"""The processes of the proxy's benchmarks, all on loopback. Run as a module, it is their provider."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from aiohttp import web

from benchmarks.common import rows
from tests.support.postgres import free_port

PATHS = {
    "anthropic": "/v1/messages",
    "openai": "/v1/chat/completions",
    "openai-responses": "/v1/responses",
    "gemini": "/v1beta/models/gemini-2.5-flash:streamGenerateContent",
}
BYTES_PER_TOKEN = 4


class Server(NamedTuple):
    port: int
    pid: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def cpu_seconds(self) -> float:
        """Of all its threads. Linux only, as is `megabytes`."""
        tasks = Path(f"/proc/{self.pid}/task").glob("*/schedstat")
        return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9

    def megabytes(self) -> float:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def sessions(data: Path) -> list[list[dict]]:
    return [row["messages"] for row in rows(data, "coding-sessions")]


def call_points(messages: list[dict]) -> list[int]:
    """How many messages each call of a session was sent."""
    roles = [message["role"] for message in messages]
    return [at for at in range(1, len(roles)) if roles[at] == "assistant" != roles[at - 1]]


def provider(events: int = 1, seconds: float = 0):
    return _started("benchmarks.proxy_servers", events, seconds)


def threadview(upstream: Server, budget: int, *options: object):
    return _started("threadview", "proxy", "--upstream", upstream.url, "--budget", budget, *options, "--port")


def cliff(upstream: Server, budget: int):
    upstreams = ("--anthropic-upstream", upstream.url, "--openai-upstream", upstream.url)
    return _started("cliffcompaction", "serve", *upstreams, "--threshold", budget, "--port")


@contextmanager
def _started(*words: object):
    """A Python module that listens on the port in its last argument, with an empty home folder."""
    port = free_port()
    with tempfile.TemporaryDirectory() as home, Path(home, "log").open("w+") as log:
        environment = {"HOME": home, "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
        command = [sys.executable, "-m", *map(str, words), str(port)]
        with subprocess.Popen(command, env=environment, stdout=log, stderr=log) as process:
            try:
                while not _is_listening(port):
                    if process.poll() is not None:
                        raise SystemExit(f"{words[0]} did not start:\n{Path(log.name).read_text()}")
                    time.sleep(0.05)
                yield Server(port, process.pid)
            finally:
                process.terminate()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _ending(path: str, tokens: int) -> bytes:
    """The events that bill a call and end its stream."""
    usage = {"input_tokens": tokens, "output_tokens": 1}
    events = {
        PATHS["anthropic"]: [{"type": "message_delta", "usage": usage}, {"type": "message_stop"}],
        PATHS["openai"]: [{"choices": [], "usage": {"prompt_tokens": tokens}}],
        PATHS["openai-responses"]: [{"type": "response.completed", "response": {"usage": usage}}],
        PATHS["gemini"]: [{"usageMetadata": {"promptTokenCount": tokens}}],
    }[path]
    lines = [*map(json.dumps, events), *["[DONE]"] * (path == PATHS["openai"])]
    return "".join(f"data: {line}\n\n" for line in lines).encode()


def _serve(events: int, seconds: float, port: int) -> None:
    """Answer each request with a stream, without parsing it, so as to take little of the machine."""

    async def answer(request: web.Request) -> web.StreamResponse:
        size = len(await request.read())
        response = web.StreamResponse(headers={"content-type": "text/event-stream", "x-received": str(size)})
        await response.prepare(request)
        for number in range(events):
            await response.write(b'data: {"type": "delta", "text": "word %d"}\n\n' % number)
            await asyncio.sleep(seconds / events)
        await response.write_eof(_ending(request.path, size // BYTES_PER_TOKEN))
        return response

    app = web.Application(client_max_size=2**26)
    app.add_routes([web.post(path, answer) for path in PATHS.values()])
    web.run_app(app, host="127.0.0.1", port=port, backlog=1_024, access_log=None)


if __name__ == "__main__":
    _serve(int(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3]))
