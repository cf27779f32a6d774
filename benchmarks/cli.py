"""Time the commands as whole processes, beside importing `langchain.agents`."""

import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import rows, table

THREADVIEW = [sys.executable, "-m", "threadview"]
LENGTHS = (2_500, 5_000, 10_000)


def seconds(command, repeats):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def joined(conversations, length):
    """One long thread from many, with a single system message, ending where a call is due."""
    system = [message for message in conversations[0]["messages"][:1] if message["role"] == "system"]
    turns = (message for each in conversations for message in each["messages"] if message["role"] != "system")
    messages = [*system, *itertools.islice(itertools.cycle(turns), length - len(system))]
    return {"messages": messages, "tools": conversations[0].get("tools")}


def first_calls(session, calls):
    replies = [at for at, message in enumerate(session["messages"]) if message["role"] == "assistant"]
    return session | {"messages": session["messages"][: replies[calls - 1] + 1]}


def real_sessions(data):
    """`replay` as a newcomer runs it, on recorded coding sessions."""
    sessions = rows(data, "coding-sessions")
    longest = max(sessions, key=lambda session: len(session["messages"]))
    budgets = [part for budget in (16_000, 32_000, 64_000, 128_000) for part in ("--budget", budget)]
    with tempfile.TemporaryDirectory() as folder:
        file, many = Path(folder, "session.json"), Path(folder, "sessions")
        file.write_text(json.dumps(first_calls(longest, 300)))
        many.mkdir()
        copies = list(itertools.islice(itertools.cycle(sessions), 50))
        for number, session in enumerate(copies):
            Path(many, f"{number}.json").write_text(json.dumps(session))
        calls = sum(message["role"] == "assistant" for each in copies for message in each["messages"])
        times = {
            "One session of 300 calls": seconds([*THREADVIEW, "replay", file, *budgets], 3),
            f"A folder of 50, with {calls:,} calls": seconds([*THREADVIEW, "replay", many, *budgets], 1),
        }
    header = ["`threadview replay` at four budgets", "Time"]
    return table(header, [[label, f"{each:.1f} s"] for label, each in times.items()])


def run(data: Path) -> dict[str, str]:
    kinds = {"chat": rows(data, "locomo"), "agent": rows(data, "tau-airline")}
    with tempfile.TemporaryDirectory() as folder:

        def command(name, kind, length, *options):
            path = Path(folder, f"{kind}-{length}.json")
            path.write_text(json.dumps(joined(kinds[kind], length)))
            return [*THREADVIEW, name, path, "--budget", 8_000, "--model", "openai:gpt-4o", *options]

        starts = {
            "`python -c pass`": [sys.executable, "-c", "pass"],
            '`python -c "import langchain.agents"`': [sys.executable, "-c", "import langchain.agents"],
            "`threadview --help`": [*THREADVIEW, "--help"],
            **{f"`threadview fit`, 200 {kind} messages": command("fit", kind, 200) for kind in kinds},
        }
        started = [[label, f"{seconds(each, 5):.2f} s"] for label, each in starts.items()]
        chat = [f"{seconds(command('replay', 'chat', length), 1):.1f} s" for length in LENGTHS]
        page, sizes = Path(folder, "replay.html"), []
        for length in LENGTHS:
            elapsed = seconds(command("replay", "agent", length, "--html", page), 1)
            sizes.append(f"{elapsed:.1f} s, {page.stat().st_size / 1e6:.1f} MB")
    lengths = [f"{length:,} messages" for length in LENGTHS]
    return {
        "cli-start": table(["Process", "Time"], started),
        "cli-sessions": real_sessions(data),
        "cli-replay": table(
            ["`threadview replay`", *lengths], [["chat", *chat], ["agent, with `--html`", *sizes]]
        ),
    }
