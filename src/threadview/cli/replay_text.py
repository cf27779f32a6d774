"""What `threadview replay` prints: the figures, the budget to use, and the steps that lacked something."""

from collections import Counter
from collections.abc import Sequence

from threadview.cli.output import INEXACT, Cell, counted, paragraph, say, table
from threadview.insight.advice import GROUNDED, USERS_WORDS, Advice, Verdict
from threadview.insight.caveats import ASSUMPTION, MEASURES, caveats
from threadview.insight.comparison import Trial
from threadview.insight.score import Score
from threadview.providers.prices import show_dollars

_MOST_STEPS = 5
_MOST_MODELS = 3


def show(trials: Sequence[Trial], advice: Advice | None, *, own_prices: bool, chosen: bool) -> None:
    """`chosen` is whether the user gave the budgets."""
    focus = (advice and advice.trial) or trials[-1]
    _heading(focus)
    say()
    _figures(trials, trials if chosen or advice is None else [focus])
    say()
    if advice is not None:
        paragraph(advice.sentence, fg="green" if advice.verdict == Verdict.RECOMMENDED else "yellow")
        say()
    if focus.scores["threadview"].held.ungrounded:
        _ungrounded(focus)
        say()
    for note in caveats(focus, own_prices=own_prices):
        paragraph(f"- {note}", hang=2)
    first = focus.replays[0]
    if not first.exact:
        say(INEXACT, fg="yellow")
    if first.last.served and (lost := len(first.conversation.served) - len(first.reports)):
        say(f"Not shown: {counted(lost, 'call')} whose messages have since been changed.")
    say()
    paragraph(f"{MEASURES} Over (the budget) and Invalid count calls. {ASSUMPTION}", dim=True)


def _heading(trial: Trial) -> None:
    replays, first = trial.replays, trial.replays[0]
    name = first.conversation.name if len(replays) == 1 else counted(len(replays), "conversation")
    stored = counted(sum(len(each.conversation.messages) for each in replays), "message")
    calls = counted(sum(len(each.reports) for each in replays), "call")
    say(f"{name}: {stored}, {calls} {'as served' if first.last.served else 'replayed'}", bold=True)
    models = Counter(each.billing.model for each in replays if each.billing.model != "general")
    named = ", ".join(model for model, _ in models.most_common(_MOST_MODELS))
    named += ", and others" if len(models) > _MOST_MODELS else ""
    thread = "The thread" if len(replays) == 1 else "The longest thread"
    size = f"{thread} reaches about {round(trial.scores['everything'].peak, -1):,} tokens."
    paragraph(f"{named}. {size}" if named else size)


def _figures(trials: Sequence[Trial], trimmed: Sequence[Trial]) -> None:
    """A row for threadview in each of `trials`, and for `trim_messages` in each of `trimmed`."""
    first = trials[0]

    def cost(score: Score) -> str:
        return f"{score.relative_cost:.2f}" if score.dollars is None else show_dollars(score.dollars)

    def row(label: str, trial: Trial, method: str) -> list[str | Cell]:
        score = trial.scores[method]
        return [
            label,
            f"{trial.budget:,}",
            cost(score),
            f"{round(100 * trial.saved(method))}%",
            _share(score.held.grounded, GROUNDED),
            _share(score.held.users_words, USERS_WORDS),
            *(Cell(f"{calls:,}", "red" if calls else None) for calls in (score.over_budget, score.invalid)),
        ]

    blank = [""] * 5
    rows: list[Sequence[str | Cell]] = []
    if first.recorded.dollars is not None:
        rows.append(["recorded bill", "", show_dollars(first.recorded.dollars), *blank])
    rows.append(["send everything", "", cost(first.scores["everything"]), *blank])
    rows += [row("threadview", trial, "threadview") for trial in trials]
    rows += [row("trim_messages", trial, "trim_messages") for trial in trimmed]
    table(["", "Budget", "Cost", "Saved", "Grounded", "User's words", "Over", "Invalid"], rows, "<>>>>>>>")


def _share(share: float | None, enough: float) -> Cell:
    return Cell("-") if share is None else Cell(f"{share:.1%}", "yellow" if share < enough else None)


def _ungrounded(trial: Trial) -> None:
    held, several = trial.scores["threadview"].held, len(trial.replays) > 1
    steps = [(each, step) for each in trial.replays for step in each.ungrounded]
    verb = "lacked" if trial.replays[0].last.served else "would have lacked"
    paragraph(
        f"At {trial.budget:,}, {len(steps):,} of {counted(held.steps, 'step')} {verb} something they used:"
    )
    rows = []
    for each, step in steps[:_MOST_STEPS]:
        need, more = step.missing[0], len(step.missing) - 1
        lacked = f"{need.kind} and {more} more" if more else need.kind
        rows.append([each.conversation.name] * several + [str(step.call), need.tool, lacked, need.text])
    table(["Conversation"] * several + ["Call", "Tool", "Lacked", "Text"], rows, "<" * several + "><<~")
    budget = "" if trial.replays[0].last.served else f"--budget {trial.budget} "
    rest = f"--json lists all {len(steps):,}. " if len(steps) > _MOST_STEPS else ""
    paragraph(f"{rest}To see why: threadview explain SOURCE {budget}--call N --find TEXT", dim=True)
