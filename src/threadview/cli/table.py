"""Plain tables, with no rules or borders, whose rows can be copied."""

import shutil
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import click

from threadview.cli.terminal import inert

_LEAST_WIDTH = 24
_MOST_PADDING = 40


class Coloured(NamedTuple):
    text: str
    colour: str | None = None


def table(header: Sequence[str], rows: Iterable[Sequence[str | Coloured]], align: str) -> None:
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


def _on_one_line(cell: str | Coloured, columns: int) -> Coloured:
    text, colour = cell if isinstance(cell, Coloured) else Coloured(cell)
    return Coloured(" ".join(inert(text[: 4 * columns]).split()), colour)


def _aligned(cell: Coloured, width: int, side: str, *, bold: bool) -> str:
    from rich.cells import cell_len, set_cell_size

    text = cell.text
    gap = " " * (width - cell_len(text))
    if side == "~" and cell_len(text) > width:
        text = set_cell_size(text, width - 1) + "…"
    styled = click.style(text, fg=cell.colour, bold=bold or None) if text else ""
    return gap + styled if side == ">" else styled + gap
