"""Replay recorded agent runs, and judge whether each view holds what the next recorded step used.

To work on one case: `python -m benchmarks.working_memory --data DIR --set tau-airline --alone --misses`.
"""

import argparse
import itertools
import json
import statistics
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import working_memory_methods as methods
from benchmarks.common import rows, table
from tests.support import judge
from threadview.insight.conversation import Conversation
from threadview.insight.scoring import cache
from threadview.insight.scoring.grounding import Coverage, Grounding

CASES = (
    ("coding-sessions", 32_000),
    ("coding-sessions", 16_000),
    ("solo-runs", 16_000),
    ("mcp-runs", 6_000),
    ("tau-airline", 4_500),
)
JOINED = "tau-airline joined"
"""One thread of many requests in turn, as an assistant that is never restarted has."""
TABULATED = (*CASES, (JOINED, 8_000))
DESCRIPTIONS = {
    "coding-sessions": "People with coding agents",
    "solo-runs": "Unattended coding",
    "mcp-runs": "MCP tools",
    "tau-airline": "Airline support",
}
PLOTTED = {"coding-sessions": (8_000, 16_000, 32_000, 64_000), "solo-runs": (8_000, 16_000, 32_000)}
PLOT = Path(__file__).parent.parent / "docs" / "images" / "working-memory.svg"
METHODS = {
    "threadview": methods.threadview,
    "CliffCompaction": methods.cliff,
    "Window": methods.window,
    "Masking": methods.masking,
}


class Recording:
    """One recorded run, with all that can be worked out before a budget is known."""

    def __init__(self, row):
        self.name, self.tools = row["id"], row.get("tools")
        self.messages = _one_system([methods.without(message, "usage") for message in row["messages"]])
        entries = Conversation(self.messages).entries
        self.points = [at for at, entry in enumerate(entries) if entry.role == "assistant"]
        self.warm = [pause <= cache.LIFETIME for pause in cache.pauses(entries, self.points)]
        self.grounding = Grounding(entries, json.dumps(self.tools or ""))
        self._entries = dict(zip(map(id, self.messages), entries, strict=True))
        sizes = map(judge.message_tokens, self.messages)
        self.sizes = list(itertools.accumulate(sizes, initial=judge.request_tokens([], self.tools)))
        self.whole_cost = sum(
            cache.relative_cost(self.sizes[at], self.sizes[before] if warm and before else 0)
            for at, before, warm in zip(self.points, [0, *self.points], self.warm, strict=False)
        )

    def entries(self, request):
        return [self._entries.get(id(message)) or Conversation([message]).entries[0] for message in request]


def _one_system(messages):
    """Some runs open with two system messages, which the judge would count against every peer."""
    opening = list(itertools.takewhile(lambda message: message["role"] == "system", messages))
    if len(opening) < 2:
        return messages
    return [opening[0] | {"content": "\n\n".join(map(judge.text_of, opening))}, *messages[len(opening) :]]


@dataclass
class Result:
    held: dict[str, Coverage] = field(default_factory=dict)
    """For each run."""
    totals: Counter = field(default_factory=Counter)
    times: list[float] = field(default_factory=list)

    @property
    def pooled(self):
        return sum(self.held.values(), Coverage())

    @property
    def cost(self):
        return self.totals["cost"] / self.totals["whole_cost"]


def score(method, recordings, budget):
    result = Result()
    for recording in recordings:
        tools, held = recording.tools, result.held.setdefault(recording.name, Coverage())
        send, previous = method(budget, tools, result.times), None
        for call, (at, warm) in enumerate(zip(recording.points, recording.warm, strict=True), 1):
            request = send(recording.messages[:at])
            size = judge.request_tokens(request, tools)
            result.totals.update(
                calls=1,
                over=size > budget,
                invalid=bool(judge.problems(request)),
                cost=judge.cost(request, previous if warm else None, tools),
            )
            if recording.sizes[at] > budget:
                recording.grounding.score(held, call, at, recording.entries(request))
                result.totals.update(scored=1, fill=size / budget)
            previous = request
        result.totals.update(whole_cost=recording.whole_cost)
    return result


def figures(results):
    """A table of `results`, which are keyed by set, budget and method."""
    header = ["Grounded", "User's words", "Cost", "Over budget", "Invalid", "Budget filled", "Median view"]
    body = [
        [
            f"{name} at {budget:,}: {label}",
            _share(result.pooled.grounded),
            _share(result.pooled.users_words),
            f"{result.cost:.3f}",
            f"{result.totals['over']:,}",
            f"{result.totals['invalid']:,}",
            f"{result.totals['fill'] / (result.totals['scored'] or 1):.0%}",
            f"{statistics.median(result.times) * 1000:.2f} ms" if result.times else "",
        ]
        for (name, budget, label), result in results.items()
    ]
    return table(["", *header], body)


def headline(results):
    """The README's table: threadview beside its strongest peer, one row for each case."""
    body = []
    for name, budget in CASES:
        pair = results[name, budget, "threadview"], results[name, budget, "CliffCompaction"]
        columns = zip(*map(_headline_cells, pair), strict=True)
        body.append([f"{DESCRIPTIONS[name]}, budget {budget:,}", *map(" / ".join, columns)])
    return table(["In-sample", "Grounded", "User's words", "Cost", "Calls over budget"], body)


def _headline_cells(result):
    held = result.pooled
    return _share(held.grounded), _share(held.users_words), f"{result.cost:.3f}", f"{result.totals['over']:,}"


def _share(share):
    return "" if share is None else f"{share:.1%}"


def plot(results):
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.8), layout="constrained")
    panels = figure.subplots(1, len(PLOTTED), sharey=True)
    for panel, (name, budgets) in zip(panels, PLOTTED.items(), strict=True):
        for label, style in zip(METHODS, ("C0o-", "C1s--", "C7x:", "C2^:"), strict=True):
            line = [results[name, budget, label] for budget in budgets]
            points = [(each.cost, 100 * each.pooled.grounded) for each in line]
            panel.plot(*zip(*points, strict=True), style, label=label)
            for budget, point in zip(budgets, points, strict=True):
                panel.annotate(f"{budget // 1000}k", point, (4, -9), textcoords="offset points", fontsize=7)
        panel.set(title=name, xlabel="Cost, where sending everything is 1", xscale="log")
        panel.set_xticks([0.1, 0.2, 0.5, 1, 2], ["0.1", "0.2", "0.5", "1", "2"])
        panel.minorticks_off()
        panel.grid(alpha=0.25)
    panels[0].set_ylabel("Grounded steps, %")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    with matplotlib.rc_context({"svg.hashsalt": "threadview", "svg.fonttype": "none"}):
        figure.savefig(PLOT, metadata={"Date": None})


def runs_of(data, name):
    if name != JOINED:
        return rows(data, name)
    one_of_each_task = {run["id"].rpartition("-")[0]: run for run in rows(data, "tau-airline")}
    first, *others = one_of_each_task.values()
    later = [message for run in others for message in run["messages"] if message["role"] != "system"]
    return [first | {"id": JOINED, "messages": [*first["messages"], *later]}]


def measure(data, cases, labels, runs=None):
    names = dict.fromkeys(name for name, _ in cases)
    recordings = {name: list(map(Recording, runs_of(data, name)[:runs])) for name in names}
    return {
        (name, budget, label): score(METHODS[label], recordings[name], budget)
        for name, budget in cases
        for label in labels
    }


def run(data: Path) -> dict[str, str]:
    plotted = [(name, budget) for name, budgets in PLOTTED.items() for budget in budgets]
    results = measure(data, list(dict.fromkeys([*TABULATED, *plotted])), METHODS)
    plot(results)
    return {
        "working-memory": figures({key: each for key, each in results.items() if key[:2] in TABULATED}),
        "working-memory-headline": headline(results),
    }


def misses(result):
    """A line for each thing that a step lacked, with how many messages back it last stood."""
    for name, held in result.held.items():
        for step in held.ungrounded:
            for need in step.missing:
                where = f"{name} call {step.call}, message {step.position}"
                back = step.position - need.source
                yield f"{where}: {need.tool}: {need.kind}, {back} back: {need.text[:120]}"


def miss_counts(result):
    held = result.pooled
    kinds = Counter(kind for step in held.ungrounded for kind in {need.kind for need in step.missing})
    counts = "".join(f", {count} lacking {kind}s" for kind, count in kinds.most_common())
    return f"{len(held.ungrounded)} of {held.steps} steps ungrounded{counts}"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.working_memory", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with the data sets")
    parser.add_argument("--set", help="only this set")
    parser.add_argument("--budget", type=int, help="in place of each set's own")
    parser.add_argument("--runs", type=int, help="only this many runs of each set")
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    parser.add_argument("--misses", action="store_true", help="list what threadview's views lacked")
    options = parser.parse_args()
    cases = [(name, options.budget or budget) for name, budget in TABULATED if options.set in (None, name)]
    if not cases:
        parser.error(f"there is no set {options.set}; choose from {', '.join(dict(TABULATED))}")
    labels = ["threadview"] if options.alone else METHODS
    results = measure(options.data, list(dict.fromkeys(cases)), labels, options.runs)
    for (name, budget, label), result in results.items():
        if label == "threadview":
            lines = list(misses(result)) if options.misses else []
            print(*lines, f"{name} at {budget:,}: {miss_counts(result)}", sep="\n")
    print(f"\n{figures(results)}")


if __name__ == "__main__":
    main()
