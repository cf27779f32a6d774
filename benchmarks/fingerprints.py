"""Print a fingerprint of the views of the replay data, to show that a refactoring changes none of them.

Run `python -m benchmarks.fingerprints DIR` before and after, and compare the outputs.
"""

import hashlib
import json
import sys
from concurrent.futures import Future
from pathlib import Path
from unittest import mock

from benchmarks.common import rows
from threadview import Memory

GPT, CLAUDE, GEMINI = "openai:gpt-4o", "anthropic:claude-sonnet-4-5", "google_genai:gemini-3-flash-preview"
MOST_MESSAGES = 240


def summarise(prompt):
    return f"The work went on, in step {len(prompt)}. " * 4


# The data set, how many of its conversations, and the options.
RUNS = (
    ("tau-airline", 50, {"budget": 4_500, "model": GPT}),
    ("tau-airline", 15, {"budget": 6_500, "model": CLAUDE, "summarizer": summarise}),
    ("swe-agents", 8, {"budget": 8_000, "model": GPT}),
    ("swe-agents", 4, {"budget": 8_000, "model": GPT, "summarizer": summarise}),
    ("swe-agents", 4, {"budget": 6_000, "model": GEMINI, "max_messages": 12}),
    ("coding-sessions", 5, {"budget": 16_000, "model": CLAUDE}),
    ("mcp-runs", 9, {"budget": 3_000, "keep": 1.0}),
    ("realtalk", 2, {"budget": 1_000, "model": GPT}),
    ("realtalk", 2, {"budget": 1_500, "model": GPT, "summarizer": summarise}),
)


def at_once(job, *args, **kwargs):
    """Run a background job before going on, so that no view depends on timing."""
    future = Future()
    future.set_result(job())
    return future


def fingerprint(conversation, options):
    memory, state, digest = Memory(**options), None, hashlib.sha256()
    messages = conversation["messages"][:MOST_MESSAGES]
    for at, message in enumerate(messages):
        if at and message["role"] == "assistant":
            view = memory.view(messages[:at], state, tools=conversation.get("tools"))
            state = view.record({"prompt_tokens": view.report.estimate})
            report = view.report
            fates = [report.fate(position).fate for position in range(at)]
            digest.update(json.dumps([view.messages, str(report), report.reused, fates]).encode())
    return digest.hexdigest()[:16]


if __name__ == "__main__":
    with mock.patch("threadview.background.start", at_once):
        for number, (name, count, options) in enumerate(RUNS):
            for row, conversation in enumerate(rows(Path(sys.argv[1]), name)[:count]):
                print(number, name, row, fingerprint(conversation, options))
