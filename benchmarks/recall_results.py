"""Whether a line of an old tool result comes back when the user asks for it by some of its words."""

import itertools
import random
import re
from pathlib import Path
from statistics import mean

from benchmarks.common import rows, table
from tests.support.judge import text_of
from threadview import Memory

CASES = (("coding-sessions", 16_000), ("solo-runs", 16_000), ("mcp-runs", 6_000))
WORDINGS = {
    "A question": "What did the output say about {}?",
    "An indirect question": "My colleague wants to know where {} showed up.",
    "An instruction": "Add the {} details from before to the summary.",
}
MOST_MESSAGES, LINES_A_RUN = 160, 10
RARE = 8
"""The most occurrences in a run of a word that singles out a line."""
LINE_END = re.compile(r"\n|\\+n|\. ")


def finished(run):
    """The run's opening, closed by a reply. Without times, no pause compacts it."""
    messages = [
        {key: value for key, value in message.items() if key not in ("usage", "timestamp")}
        for message in run["messages"][:MOST_MESSAGES]
    ]
    last_result = max(at for at, message in enumerate(messages) if message["role"] == "tool")
    return [*messages[: last_result + 1], {"role": "assistant", "content": "That is done."}]


def text_in(messages):
    return "\n".join(map(text_of, messages))


def lookups(messages, shown):
    """The end of each line that is not in `shown`, and three of its words, in a random order."""
    chance, everything = random.Random(1), text_in(messages).lower()
    results = text_in(message for message in messages if message["role"] == "tool")
    lines = sorted({line for line in map(str.strip, LINE_END.split(results)) if 40 < len(line) < 160})
    for line in chance.sample(lines, len(lines)):
        words = list(dict.fromkeys(re.findall(r"\b[A-Za-z]{5,}\b", line)))
        if len(words) > 3 and line[-35:] not in shown:
            chosen = sorted(chance.sample(words, 3), key=line.index)
            if min(everything.count(word.lower()) for word in chosen) <= RARE:
                yield line[-35:], " ".join(chosen)


def answers(run, budget):
    """For each line and wording: the wording, whether the line was sent, and the tokens recalled."""
    memory, messages, tools = Memory(budget=budget, model="openai:gpt-4o"), finished(run), run.get("tools")
    view = None
    for at, message in enumerate(messages):
        if at and message["role"] == "assistant":
            view = memory.view(messages[:at], view and view.state, tools=tools)
    for line, words in itertools.islice(lookups(messages, text_in(view.messages)), LINES_A_RUN):
        for label, wording in WORDINGS.items():
            question = {"role": "user", "content": wording.format(words)}
            asked = memory.view([*messages, question], view.state, tools=tools)
            yield label, line in text_in(asked.messages), asked.report.parts.get("recall", 0)


def cell(found, wording):
    sent, tokens = zip(*(answer[1:] for answer in found if answer[0] == wording), strict=True)
    return f"{mean(sent):.0%}; {mean(tokens):,.0f}"


def run(data: Path) -> dict[str, str]:
    body = []
    for name, budget in CASES:
        found = [answer for each in rows(data, name) for answer in answers(each, budget)]
        cells = [cell(found, wording) for wording in WORDINGS]
        body.append([f"{name} at {budget:,}", f"{len(found) // len(WORDINGS)}", *cells])
    return {"recall-results": table(["", "Lines", *WORDINGS], body)}
