"""`threadview fit`"""

from typing import TYPE_CHECKING, Any

import click

from threadview.cli.memory_options import MemoryOptions, memory_options, warn_of_unstored
from threadview.cli.options import budget_option, json_option
from threadview.cli.output import FATE_COLOURS, print_json, say
from threadview.cli.table import Coloured, table
from threadview.insight.wording import counted

if TYPE_CHECKING:
    from threadview.insight.conversation import Conversation
    from threadview.view.view import View

_BAR = 30


@click.command("fit")
@budget_option
@memory_options
@json_option
def command(budget: int | None, as_json: bool, **options: Any) -> None:
    """Show the view that the next call would be sent.

    SOURCE is an agent's session, a file of messages, a stored thread, or - for standard input.

    \b
    Examples:
      threadview fit --example agent --budget 8000
      threadview fit chat.json --budget 4000 --question "Which port was it?"
      threadview fit my-thread --db app.sqlite --budget 4000 --json
    """
    from threadview.formats.as_chat import to_openai
    from threadview.formats.objects import without

    given = MemoryOptions(**options)
    with given.open() as conversation:
        memory = given.memory(conversation, budget)
        # A state from a smaller budget would go on hiding what now has room.
        is_same = not given.alters_view and memory.budget == conversation.served_budget
        view = memory.view(
            conversation.messages, conversation.state if is_same else None, **conversation.request
        )
    warn_of_unstored(conversation)
    if as_json:
        # A saved reply's model and bill are for replays. They are no part of a request.
        sent = [without(to_openai(message), ("model", "usage")) for message in view.messages]
        print_json({"messages": sent, "report": view.report.to_dict()})
        return
    _show(conversation, view)


def _show(conversation: "Conversation", view: "View") -> None:
    from threadview.insight.outline import outline

    report, whole = view.report, conversation.count().estimate
    say(f"{conversation.name}: {counted(report.stored, 'message')}, about {whole:,} tokens", bold=True)
    say()
    rows: list[list[str | Coloured]] = [
        [messages, role, Coloured(fate, FATE_COLOURS[fate]), f"{tokens:,}" if tokens else "", text]
        for messages, role, fate, tokens, text in outline(conversation.entries, view)
    ]
    table(["Message", "Role", "Fate", "Tokens", "Text"], rows, "><<>~")
    say()
    parts = [
        [part, f"{tokens:,}", "█" * max(round(_BAR * tokens / report.budget), 1)]
        for part, tokens in report.parts.items()
        if tokens
    ]
    table(["Part", "Tokens", ""], parts, "<><")
    say()
    size = f"about {report.estimate:,} tokens, at most {report.upper:,}"
    say(f"The view is {size}; the budget is {report.budget:,}.")
    for warning in report.warnings:
        say(f"Warning: {warning}", err=True)
