"""200 streams at once through one proxy: errors and memory.

For another duration: `python -m benchmarks.proxy_soak --data DIR --seconds 30`.
"""

import argparse
import asyncio
import itertools
import time
from collections import Counter
from pathlib import Path

import aiohttp
import orjson

from benchmarks import proxy_servers as servers
from benchmarks.common import table
from tests.support.native import body_of

STREAMS = 200
BUDGET = 8_000
CALLS_PER_THREAD = 25
EVENTS, STREAM_SECONDS = 40, 2.0
READINGS = 10


async def _user(number: int, url: str, sessions: list, until: float, tally: Counter) -> None:
    """Plays one new thread after another, under a key of its own, and checks that each stream is whole."""
    format = list(servers.PATHS)[number % len(servers.PATHS)]
    await asyncio.sleep(number / STREAMS * STREAM_SECONDS)
    async with aiohttp.ClientSession(headers={"authorization": f"Bearer made-up-{number}"}) as http:
        for thread in itertools.count():
            opening, *rest = sessions[(number + thread) % len(sessions)]
            messages = [{"role": "user", "content": f"Thread {number}.{thread}. {opening['content']}"}, *rest]
            # The first threads differ in length, so that they do not all end together.
            for point in servers.call_points(messages)[: CALLS_PER_THREAD if thread else number % 25 + 1]:
                if time.monotonic() > until:
                    return
                body = orjson.dumps(body_of(format, messages[:point]) | {"stream": True})
                is_whole = await _stream(http, url + servers.PATHS[format], body, tally)
                tally.update(calls=1, errors=not is_whole)


async def _stream(http: aiohttp.ClientSession, url: str, body: bytes, tally: Counter) -> bool:
    tally["open"] += 1
    tally["most open"] = max(tally["most open"], tally["open"])
    try:
        async with http.post(url, data=body) as response:
            text = await response.read()
            had_view = response.headers.get("x-threadview", "").startswith("view")
            return had_view and text.count(b'"word ') == EVENTS and b"usage" in text
    except (aiohttp.ClientError, TimeoutError):
        await asyncio.sleep(STREAM_SECONDS)
        return False
    finally:
        tally["open"] -= 1


async def _soak(proxy: servers.Server, sessions: list, seconds: float) -> tuple[Counter, list[float]]:
    tally, until, readings = Counter(), time.monotonic() + seconds, []
    async with asyncio.TaskGroup() as users:
        for number in range(STREAMS):
            users.create_task(_user(number, proxy.url, sessions, until, tally))
        for _ in range(READINGS):
            await asyncio.sleep(seconds / READINGS)
            readings.append(proxy.megabytes())
    return tally, readings


def run(data: Path, seconds: float = 300) -> dict[str, str]:
    with servers.provider(EVENTS, STREAM_SECONDS) as upstream, servers.threadview(upstream, BUDGET) as proxy:
        tally, readings = asyncio.run(_soak(proxy, servers.sessions(data), seconds))
    header = ["Seconds", "Streams at once", "Calls", "Errors", "Memory after each tenth, MB"]
    memory = " ".join(f"{reading:.0f}" for reading in readings)
    row = [f"{seconds:g}", tally["most open"], f"{tally['calls']:,}", tally["errors"], memory]
    return {"proxy-soak": table(header, [row])}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seconds", type=float, default=300)
    options = parser.parse_args()
    print(run(options.data, options.seconds)["proxy-soak"])
