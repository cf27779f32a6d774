"""Replies go to standard output. These write everything about them to standard error."""

from threadview.cli.output import say
from threadview.cli.terminal import one_line


def note(text: str) -> None:
    say(text, dim=True, err=True)


def complain(error: Exception) -> None:
    say(f"Error: {one_line(error)}", err=True)
