"""`threadview replay`"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from threadview.cli.common import Tokens
from threadview.cli.output import (
    INEXACT,
    Cell,
    check_target,
    counted,
    json_option,
    print_json,
    progress,
    say,
    table,
    write,
)
from threadview.cli.settings import Settings, memory_options, warn_of_unseen

if TYPE_CHECKING:
    from threadview.insight.conversation import Conversation
    from threadview.insight.replay import Replay

_METHODS = {"threadview": "threadview", "trim_messages": "trim_messages", "everything": "send everything"}


@click.command("replay")
@click.option(
    "--budget",
    "budgets",
    metavar="N",
    type=Tokens(min=1),
    multiple=True,
    help="Input tokens for one call. Repeat it to compare budgets.",
)
@click.option(
    "--expect",
    metavar="TEXT",
    multiple=True,
    help="Fail unless the last view has this text. May be repeated.",
)
@click.option(
    "--html",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write a page to explore.",
)
@memory_options
@json_option
def command(
    budgets: tuple[int, ...], expect: tuple[str, ...], html: Path | None, as_json: bool, **options: Any
) -> None:
    """Try a budget on every call of a conversation.

    Compares threadview with LangChain's trim_messages and with sending everything. No model is called.
    With no options, a thread that threadview served is shown as it was really sent.

    SOURCE is a JSON or JSON Lines file, a stored thread, or - for standard input.

    \b
    Examples:
      threadview replay --example --budget 1000 --html replay.html
      threadview replay chat.json --budget 2000 --budget 8000
      threadview replay chat.json --budget 4000 --expect "port 6543"
    """
    from threadview.insight import page
    from threadview.insight.explain import holds
    from threadview.insight.search import Needle

    settings, needles = Settings(**options), [Needle(text) for text in expect]
    if html:
        check_target(html, ".html", ".htm")
    with settings.open() as conversation:
        replays = list(_replays(conversation, settings, budgets, bool(html)))
    if html:
        write(html, page.render(conversation, replays))
    missing = [[needle.text for needle in needles if not holds(each.last, needle)] for each in replays]
    if as_json:
        runs = [each.to_dict() | {"missing": lacks} for each, lacks in zip(replays, missing, strict=True)]
        print_json({"name": conversation.name, "messages": len(conversation.messages), "replays": runs})
    else:
        _show(conversation, replays)
        if html:
            say(f"Wrote {html}.")
        if needles and not any(missing):
            say("The last view has everything that was expected.", fg="green")
    for each, lacks in zip(replays, missing, strict=True):
        for text in lacks:
            say(
                f"Error: at a budget of {each.budget:,}, the last view lacks {text!r}. "
                "`threadview explain --find` says why.",
                err=True,
            )
    if any(missing):
        raise click.exceptions.Exit(1)


def _replays(
    conversation: "Conversation", settings: Settings, budgets: Sequence[int], page: bool
) -> Iterator["Replay"]:
    from threadview.insight import calls
    from threadview.insight.replay import replay

    if not budgets and not settings.alters_calls and conversation.served:
        served = progress(calls.served(conversation), len(conversation.served), "Reading calls")
        yield replay(conversation, served, page=page)
        return
    warn_of_unseen(conversation)
    for budget in dict.fromkeys(budgets) or [None]:
        memory = settings.memory(conversation, budget)
        label = f"Replaying at {memory.budget_for():,}"
        replayed = progress(calls.replayed(conversation, memory), calls.count(conversation, memory), label)
        yield replay(conversation, replayed, page=page)


def _show(conversation: "Conversation", replays: Sequence["Replay"]) -> None:
    first = replays[0]
    how = "as served" if first.last.served else "replayed"
    stored = counted(len(conversation.messages), "message")
    say(f"{conversation.name}: {stored}, {counted(len(first.reports), 'call')} {how}", bold=True)
    for each in replays:
        say()
        header = [
            f"Budget {each.budget:,}",
            "Peak",
            "Total",
            "Over",
            "Invalid",
            "No question",
            "Reuse",
            "Cost",
        ]
        table(header, [_row(label, each.scores[method]) for method, label in _METHODS.items()], "<>>>>>>>")
    say()
    say(
        "Peak and Total are input tokens. Over (the budget), Invalid and No question count calls.\n"
        "Reuse is the prefix that a prompt cache can reuse; Cost is with one, against everything.",
        dim=True,
    )
    if not first.exact:
        say(INEXACT, fg="yellow")
    if first.last.served and (lost := len(conversation.served) - len(first.reports)):
        say(f"Not shown: {counted(lost, 'call')} whose messages have since been changed.")


def _row(label: str, score: Any) -> list[str | Cell]:
    faults = (score.over_budget, score.invalid, score.no_question)
    return [
        label,
        f"{score.peak:,}",
        f"{score.total:,}",
        *(Cell(f"{calls:,}", "red" if calls else None) for calls in faults),
        f"{score.prefix_reuse:.0%}",
        f"{score.relative_cost:.2f}",
    ]
