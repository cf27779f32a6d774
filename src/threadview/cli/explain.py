"""`threadview explain`"""

from collections import deque
from typing import TYPE_CHECKING, Any

import click

from threadview.cli.memory_options import MemoryOptions, memory_options, warn_of_unstored
from threadview.cli.options import budget_option, json_option
from threadview.cli.output import FATE_COLOURS, INEXACT, print_json, progress, say
from threadview.insight.wording import counted

if TYPE_CHECKING:
    from threadview.insight.explain import Explanation, Finding
    from threadview.insight.viewed_call import ViewedCall

_MOST_FINDINGS = 10


@click.command("explain")
@click.option("--find", metavar="TEXT", help="The words to look for, in any case.")
@click.option(
    "--call", "number", metavar="N", type=int, help="The call, counted from 1. By default, the last."
)
@budget_option
@memory_options
@json_option
def command(find: str | None, number: int | None, budget: int | None, as_json: bool, **options: Any) -> None:
    """Say what became of a piece of text, and why.

    For a thread that threadview served, this tells what was really sent. For any other, or with options
    that change the calls, it is a replay. Without --find, it gives the fate of every message.

    SOURCE is an agent's session, a file of messages, a stored thread, or - for standard input.

    \b
    Examples:
      threadview explain --example --budget 1000 --find "port 6543"
      threadview explain my-thread --db app.sqlite --call 12 --find "peanut allergy"
    """
    from threadview.insight import calls
    from threadview.insight.explain import explain

    given = MemoryOptions(**options)
    with given.open() as conversation:
        as_served = not given.alters_calls and budget in (None, conversation.served_budget)
        memory = None if as_served and conversation.served else given.memory(conversation, budget)
        total = calls.count(conversation, as_served=memory is None)
        if memory is not None:
            warn_of_unstored(conversation)
        until = progress(calls.until(conversation, memory, number), number or total, "Reading calls")
        explanation = None if find is None else explain(until, find)
        call = explanation.call if explanation else deque(until, maxlen=1)[0]
    if as_json:
        print_json(call.to_dict() | {"calls": total} | (explanation.to_dict() if explanation else {}))
        return
    _show_heading(conversation.name, call, total)
    if explanation:
        _show_findings(explanation)
    else:
        _show_fates(call)


def _show_heading(name: str, call: "ViewedCall", total: int) -> None:
    how = "as it was really sent" if call.served else "in a replay, not as it was really sent"
    say(f"{name}: call {call.number:,} of {total:,}, {how}", bold=True)
    report = call.report
    billed = "" if report.billed is None else f", billed {report.billed:,}"
    sent = f"about {report.estimate:,} tokens sent{billed}"
    say(f"{counted(report.stored, 'message')} stored; {sent}; budget {report.budget:,}")
    if not call.exact:
        say(INEXACT, fg="yellow")
    say()


def _show_fates(call: "ViewedCall") -> None:
    from threadview.insight.pieces import hidden_changes, with_notes_apart

    parts = ", ".join(f"{part} {tokens:,}" for part, tokens in call.report.parts.items() if tokens)
    say(f"Tokens by part: {parts}\n")
    repaired = {
        piece.position: piece.entry for piece in with_notes_apart(call.pieces) if piece.fate == "repaired"
    }
    for start, stop, fate, reason in call.report.fates:
        _show_fate(f"Message {start}" if stop == start + 1 else f"Messages {start}-{stop - 1}", fate, reason)
        for at in filter(repaired.__contains__, range(start, stop)):
            for change in hidden_changes(call.entries[at], repaired[at]):
                say(f"  {change}", dim=True)


def _show_fate(place: str, fate: str, reason: str) -> None:
    say(f"{place}: ", nl=False)
    say(fate, fg=FATE_COLOURS.get(fate), nl=False)
    say(f" ({reason})")


def _most_telling_first(finding: "Finding") -> tuple[bool, bool]:
    return not finding.seen, finding.message is not None


def _show_verdict(explanation: "Explanation") -> None:
    text, unknown = f'"{explanation.text}"', " and ".join(explanation.call.unknown)
    if explanation.inexact:
        say(f"The model saw {text} only with other capitals or spacing, not letter for letter.", fg="yellow")
        return
    if explanation.seen:
        say(f"The model saw {text}.", fg="green")
        return
    if explanation.findings:
        when = explanation.last_seen
        say(f"The model did not see {text}." + (f" It last did in call {when:,}." if when else ""), fg="red")
    elif explanation.later is not None:
        say(f"{text} had not been written yet. It first appears in message {explanation.later}.")
    elif unknown:
        say(f"It is not known whether the model saw {text}. No message, pin or task has it.", fg="yellow")
    else:
        say(f"{text} is nowhere in the thread's messages, pins, task or tools. Try fewer words.")
    if unknown:
        say(f"This call's {unknown} are not stored, so they were not searched.")


def _show_findings(explanation: "Explanation") -> None:
    _show_verdict(explanation)
    findings = explanation.findings
    shown = sorted(findings, key=_most_telling_first)[:_MOST_FINDINGS]
    for finding in shown:
        say()
        place = finding.role if finding.message is None else f"message {finding.message}, {finding.role}"
        _show_fate(place.capitalize(), finding.fate, finding.reason)
        say(f"  {finding.context}", dim=True)
    if more := len(findings) - len(shown):
        say(f"\nAnd {counted(more, 'more message')}; --json lists them all.")
