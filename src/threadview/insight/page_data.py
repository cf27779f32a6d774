"""What the page's script is given. Amounts and sentences are written here, as the terminal has them."""

from collections.abc import Sequence

from threadview.formats.objects import JsonObject
from threadview.insight import figures
from threadview.insight.advice import Advice
from threadview.insight.caveats import ASSUMPTION, MEASURES, caveats
from threadview.insight.conversation import Conversation
from threadview.insight.figures import Figure
from threadview.insight.replay import Replay
from threadview.insight.scoring.score import Method
from threadview.insight.search import composed, readable
from threadview.insight.trial import Trial
from threadview.providers.prices import show_dollars
from threadview.view.report import PARTS


def overview(trials: Sequence[Trial], advice: Advice | None) -> JsonObject:
    """The advice, the table and the plot."""
    first, chosen = trials[0], advice and advice.trial
    has_dollars = first.scores["everything"].dollars is not None
    bill = figures.bill_row(first)
    return {
        "models": figures.models(first),
        "advice": advice and {"verdict": advice.verdict, "sentence": advice.sentence},
        "recommended": next((at for at, trial in enumerate(trials) if trial is chosen), None),
        "columns": [*figures.COLUMNS, "Peak tokens", "All tokens"],
        "bill": bill and [*bill, Figure(), Figure()],
        "billed": first.recorded.dollars if has_dollars and first.recorded.is_whole else None,
        "hasDollars": has_dollars,
        "everything": _method(first, "everything"),
        "budgets": [
            {
                "budget": trial.budget,
                "threadview": _method(trial, "threadview"),
                "trim_messages": _method(trial, "trim_messages"),
                "caveats": list(caveats(trial)),
            }
            for trial in trials
        ],
        "measures": MEASURES,
        "assumption": ASSUMPTION,
    }


def thread(conversation: Conversation, replays: Sequence[Replay]) -> JsonObject:
    """The messages, and what became of them in every call at every budget."""
    texts: dict[str, int] = {}  # Each is given once, and the rows refer to it by its number.
    return {
        "parts": PARTS,
        "messages": [[entry.role, entry.name, composed(readable(entry))] for entry in conversation.entries],
        "runs": [_run(replay, texts) for replay in replays],
        "texts": list(map(composed, texts)),
    }


def folder(trials: Sequence[Trial], links: Sequence[str]) -> JsonObject:
    """A row for each conversation at each budget."""
    in_dollars = trials[0].scores["everything"].dollars is not None
    return {
        "conversations": [
            {"name": replay.conversation.name, "link": link, "calls": len(replay.reports)}
            for replay, link in zip(trials[0].replays, links, strict=True)
        ],
        "runs": [
            [_folder_row(replay, in_dollars=in_dollars) for replay in trial.replays] for trial in trials
        ],
    }


def _folder_row(replay: Replay, *, in_dollars: bool) -> JsonObject:
    _, _, cost, saved, grounded, words, *_ = figures.method_row(Trial([replay]), "threadview")
    whole, own = replay.scores["everything"], replay.scores["threadview"]
    paid = _dollars(replay.recorded.dollars)
    bill = Figure(f"{paid} (partial)" if paid and not replay.recorded.is_whole else paid or "-")
    has_no_price = in_dollars and whole.dollars is None
    costs = [Figure("no price")] * 2 if has_no_price else [Figure(figures.cost(whole)), cost]
    lacking = Figure(f"{len(replay.ungrounded):,} of {own.coverage.steps:,}")
    return {"size": whole.total, "cells": [bill, *costs, saved, grounded, words, lacking]}


def _method(trial: Trial, method: Method) -> JsonObject:
    score = trial.scores[method]
    row = figures.everything_row(trial) if method == "everything" else figures.method_row(trial, method)
    return {
        "cells": [*row, Figure(f"{score.peak:,}"), Figure(f"{score.total:,}")],
        "cost": score.relative_cost if score.dollars is None else score.dollars,
        "grounded": score.coverage.grounded,
        "words": score.coverage.users_words,
    }


def _run(replay: Replay, texts: dict[str, int]) -> JsonObject:
    if (timeline := replay.timeline) is None:
        raise ValueError("The page needs replays that were made with page=True.")
    return {
        "served": replay.served,
        "exact": replay.exact,
        "lost": replay.lost_calls,
        "steps": replay.scores["threadview"].coverage.steps,
        "ungrounded": [step.to_dict() for step in replay.ungrounded],
        "rows": timeline.rows(texts),
        "calls": [
            _call(replay, at) | {"changes": changes, "unknown": unknown}
            for at, (changes, unknown) in enumerate(zip(timeline.changes, timeline.unknown, strict=True))
        ],
    }


def _call(replay: Replay, at: int) -> JsonObject:
    report, billing = replay.reports[at], replay.billing
    recorded = billing.recorded(at)
    return {
        "number": replay.numbers[at],
        "budget": report.budget,
        "stored": report.stored,
        "tokens": report.estimate,
        "parts": [report.parts.get(part, 0) for part in PARTS],
        "reused": report.reused,
        "whole": replay.everything[at],
        "bill": report.billed if replay.served else replay.conversation.bill(report.stored),
        "compacted": report.compacted,
        "cold": at > 0 and not billing.terms.warm[at],
        "cost": _dollars(billing.charge(at, report.estimate, report.reused).dollars),
        "paid": _dollars(recorded.dollars if recorded else None),
    }


def _dollars(amount: float | None) -> str | None:
    return show_dollars(amount) if amount else None
