"""Which of the budgets that were tried to use."""

import math
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from threadview.formats.objects import JsonObject
from threadview.insight.scoring.score import Score
from threadview.insight.trial import Trial
from threadview.providers.prices import show_dollars

GROUNDED, USERS_WORDS = 0.95, 0.9
"""What a budget must hold for it to be recommended without reserve."""
LEAST_SAVING = 0.1


class Verdict(StrEnum):
    RECOMMENDED = "recommended"
    """It is the cheapest budget that holds enough."""
    COMPROMISE = "compromise"
    """No budget that saves money holds enough. This one holds the most."""
    NO_GAIN = "no gain"
    """The agent already shortens its thread, and no budget costs much less than it was billed."""
    TOO_SHORT = "too short"
    """No budget costs much less than sending everything."""


class Advice(NamedTuple):
    verdict: Verdict
    trial: Trial | None

    @property
    def live_budget(self) -> int | None:
        """The budget to set in the agent. It also covers what the bills show and the files lack."""
        if self.trial is None:
            return None
        billed = max(
            each.billing.terms.unseen + each.billing.terms.scale * each.budget for each in self.trial.replays
        )
        return self.trial.budget if billed < 1.1 * self.trial.budget else math.ceil(billed / 1_000) * 1_000

    @property
    def sentence(self) -> str:
        if self.verdict == Verdict.NO_GAIN:
            return "None of these budgets costs much less than the recorded bill."
        if (trial := self.trial) is None:
            return (
                "Too short to gain: sending everything costs about as little as any budget that was tried. "
                "Set a budget only as a limit."
            )
        wanted = _wanted(trial.scores["threadview"])
        if self.verdict == Verdict.COMPROMISE:
            text = (
                f"None of these budgets both saves money and keeps {wanted}. Of those that save, "
                f"{trial.budget:,} keeps the most, and {_money(trial)}. Use it only if the agent can ask or "
                "look again for what it lacks."
            )
        elif wanted:
            text = (
                f"Use a budget of {trial.budget:,}. It is the cheapest to keep {wanted}, and {_money(trial)}."
            )
        else:
            text = (
                f"Use a budget of {trial.budget:,}. It is the cheapest, and {_money(trial)}. Neither "
                "Grounded nor User's words could be measured, so check its view with `threadview fit`."
            )
        if self.live_budget != trial.budget:
            text += f" That counts only what the file holds: in the agent, set {self.live_budget:,}."
        return text

    def to_dict(self) -> JsonObject:
        budget = self.trial and self.trial.budget
        return {"verdict": self.verdict, "budget": budget, "live_budget": self.live_budget}


def advise(trials: Sequence[Trial]) -> Advice:
    cheaper = [trial for trial in trials if _cost(trial) <= 1 - LEAST_SAVING]
    saving = [trial for trial in cheaper if trial.saved() >= LEAST_SAVING]
    if not saving:
        return Advice(Verdict.NO_GAIN if cheaper else Verdict.TOO_SHORT, None)
    if enough := [trial for trial in saving if _shortfall(trial.scores["threadview"]) == 0]:
        return Advice(Verdict.RECOMMENDED, min(enough, key=_cost))
    return Advice(Verdict.COMPROMISE, min(saving, key=lambda trial: _shortfall(trial.scores["threadview"])))


def _wanted(score: Score) -> str:
    """What a budget should keep, by those measures that had anything to count."""
    measures = []
    if score.coverage.grounded is not None:
        measures.append(f"{GROUNDED:.0%} of steps grounded")
    if score.coverage.users_words is not None:
        measures.append(f"{USERS_WORDS:.0%} of the user's words")
    return " and ".join(measures)


def _money(trial: Trial) -> str:
    saved, dollars = trial.saved(), trial.scores["threadview"].dollars
    against = "the recorded bill" if trial.is_against_bill else "sending everything"
    text = f"costs {saved:.0%} less than {against}"
    if dollars is None or not trial.baseline:
        return text
    return f"{text} ({show_dollars(dollars)} against {show_dollars(trial.baseline)})"


def _cost(trial: Trial) -> float:
    """Against sending everything."""
    own, whole = trial.scores["threadview"], trial.scores["everything"]
    return own.dollars / whole.dollars if own.dollars is not None and whole.dollars else own.relative_cost


def _shortfall(score: Score) -> float:
    """A measure with nothing to count is met."""
    pairs = ((GROUNDED, score.coverage.grounded), (USERS_WORDS, score.coverage.users_words))
    return sum(max(wanted - share, 0) for wanted, share in pairs if share is not None)
