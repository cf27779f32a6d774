"""The README's view before and after. It needs no data set."""

import json
import textwrap
from pathlib import Path

from threadview import Memory, count_tokens

SESSION = Path(__file__).parent.parent / "examples" / "on-call.json"
BUDGET = 600
WIDTH = 104
SHOWN_BEFORE = 3


def printed(message):
    """The message's text, wrapped, with its role in the margin."""
    lines = [part for line in message["content"].splitlines() for part in textwrap.wrap(line, WIDTH)]
    margins = [message["role"], *[""] * (len(lines) - 1)]
    return "\n".join(f"{margin:<10}{line}" for margin, line in zip(margins, lines, strict=True))


def run(data: Path) -> dict[str, str]:
    session = json.loads(SESSION.read_text(encoding="utf-8"))
    thread, model, tools = session["messages"], session["model"], session["tools"]
    whole = count_tokens(thread, model=model, tools=tools).estimate
    view = Memory(budget=BUDGET, model=model).view(thread, tools=tools)
    between = f"{'':<10}... {len(thread) - SHOWN_BEFORE - 1} more messages, with the calls and their logs ..."
    lines = [
        f"**Before:** the stored thread, {len(thread)} messages and {whole:,} tokens.\n",
        "```text",
        *map(printed, thread[:SHOWN_BEFORE]),
        between,
        printed(thread[-1]),
        "```\n",
        f"**After:** its whole view at `budget={BUDGET}`, {view.report.estimate:,} tokens.\n",
        "```text",
        *map(printed, view.messages),
        "```",
    ]
    return {"example": "\n".join(lines)}
