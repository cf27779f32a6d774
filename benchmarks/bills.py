"""How far `replay`'s model of the prompt cache and of the bill is from what recorded sessions were billed.

Until an agent first shortens its own thread it sends everything, so the two should agree.
"""

from collections import Counter
from pathlib import Path

from benchmarks.common import rows, table
from threadview.insight.calls import call_points
from threadview.insight.conversation import Conversation
from threadview.insight.scoring.baselines import Baselines
from threadview.insight.scoring.billing import Billing, Pricing

SETS = ("coding-sessions", "solo-runs")
FOR_EVER = 10**9


def charges(conversation, pricing):
    """What sending everything would be charged in each call, and the terms that this was worked out on."""
    points, baselines = call_points(conversation), Baselines(conversation, conversation.model)
    outcomes = list(baselines.everything(points))
    whole = [outcome.tokens for outcome in outcomes]
    billing = Billing(conversation, points, whole, list(map(baselines.size, points)), pricing)
    return [billing.charge(call, each.tokens, each.reused) for call, each in enumerate(outcomes)], billing


def compare(row):
    """For each model of the bill, its sums over the calls before the agent's first compaction."""
    billed = Conversation(row["messages"], model=row["model"])
    bare = [{key: value for key, value in message.items() if key != "usage"} for message in row["messages"]]
    unbilled = Conversation(bare, model=row["model"])
    learnt, billing = charges(billed, Pricing())
    models = {
        "a cache that never expires": charges(unbilled, Pricing(cache_seconds=FOR_EVER))[0],
        "times, without the bills": charges(unbilled, Pricing())[0],
        "times and bills": learnt,
    }
    sums = {label: Counter() for label in models}
    for call in range(billing.uncompacted):
        if (real := billing.recorded(call)) is None:
            continue
        for label, modelled in models.items():
            charge = modelled[call]
            sums[label].update(
                calls=1,
                tokens=charge.tokens,
                cached=charge.cached,
                dollars=charge.dollars,
                real_tokens=real.tokens,
                real_cached=real.cached,
                real_dollars=real.dollars,
                miss=abs(charge.cached / charge.tokens - real.cached / real.tokens),
            )
    return sums


def run(data: Path) -> dict[str, str]:
    body = []
    for name in SETS:
        sessions = list(map(compare, rows(data, name)))
        for label in sessions[0]:
            total = sum((session[label] for session in sessions), Counter())
            errors = [session[label]["dollars"] / session[label]["real_dollars"] - 1 for session in sessions]
            body.append(
                [
                    f"{name}, {total['calls']:,} calls: {label}",
                    f"{total['cached'] / total['tokens']:.1%}",
                    f"{total['real_cached'] / total['real_tokens']:.1%}",
                    f"{100 * total['miss'] / total['calls']:.1f}",
                    f"{total['dollars'] / total['real_dollars'] - 1:+.1%}",
                    f"{max(errors, key=abs):+.1%}",
                ]
            )
    header = ["Cached, modelled", "Cached, billed", "Points off per call", "Dollars off", "Worst session"]
    return {"bills": table(["", *header], body)}
