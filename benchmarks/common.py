"""Loading data sets, timing, and Markdown tables."""

import json
import statistics
import time
from pathlib import Path


def rows(data: Path, name: str) -> list[dict]:
    """Every row of a data set, from `NAME.jsonl` or any `NAME-*.jsonl`."""
    paths = sorted([*data.glob(f"{name}.jsonl"), *data.glob(f"{name}-*.jsonl")])
    if not paths:
        raise SystemExit(f"{data} has no {name}*.jsonl. docs/benchmarks.md lists the data sets.")
    return [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]


def median_ms(action, repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


def table(header: list[str], body: list[list]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *body]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
