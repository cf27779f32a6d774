"""`threadview fit`"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from threadview.cli.output import FATE_COLOURS, Cell, counted, json_option, print_json, say, table
from threadview.cli.settings import Settings, budget_option, memory_options, warn_of_unseen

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

    SOURCE is a JSON or JSON Lines file, a stored thread, or - for standard input.

    \b
    Examples:
      threadview fit --example --budget 1000
      threadview fit chat.json --budget 4000 --question "Which port was it?"
      threadview fit my-thread --db app.sqlite --budget 4000 --json
    """
    from threadview.insight.dialects import to_openai

    settings = Settings(**options)
    with settings.open() as conversation:
        memory = settings.memory(conversation, budget)
        # A state from a smaller budget would go on hiding what now has room.
        is_same = not settings.alters_view and memory.budget == conversation.last_served[0]
        view = memory.view(
            conversation.messages, conversation.state if is_same else None, **conversation.request
        )
    warn_of_unseen(conversation)
    if as_json:
        print_json({"messages": list(map(to_openai, view.messages)), "report": view.report.to_dict()})
        return
    report, whole = view.report, conversation.count().estimate
    say(f"{conversation.name}: {counted(report.stored, 'message')}, about {whole:,} tokens", bold=True)
    say()
    table(["Message", "Role", "Fate", "Tokens", "Text"], _rows(conversation, view), "><<>~")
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


def _rows(conversation: "Conversation", view: "View") -> Iterator[list[str | Cell]]:
    """The request in order, with a row for each run of messages that it lacks."""
    from threadview.insight.explain import kind_of
    from threadview.insight.search import readable
    from threadview.tokens.meter import meter_for

    meter, entries = meter_for(view.report.model), conversation.entries
    question = max((at for at, entry in enumerate(entries) if entry.role == "user"), default=0)
    done = 0
    for piece in view.pieces:
        tokens = f"{meter.entry(piece.entry, current_turn=(piece.position or 0) >= question).estimate:,.0f}"
        kind = kind_of(piece) if piece.position is None else None
        if piece.position is not None:
            yield from _gap(done, piece.position, conversation, view)
            done = max(done, piece.position + 1)
            fate = Cell(piece.fate, FATE_COLOURS[piece.fate])
            yield [str(piece.position), piece.entry.role, fate, tokens, readable(piece.entry)]
        elif kind == "recall" and view.report.recalled and piece is _last_recall(view):
            yield from _gap(done, question, conversation, view)
            done = max(done, question)
            for at, start, end in view.report.recalled:
                recalled = Cell("recalled", FATE_COLOURS["recalled"])
                yield [str(at), entries[at].role, recalled, tokens, entries[at].text[start:end]]
                tokens = ""
        else:
            fate = Cell("sent", "green") if kind == "system" else Cell("added", "cyan")
            yield ["", piece.entry.role, fate, tokens, piece.entry.text]
    yield from _gap(done, len(entries), conversation, view)


def _last_recall(view: "View") -> object:
    from threadview.insight.explain import kind_of

    return next(piece for piece in view.pieces[::-1] if piece.position is None and kind_of(piece) == "recall")


def _gap(start: int, stop: int, conversation: "Conversation", view: "View") -> Iterator[list[str | Cell]]:
    if start >= stop:
        return
    placed = {piece.position for piece in view.pieces}
    absent = [
        at for at in range(start, stop) if at not in placed and conversation.entries[at].role != "system"
    ]
    if absent:
        spans = (view.report.fate(at) for at in absent)
        reasons = dict.fromkeys(span.reason for span in spans if span.fate != "recalled")
        numbers = str(absent[0]) + (f"-{absent[-1]}" if len(absent) > 1 else "")
        text = f"({counted(len(absent), 'message')}: {'; '.join(reasons) or 'recalled below'})"
        yield [Cell(each, FATE_COLOURS["left out"]) for each in (numbers, "", "left out", "", text)]
