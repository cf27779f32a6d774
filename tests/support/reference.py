"""Write docs/command-reference.md from the commands' own help: `python -m tests.support.reference`."""

from pathlib import Path

import click

from threadview.cli import main

PAGE = Path(__file__).parents[2] / "docs" / "command-reference.md"
INTRODUCTION = """# Command reference

The `--help` of every command. [The command line](command-line.md) explains how to use them.
To bring this page up to date, run `python -m tests.support.reference`.
"""


def contexts(command=main, name="threadview", parent=None):
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    yield context
    for child in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from contexts(command.get_command(context, child), child, context)


def reference():
    sections = (f"\n## {each.command_path}\n\n```text\n{each.get_help()}\n```\n" for each in contexts())
    return INTRODUCTION + "".join(sections)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
