"""The time that the proxy adds to requests of 100,000 tokens, beside CliffCompaction's."""

import http.client
import statistics
import time
from pathlib import Path

import orjson

from benchmarks import proxy_servers as servers
from benchmarks.common import table
from tests.support.native import body_of
from threadview import count_tokens

SESSIONS = 4
WARM_FROM, TIMED_FROM, TIMED_TO = 80_000, 90_000, 110_000
BUDGETS = (32_000, 160_000)
"""Under the second, every request fits."""
HEADERS = {"content-type": "application/json", "authorization": "Bearer made-up"}


def calls(data: Path) -> list[tuple[list[dict], bool]]:
    """The messages of each call of the first sessions that are long enough, and whether it is timed."""
    found: list[list[tuple[list[dict], bool]]] = []
    for messages in servers.sessions(data):
        tokens, counted, own = 0, 0, []
        for point in servers.call_points(messages):
            tokens += count_tokens(messages[counted:point], model="openai:gpt-4.1").estimate
            counted = point
            if WARM_FROM <= tokens <= TIMED_TO:
                own.append((messages[:point], tokens >= TIMED_FROM and bool(own)))
        if tokens > TIMED_TO:
            found.append(own)
    return [call for own in found[:SESSIONS] for call in own]


def timed(connection: http.client.HTTPConnection, server: servers.Server, path: str, body: bytes):
    """The milliseconds until the last byte, those of the server's CPU, and the bytes sent upstream."""
    cpu, started = server.cpu_seconds(), time.perf_counter()
    connection.request("POST", path, body, HEADERS)
    response = connection.getresponse()
    text = response.read()
    waited = time.perf_counter() - started
    assert response.status == 200, text
    assert not response.getheader("x-threadview", "").startswith("passed")
    time.sleep(0.01)  # So that what is done after the reply is charged to it, and delays no other.
    return waited * 1e3, (server.cpu_seconds() - cpu) * 1e3, int(response.getheader("x-received"))


def _request(format: str, messages: list[dict]) -> tuple[str, bytes]:
    streamed = {} if format == "gemini" else {"stream": True}
    return servers.PATHS[format], orjson.dumps(body_of(format, messages) | streamed)


def _row(format: str, budget: int, chosen: list[tuple[list[dict], bool]]) -> list:
    """CliffCompaction does not speak Gemini, so in that row it is sent the same threads as OpenAI chat."""
    with (
        servers.provider() as direct,
        servers.threadview(direct, budget) as ours,
        servers.cliff(direct, budget) as theirs,
    ):
        samples = {direct: [], ours: [], theirs: []}
        connections = {server: http.client.HTTPConnection("127.0.0.1", server.port) for server in samples}
        for number, (messages, is_timed) in enumerate(chosen):
            own = _request(format, messages)
            other = _request("openai", messages) if format == "gemini" else own
            for server in (direct, ours, theirs) if number % 2 else (direct, theirs, ours):
                sample = timed(connections[server], server, *(other if server is theirs else own))
                samples[server] += [sample] * is_timed
        for connection in connections.values():
            connection.close()
    floor = statistics.median(waited for waited, _, _ in samples[direct])
    added, slowest, cpu = [], [], []
    for server in (ours, theirs):
        waits, cpus, _ = zip(*samples[server], strict=True)
        added.append(statistics.median(waits) - floor)
        slowest.append(statistics.quantiles(waits, n=20)[-1] - floor)
        cpu.append(statistics.median(cpus))
    pairs = [f"{own:.1f} / {other:.1f}" for own, other in (added, slowest, cpu)]
    return [format, f"{budget:,}", len(samples[ours]), pairs[0], f"{added[0] / added[1]:.2f}", *pairs[1:]]


def run(data: Path) -> dict[str, str]:
    chosen = calls(data)
    body = [_row(format, budget, chosen) for format in servers.PATHS for budget in BUDGETS]
    header = ["Format", "Budget", "Calls", "Added, ms", "Ratio", "95th percentile, ms", "CPU, ms"]
    return {"proxy": table(header, body)}
