"""A replay's heading and table, written once so that the terminal and the page agree to the digit."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from threadview.insight.advice import GROUNDED, USERS_WORDS
from threadview.insight.scoring.score import Method, Score
from threadview.insight.trial import Trial
from threadview.providers.prices import show_dollars

COLUMNS = ("", "Budget", "Cost", "Saved", "Grounded", "User's words", "Over", "Invalid")
_MOST_MODELS = 3


class Figure(NamedTuple):
    text: str = ""
    mark: Literal["low", "fault"] | None = None


def bill_row(trial: Trial) -> list[Figure] | None:
    recorded = trial.recorded
    if recorded.dollars is None:
        return None
    return _cost_row("recorded bill" if recorded.is_whole else "partial bill", show_dollars(recorded.dollars))


def everything_row(trial: Trial) -> list[Figure]:
    return _cost_row("send everything", cost(trial.scores["everything"]))


def method_row(trial: Trial, method: Method) -> list[Figure]:
    score = trial.scores[method]
    return [
        Figure(method),
        Figure(f"{trial.budget:,}"),
        Figure(cost(score)),
        Figure(f"{round(100 * trial.saved(method))}%"),
        _share(score.coverage.grounded, GROUNDED),
        _share(score.coverage.users_words, USERS_WORDS),
        *(Figure(f"{calls:,}", "fault" if calls else None) for calls in (score.over_budget, score.invalid)),
    ]


def rows(trials: Sequence[Trial], trimmed: Sequence[Trial]) -> list[list[Figure]]:
    """The baselines, a row for threadview in each of `trials`, and for `trim_messages` in `trimmed`."""
    baselines = filter(None, [bill_row(trials[0]), everything_row(trials[0])])
    own = [method_row(trial, "threadview") for trial in trials]
    return [*baselines, *own, *(method_row(trial, "trim_messages") for trial in trimmed)]


def cost(score: Score) -> str:
    return f"{score.relative_cost:.2f}" if score.dollars is None else show_dollars(score.dollars)


def models(trial: Trial) -> str:
    """The models that price the trial, the most common first."""
    used = Counter(each.billing.model for each in trial.replays if each.billing.model != "general")
    named = ", ".join(model for model, _ in used.most_common(_MOST_MODELS))
    return f"{named}, and others" if len(used) > _MOST_MODELS else named


def _cost_row(name: str, amount: str) -> list[Figure]:
    return [Figure(name), Figure(), Figure(amount), *[Figure()] * (len(COLUMNS) - 3)]


def _share(share: float | None, enough: float) -> Figure:
    return Figure("-") if share is None else Figure(f"{share:.1%}", "low" if share < enough else None)
