"""Tables, JSON, progress and files, as the reporting commands write them."""

import base64
import json
import math
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import click

from threadview.cli.common import inert
from threadview.errors import InvalidInput

T = TypeVar("T")

FATE_COLOURS = {
    "sent": "green",
    "repaired": "cyan",
    "added": "cyan",
    "excerpted": "yellow",
    "masked": "yellow",
    "recalled": "magenta",
    "recorded": "cyan",
    "summarised": "blue",
    "left out": "bright_black",
}
INEXACT = "Excerpts are approximate: they were cut with another counter or release, and are not stored."
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

_LEAST_WIDTH = 24
_MOST_PADDING = 40
_WIDEST_TEXT = 100
_LONG_WORK = 200


class Cell(NamedTuple):
    text: str
    colour: str | None = None


def say(text: str = "", **style: Any) -> None:
    click.secho(inert(text), **style)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def table(header: Sequence[str], rows: Iterable[Sequence[str | Cell]], align: str) -> None:
    """`align` has `<` or `>` for each column, or `~` for a last one that is cut to the terminal's width."""
    from rich.cells import cell_len

    columns = shutil.get_terminal_size((100, 24)).columns
    lines = [[_on_one_line(cell, columns) for cell in row] for row in (header, *rows)]
    # One long thread id pushes out its own row alone, and stays whole so that it can be copied.
    widths = [
        min(max(cell_len(cell.text) for cell in column), _MOST_PADDING) for column in zip(*lines, strict=True)
    ]
    if align.endswith("~"):
        widths[-1] = max(columns - sum(widths[:-1]) - 2 * len(widths), _LEAST_WIDTH)
    for number, line in enumerate(lines):
        shown = [
            _aligned(cell, width, side, bold=number == 0)
            for cell, width, side in zip(line, widths, align, strict=True)
        ]
        click.echo("  ".join(shown).rstrip())


def _on_one_line(cell: str | Cell, columns: int) -> Cell:
    text, colour = cell if isinstance(cell, Cell) else Cell(cell)
    return Cell(" ".join(inert(text[: 4 * columns]).split()), colour)


def _aligned(cell: Cell, width: int, side: str, *, bold: bool) -> str:
    from rich.cells import cell_len, set_cell_size

    text = cell.text
    gap = " " * (width - cell_len(text))
    if side == "~" and cell_len(text) > width:
        text = set_cell_size(text, width - 1) + "…"
    styled = click.style(text, fg=cell.colour, bold=bold or None) if text else ""
    return gap + styled if side == ">" else styled + gap


def as_text(data: Any) -> str:
    """JSON in ASCII, which is inert in a terminal and the same in every encoding."""
    return json.dumps(_strict(data), indent=2)


def _strict(data: Any) -> Any:
    """A checkpoint can hold what JSON cannot: bytes, also as keys, and numbers that are not finite."""
    if isinstance(data, dict):
        return {key if type(key) is str else str(_strict(key)): _strict(item) for key, item in data.items()}
    if isinstance(data, list | tuple):
        return list(map(_strict, data))
    if isinstance(data, bytes):
        return base64.b64encode(data).decode()
    return None if isinstance(data, float) and not math.isfinite(data) else data


def print_json(data: Any) -> None:
    click.echo(as_text(data))


def progress(items: Iterable[T], length: int, label: str) -> Iterator[T]:
    with progress_bar(length, label) as advance:
        for item in items:
            yield item
            advance()


@contextmanager
def progress_bar(length: int, label: str) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each of `length` steps. Only long work on a terminal shows a bar."""
    hidden = length < _LONG_WORK or not sys.stderr.isatty()
    steps = max(length // 200, 1)
    with click.progressbar(
        length=length, label=label, hidden=hidden, file=sys.stderr, update_min_steps=steps
    ) as bar:
        yield lambda: bar.update(1)


def paragraph(text: str, *, hang: int = 0, **style: Any) -> None:
    """Say `text`, wrapped to the terminal, with all lines but the first indented by `hang`."""
    width = min(shutil.get_terminal_size((100, 24)).columns, _WIDEST_TEXT)
    wrapper = textwrap.TextWrapper(width, "", " " * hang, break_long_words=False, break_on_hyphens=False)
    say(wrapper.fill(text), **style)


def check_target(path: Path, *suffixes: str) -> None:
    """A slip in the order of arguments must not write over the conversation or its database."""
    if path.is_file() and path.stat().st_size and path.suffix.lower() not in suffixes:
        raise InvalidInput(
            f"{path} exists and is not a {suffixes[0]} file, so it was kept. Name another file."
        )
    if not path.parent.is_dir():
        raise InvalidInput(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")


def write(path: Path, text: str) -> None:
    try:
        path.touch(mode=0o600)  # It holds the text of a conversation, like the database.
        path.write_text(text, encoding="utf-8", newline="\n")
    except OSError as error:
        raise InvalidInput(f"Cannot write {path}: {error.strerror}. Name another file.") from None
