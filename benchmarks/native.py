"""Providers' own request bodies: whether they survive a view, whether long ones stay valid, and the time."""

import json
import logging
import statistics
import time
from collections import Counter
from pathlib import Path

from benchmarks.common import rows, table
from tests.support.native import LIST_FIELDS, body_of
from tests.support.provider_server import ProviderServer, sdks
from threadview import Memory, ThreadviewError, count_tokens
from threadview.formats import FORMATS, Decoder

ROOM_FOR_ANY = 900_000
BUDGET = 16_000
TIMED_TOKENS = 100_000
TIMED_CALLS = 30


def run(data: Path) -> dict[str, str]:
    logging.getLogger("threadview").setLevel(logging.ERROR)
    sessions = [row["messages"] for row in rows(data, "coding-sessions")]
    return {
        "native-equal": unchanged(rows(data, "requests")),
        "native-sessions": replayed(sessions),
        "native-speed": timed(max(sessions, key=len)),
    }


def unchanged(recorded: list[dict]) -> str:
    memory, totals, changed = Memory(budget=ROOM_FOR_ANY), Counter(), Counter()
    for row in recorded:
        totals[row["format"]] += 1
        if reason := why_changed(memory, row):
            changed[row["format"], reason] += 1
    lines = []
    for format, total in [*sorted(totals.items()), ("all", totals.total())]:
        equal = total - sum(count for (name, _), count in changed.items() if format in (name, "all"))
        lines.append([format, f"{total:,}", f"{equal:,}", f"{equal / total:.1%}"])
    reasons = [f"- {count} {format}: {reason}." for (format, reason), count in changed.most_common()]
    return "\n".join([table(["Format", "Bodies", "Equal", "Share"], lines), "", *reasons])


def why_changed(memory: Memory, row: dict) -> str | None:
    try:
        view = memory.view_request(
            json.loads(json.dumps(row["request"])), model=row["model"], format=row["format"]
        )
    except ThreadviewError as error:
        return f"refused with `{type(error).__name__}`"
    if view.request == row["request"]:
        return None
    reasons = [span.reason for span in view.report.fates if span.fate != "sent"]
    reasons += [f'"{text}" was added' for piece in view.pieces for _, text in piece.notes]
    return "; ".join(dict.fromkeys(reasons)) or "its messages were moved or joined"


def calls_in(messages: list[dict]) -> list[int]:
    """How many messages each model call saw."""
    return [at for at, message in enumerate(messages) if at and message["role"] == "assistant"]


def replayed(sessions: list[list[dict]]) -> str:
    lines = []
    for format in FORMATS:
        views, bills, refused = 0, [], 0
        with ProviderServer() as server:
            for messages in sessions:
                memory, state = Memory(budget=BUDGET), None
                for seen in calls_in(messages):
                    view = memory.view_request(body_of(format, messages[:seen]), state, format=format)
                    state, views = view.state, views + 1
                    try:
                        state = view.record(sdks.send(server, format, view.request))
                        bills.append(view.report.billed)
                    except Exception:
                        if not server.refusals:
                            raise
                        refused += 1
                    server.reset()
        over = sum(bill > BUDGET for bill in bills)
        lines.append([format, f"{views:,}", refused, over, f"{max(bills):,}"])
    return table(["Format", "Views", "Refused", "Over budget", "Largest bill"], lines)


def timed(messages: list[dict]) -> str:
    """CPU time for each of the last calls of a thread, when the body is freshly parsed JSON each time."""
    stops = calls_in(messages)
    enough = next(
        (at for at, stop in enumerate(stops) if at % 10 == 0 and _tokens(messages[:stop]) >= TIMED_TOKENS),
        len(stops),
    )
    lines = []
    for name, format in FORMATS.items():
        memory, state, decoder, times = Memory(budget=32_000), None, Decoder(format), []
        for stop in stops[max(enough - TIMED_CALLS, 0) : enough]:
            text = json.dumps(body_of(name, messages[:stop]))
            body, parsing = _cpu_ms(json.loads, text)
            _, decoding = _cpu_ms(decoder.update, json.loads(text)[LIST_FIELDS[name]])
            view, viewing = _cpu_ms(memory.view_request, body, state, format=name)
            state = view.state
            times.append((parsing, decoding, viewing))
        medians = [f"{statistics.median(column):.2f}" for column in zip(*times, strict=True)]
        lines.append([name, *medians, f"{times[0][2]:.0f}"])
    header = ["Format", "`json.loads`, ms", "Decoding, ms", "Whole view, ms", "First view, ms"]
    return table(header, lines)


def _tokens(messages: list[dict]) -> int:
    return count_tokens(messages, model="gpt-4.1").estimate


def _cpu_ms(function, *args, **kwargs) -> tuple[object, float]:
    started = time.process_time()
    result = function(*args, **kwargs)
    return result, (time.process_time() - started) * 1000
