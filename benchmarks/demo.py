"""`threadview demo` as a user runs it, on the embedded 1.7B model. It reads no data set."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import table
from threadview.agents.local.weights import CHECKPOINTS, prepared


def run(data: Path) -> dict[str, str]:
    prepared(CHECKPOINTS["1.7b"])
    command = [
        Path(sys.executable).with_name("threadview"),
        "demo",
        "--model",
        "local:1.7b",
        "--record",
        "demo.json",
    ]
    with tempfile.TemporaryDirectory() as folder:
        started, before = time.monotonic(), os.times().children_user
        subprocess.run(command, cwd=folder, check=True)
        seconds, processor = time.monotonic() - started, os.times().children_user - before
        threads = json.loads(Path(folder, "demo.json").read_text())["threads"]
    body = [
        [
            thread["name"],
            max(call["report"]["billed"] for call in thread["calls"]),
            " ".join(thread["calls"][-1]["reply"].split()),
        ]
        for thread in threads
    ]
    return {
        "demo": table(["Thread", "Highest bill", "Last answer"], body)
        + f"\n\nThe run took {seconds:.0f} s ({processor:.0f} s of processor time) on {os.cpu_count()} cores."
    }
