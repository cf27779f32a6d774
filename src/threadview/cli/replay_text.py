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
        paragraph(_advice(advice, trials), fg="green" if advice.verdict == Verdict.RECOMMENDED else "yellow")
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


def _baseline(trial: Trial) -> tuple[str, float | None]:
    """What savings are measured against, and its dollars."""
    recorded = trial.recorded
    if recorded.is_whole and recorded.dollars and not trial.replays[0].last.served:
        return "the recorded bill", recorded.dollars
    return "sending everything", trial.scores["everything"].dollars


def _saved(score: Score, baseline: float | None) -> float:
    return 1 - (score.dollars / baseline if score.dollars is not None and baseline else score.relative_cost)


def _figures(trials: Sequence[Trial], trimmed: Sequence[Trial]) -> None:
    """A row for threadview in each of `trials`, and for `trim_messages` in each of `trimmed`."""
    first = trials[0]
    _, baseline = _baseline(first)

    def cost(score: Score) -> str:
        return f"{score.relative_cost:.2f}" if score.dollars is None else show_dollars(score.dollars)

    def row(label: str, trial: Trial, method: str) -> list[str | Cell]:
        score = trial.scores[method]
        return [
            label,
            f"{trial.budget:,}",
            cost(score),
            f"{round(100 * _saved(score, baseline))}%",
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


def _advice(advice: Advice, trials: Sequence[Trial]) -> str:
    if (trial := advice.trial) is None:
        subject = "This thread is" if len(trials[0].replays) == 1 else "These threads are"
        return (
            f"{subject} too short to gain at {'this budget' if len(trials) == 1 else 'these budgets'}: "
            "with a prompt cache, sending everything costs about as little. Set a budget only as a limit."
        )
    own, (against, baseline) = trial.scores["threadview"], _baseline(trial)
    saved = _saved(own, baseline)
    money = f"costs {abs(saved):.0%} {'less' if saved >= 0 else 'more'} than {against}"
    if own.dollars is not None and baseline:
        money += f" ({show_dollars(own.dollars)} against {show_dollars(baseline)})"
    wanted = f"{GROUNDED:.0%} of steps grounded and {USERS_WORDS:.0%} of the user's words"
    if advice.verdict == Verdict.RECOMMENDED:
        text = f"Use a budget of {trial.budget:,}. It is the cheapest to keep {wanted}, and {money}."
    else:
        text = (
            f"None of these budgets both saves money and keeps {wanted}. {trial.budget:,} comes closest, and "
            f"{money}. Use it only if the agent can ask or look again for what it lacks."
        )
    if advice.live_budget != trial.budget:
        text += f" That counts only what the file holds: in the agent, set {advice.live_budget:,}."
    return text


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
