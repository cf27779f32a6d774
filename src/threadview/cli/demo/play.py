"""The demo's two scenes."""

import textwrap
from collections.abc import Sequence

from langchain_core.language_models import BaseChatModel
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from threadview import ContextTooLarge, Report
from threadview.cli.demo import script
from threadview.cli.demo.recorded import RecordedThread
from threadview.cli.terminal import inert


def play_review(console: Console, model: BaseChatModel) -> list[RecordedThread]:
    """The same five turns in three threads."""
    threads = [
        RecordedThread("trimmed", model, recall=False, working_memory=False),
        RecordedThread("pinned", model, script.PINS, recall=False, working_memory=False),
        RecordedThread("recalled", model),
    ]
    console.print(
        "\nThe same five turns in three threads. For each: the messages sent (the system\n"
        "message is one) and stored, then the input tokens estimated and billed.\n"
    )
    headings = ["Trimming alone", "First decision pinned", "Recall, no pin"]
    _row(console, headings, "bold")
    _row(console, [_figures("messages", "estim.", "billed")] * len(threads), "dim")
    for number, text in enumerate(script.TURNS, 1):
        console.print(textwrap.shorten(f"{number}. {text}", console.width, placeholder=" ..."), style="cyan")
        with console.status("The model is answering"):
            reports = [thread.send(text) for thread in threads]
        _row(console, [_figures_of(report) for report in reports])
    console.print("\nThe model's answers to the last question:\n")
    _row(console, headings, "bold")
    _row(console, [thread.calls[-1].reply.strip() for thread in threads], "green")
    _row(console, [f"(decision {_whereabouts(thread)})" for thread in threads], "dim")
    return threads


def play_paste(console: Console, model: BaseChatModel) -> RecordedThread:
    """A message larger than the whole budget, under each `oversize`."""
    paste = script.long_paste()
    console.print("\nA 60-line log is pasted. It is stored whole, and the model is sent:\n")
    thread = RecordedThread("excerpted", model)
    with console.status("The model is answering"):
        report = thread.send(paste)
    call = thread.calls[-1]
    _indented(console, call.request[-1]["content"], "cyan")
    _indented(console, f"\n{call.reply.strip()}", "green")
    _indented(console, f"[{report}]", "dim")
    console.print('\nWith oversize="refuse", the same paste costs no model call:\n')
    try:
        RecordedThread("refused", model, oversize="refuse").send(paste)
    except ContextTooLarge as error:
        _indented(console, f"ContextTooLarge: {error}", "yellow")
    return thread


def _whereabouts(thread: RecordedThread) -> str:
    """Where the last request held the decision, read from the request itself."""
    system, *others = (message["content"] for message in thread.calls[-1].request)
    if script.DECISION in system:
        return "sent as a pin"
    if not any(script.DECISION in text for text in others):
        return "not sent"
    return "recalled" if thread.calls[-1].report.recalled else "still in view"


def _figures_of(report: Report) -> str:
    return _figures(f"{report.sent}/{report.stored}", report.estimate, report.billed or "?")


def _figures(sent: str, estimate: object, billed: object) -> str:
    return f"{sent:<8}{estimate:>7}{billed:>7}"


def _row(console: Console, cells: Sequence[str], style: str = "") -> None:
    """One row of three equal columns. Rows are printed as they come, so each is a table of its own."""
    table = Table.grid(padding=(0, 2), expand=True)
    for _ in cells:
        table.add_column(ratio=1, overflow="fold")
    table.add_row(*(Text(inert(cell), style) for cell in cells))
    console.print(Padding(table, (0, 0, 0, 3)))


def _indented(console: Console, text: str, style: str) -> None:
    console.print(Padding.indent(Text(inert(text), style), 3))
