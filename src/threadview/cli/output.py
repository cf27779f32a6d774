"""Text, JSON, progress and files, as the reporting commands write them."""

import base64
import json
import math
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click

from threadview.cli.terminal import inert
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

_WIDEST_TEXT = 100
_LONG_WORK = 200


def say(text: str = "", **style: Any) -> None:
    click.secho(inert(text), **style)


def json_text(data: object) -> str:
    """JSON in ASCII, which is inert in a terminal and the same in every encoding."""
    return json.dumps(_as_strict_json(data), indent=2)


def _as_strict_json(data: object) -> object:
    """A checkpoint can hold what JSON cannot: bytes, also as keys, and numbers that are not finite."""
    if isinstance(data, dict):
        return {str(_as_strict_json(key)): _as_strict_json(item) for key, item in data.items()}
    if isinstance(data, list | tuple):
        return list(map(_as_strict_json, data))
    if isinstance(data, bytes):
        return base64.b64encode(data).decode()
    return None if isinstance(data, float) and not math.isfinite(data) else data


def print_json(data: object) -> None:
    click.echo(json_text(data))


def progress(items: Iterable[T], length: int, label: str) -> Iterator[T]:
    with progress_bar(length, label) as advance:
        for item in items:
            yield item
            advance(1)


@contextmanager
def progress_bar(length: int, label: str) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the steps just done, of `length`. Only long work shows a bar."""
    hidden = length < _LONG_WORK or not sys.stderr.isatty()
    steps = max(length // 200, 1)
    with click.progressbar(
        length=length, label=label, hidden=hidden, file=sys.stderr, update_min_steps=steps
    ) as bar:
        yield bar.update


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
