"""What `threadview replay` prints: the figures, the budget to use, and the steps that lacked something."""

from collections.abc import Sequence

from threadview.cli.output import INEXACT, Cell, counted, paragraph, say, table
from threadview.insight import figures
from threadview.insight.advice import Advice, Verdict
from threadview.insight.caveats import ASSUMPTION, MEASURES, caveats
from threadview.insight.comparison import Trial

_MOST_STEPS = 5
_COLOURS = {"low": "yellow", "fault": "red", None: None}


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
    named = figures.models(trial)
    thread = "The thread" if len(replays) == 1 else "The longest thread"
    size = f"{thread} reaches about {round(trial.scores['everything'].peak, -1):,} tokens."
    paragraph(f"{named}. {size}" if named else size)


def _figures(trials: Sequence[Trial], trimmed: Sequence[Trial]) -> None:
    rows = [[Cell(text, _COLOURS[mark]) for text, mark in row] for row in figures.rows(trials, trimmed)]
    table(figures.COLUMNS, rows, "<>>>>>>>")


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
