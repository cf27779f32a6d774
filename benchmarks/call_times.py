"""The time of one agent's call by each way in, at budgets up to a million tokens."""

import gc
import http.client
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import openai
import orjson

from benchmarks import proxy_servers as servers
from benchmarks.common import table
from benchmarks.proxy import timed
from tests.support.native import body_of
from threadview import Memory, count_tokens
from threadview.tokens import meter

BUDGETS = (32_000, 200_000, 1_000_000)
CALLS = 12
FIRST_THREAD, SECOND_THREAD = 0.6, 1.5
"""Their lengths, as shares of the budget. The second goes on from the first, and has to be compacted."""
MODEL = "openai:gpt-4.1"
COUNTED_FOR = "openai:gpt-4o"
"""It counts alike, with a meter of its own."""

Send = Callable[[list[dict]], float]
"""Makes one call with a whole thread, and returns its milliseconds."""


def calls_from(session: list[dict], tokens: float) -> list[list[dict]]:
    """The threads of consecutive calls, from where `session` has about `tokens`."""
    start = 0
    while tokens > 0:
        tokens, start = tokens - count_tokens([session[start]], model=COUNTED_FOR).estimate, start + 1
    return [session[:point] for point in servers.call_points(session) if point >= start][:CALLS]


def cpu_ms(action: Callable[[], object]) -> float:
    started = time.process_time()
    action()
    return (time.process_time() - started) * 1e3


@contextmanager
def view_request(budget: int, format: str, *, keeps_state: bool = True, **options) -> Iterator[Send]:
    memory, views = Memory(budget=budget, model=MODEL, **options), []

    def send(messages: list[dict]) -> float:
        body, state = body_of(format, messages), views.pop().state if views and keeps_state else None
        return cpu_ms(lambda: views.append(memory.view_request(body, state, format=format)))

    yield send


@contextmanager
def wrap(budget: int) -> Iterator[Send]:
    """Through the client's `post`, since `create` alone takes far longer to check its arguments."""
    with (
        servers.provider() as provider,
        openai.OpenAI(api_key="made-up", base_url=f"{provider.url}/v1") as own,
    ):
        client = Memory(budget=budget).wrap(own)

        def post(body: dict) -> None:
            chunks = openai.Stream[openai.types.chat.ChatCompletionChunk]
            list(client.post("/chat/completions", body=body, cast_to=object, stream=True, stream_cls=chunks))

        def send(messages: list[dict]) -> float:
            body = body_of("openai", messages) | {"stream": True}
            return cpu_ms(lambda: post(body))

        yield send


@contextmanager
def proxy(budget: int) -> Iterator[Send]:
    with (
        servers.provider() as provider,
        servers.threadview(provider, budget) as server,
        closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection,
    ):

        def send(messages: list[dict]) -> float:
            body = orjson.dumps(body_of("openai", messages) | {"stream": True})
            return timed(connection, server, servers.PATHS["openai"], body)[1]

        send([{"role": "user", "content": "Load the tables."}])
        yield send


WAYS = {
    "`view_request`, OpenAI Chat": lambda budget: view_request(budget, "openai"),
    "`view_request`, Anthropic": lambda budget: view_request(budget, "anthropic"),
    "The first, with no record": lambda budget: view_request(budget, "openai", working_memory=False),
    "The first, with no state": lambda budget: view_request(budget, "openai", keeps_state=False),
    "`wrap`, with the SDK's HTTP": wrap,
    "The proxy": proxy,
}


def _cell(way: Callable, budget: int, threads: list[list[list[dict]]]) -> str:
    times = []
    meter._meter.cache_clear()  # Or the first way would count the texts for all.
    with way(budget) as send:
        for calls in threads:
            gc.collect()
            first, *later = map(send, calls)
            times += first, statistics.median(later)
    cold, whole, compaction, compacted = times
    return f"{cold:,.0f} / {whole:.1f} / {compaction:,.0f} / {compacted:.1f}"


def _longest_wait(session: list[dict], budget: int) -> list:
    """How long another caller waits for the proxy's health check, while it compacts a known thread."""
    with servers.provider() as provider, servers.threadview(provider, budget) as server:
        caller, other = (http.client.HTTPConnection("127.0.0.1", server.port) for _ in range(2))
        calls, waits = [], []

        def play() -> None:
            for point in servers.call_points(session)[:80]:
                body = orjson.dumps(body_of("openai", session[:point]) | {"stream": True})
                calls.append(timed(caller, server, servers.PATHS["openai"], body)[0])

        (player := threading.Thread(target=play)).start()
        while player.is_alive():
            is_known, started = bool(calls), time.perf_counter()
            other.request("GET", "/threadview/health")
            other.getresponse().read()
            waits += [(time.perf_counter() - started) * 1e3] * is_known
            time.sleep(0.002)
        caller.close()
        other.close()
    return [f"{budget:,}", f"{max(calls[1:]):.0f}", f"{max(waits):.0f}"]


def run(data: Path) -> dict[str, str]:
    messages = (message for session in servers.sessions(data) for message in session)
    session = body_of("openai", [message for message in messages if message["role"] != "system"])["messages"]
    Memory(budget=4_000, model=MODEL).view(session[:200])  # Loads the tables.
    header = ["Cold / warm / compaction / warm, ms", *(f"{budget:,}" for budget in BUDGETS)]
    shares = FIRST_THREAD, SECOND_THREAD
    threads = {budget: [calls_from(session, budget * share) for share in shares] for budget in BUDGETS}
    rows = [
        [name, *(_cell(way, budget, threads[budget]) for budget in BUDGETS)] for name, way in WAYS.items()
    ]
    waits = table(
        ["Budget", "Slowest call, ms", "Another caller's longest wait, ms"], [_longest_wait(session, 32_000)]
    )
    return {"call-times": table(header, rows), "proxy-waits": waits}
