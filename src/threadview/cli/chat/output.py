"""Replies go to standard output, and everything about them to standard error."""

import click

from threadview.cli.common import inert, one_line


def say(text: str, *, newline: bool = True) -> None:
    click.echo(inert(text), nl=newline)


def note(text: str) -> None:
    click.echo(click.style(inert(text), dim=True), err=True)


def complain(error: Exception) -> None:
    click.echo(f"Error: {one_line(error)}", err=True)
