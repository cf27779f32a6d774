"""What `threadview replay` prints: the figures, the budget to use, and the steps that lacked something."""

from collections.abc import Sequence

from threadview.cli.output import INEXACT, paragraph, say
from threadview.cli.table import Coloured, table
from threadview.insight import figures
from threadview.insight.advice import Advice, Verdict
from threadview.insight.caveats import ASSUMPTION, MEASURES, caveats
from threadview.insight.expectations import Expectations, MissingText
from threadview.insight.trial import Trial
from threadview.insight.wording import counted

_MOST_STEPS = 5
_COLOURS = {"low": "yellow", "fault": "red", None: None}


def show(trials: Sequence[Trial], advice: Advice | None, *, budgets_given: bool) -> None:
    focus = (advice and advice.trial) or trials[-1]
    _heading(focus)
    say()
    _figures(trials, trials if budgets_given or advice is None else [focus])
    say()
    if advice is not None:
        paragraph(advice.sentence, fg="green" if advice.verdict == Verdict.RECOMMENDED else "yellow")
        say()
    if focus.scores["threadview"].coverage.ungrounded:
        _ungrounded(focus)
        say()
    for note in caveats(focus):
        paragraph(f"- {note}", hang=2)
    first = focus.replays[0]
    if not first.exact:
        say(INEXACT, fg="yellow")
    if first.lost_calls:
        say(f"Not shown: {counted(first.lost_calls, 'call')} whose messages have since been changed.")
    say()
    paragraph(f"{MEASURES} {ASSUMPTION}", dim=True)


def show_missing(trials: Sequence[Trial], expectations: Expectations) -> None:
    """An error for each expected text that a view lacked."""
    for trial in trials:
        for replay in trial.replays:
            place = f"in {replay.conversation.name}, " if len(trial.replays) > 1 else ""
            for missing in replay.missing:
                fault = _fault(missing, expectations)
                say(f"Error: {place}at a budget of {replay.budget:,}, {fault}", err=True)


def _fault(missing: MissingText, expectations: Expectations) -> str:
    text, calls = missing
    if not expectations.every_call:
        return f"the last view lacks {text!r}. `threadview explain --find` says why."
    return (
        f"{text!r} is missing from {counted(len(calls), 'view')}, first in call {calls[0]}. "
        f"`threadview explain --call {calls[0]} --find` says why."
    )


def _heading(trial: Trial) -> None:
    replays, first = trial.replays, trial.replays[0]
    name = first.conversation.name if len(replays) == 1 else counted(len(replays), "conversation")
    stored = counted(sum(len(each.conversation.messages) for each in replays), "message")
    calls = counted(sum(len(each.reports) for each in replays), "call")
    say(f"{name}: {stored}, {calls} {'as served' if first.served else 'replayed'}", bold=True)
    named = figures.models(trial)
    thread = "The thread" if len(replays) == 1 else "The longest thread"
    size = f"{thread} reaches about {round(trial.scores['everything'].peak, -1):,} tokens."
    paragraph(f"{named}. {size}" if named else size)


def _figures(trials: Sequence[Trial], trimmed: Sequence[Trial]) -> None:
    rows = [[Coloured(text, _COLOURS[mark]) for text, mark in row] for row in figures.rows(trials, trimmed)]
    table(figures.COLUMNS, rows, "<>>>>>>>")


def _ungrounded(trial: Trial) -> None:
    coverage, several = trial.scores["threadview"].coverage, len(trial.replays) > 1
    steps = [(each, step) for each in trial.replays for step in each.ungrounded]
    verb = "lacked" if trial.served else "would have lacked"
    how_many = f"{len(steps):,} of {counted(coverage.steps, 'step')}"
    paragraph(f"At {trial.budget:,}, {how_many} {verb} something they used:")
    rows = []
    for each, step in steps[:_MOST_STEPS]:
        value, more = step.missing[0], len(step.missing) - 1
        lacked = f"{value.kind} and {more} more" if more else value.kind
        rows.append([each.conversation.name, str(step.call), value.tool, lacked, value.text])
    if several:
        table(["Conversation", "Call", "Tool", "Lacked", "Text"], rows, "<><<~")
    else:
        table(["Call", "Tool", "Lacked", "Text"], [row[1:] for row in rows], "><<~")
    budget = "" if trial.served else f"--budget {trial.budget} "
    source = "SOURCE --thread NAME" if several else "SOURCE"
    rest = f"--json lists all {len(steps):,}. " if len(steps) > _MOST_STEPS else ""
    paragraph(f"{rest}To see why: threadview explain {source} {budget}--call N --find TEXT", dim=True)
