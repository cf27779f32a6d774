"""The `threadview` command. Each subcommand is one module, imported only when it is run."""

import importlib
import io
import os
import sys

import click

from threadview.cli.terminal import one_line
from threadview.errors import ThreadviewError

COMMANDS = {
    "fit": "Show the view that the next call would be sent.",
    "replay": "Show what threadview would save on a session, and what it would lack.",
    "explain": "Say what became of a piece of text, and why.",
    "threads": "List, show, export and delete stored threads.",
    "count": "Count the input tokens of a request.",
    "budget": "Work out how much of a context window is left for history.",
    "proxy": "Give any client views, through a base URL.",
    "run": "Run a command with a proxy of its own, and say what was saved.",
    "chat": "Talk to an agent that remembers within a budget.",
    "demo": "Watch the memory at work in a short conversation.",
    "env": "Show, allow or ignore this folder's .env.",
}


class _LazyGroup(click.Group):
    """Imports a subcommand only to run it, and turns the library's errors into exit codes."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"threadview.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        if os.environ.get("NO_COLOR"):
            ctx.color = False
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # A pipe on Windows cannot encode most of Unicode.
        try:
            return super().invoke(ctx)
        except ThreadviewError as error:
            raise click.ClickException(one_line(error)) from None
        except (KeyboardInterrupt, click.Abort):
            click.echo(err=True)
            ctx.exit(130)


@click.group(
    cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="threadview", message="threadview %(version)s")
def main() -> None:
    """Keep the whole thread. Send each model call a view that fits.

    \b
    Examples:
      threadview replay --example agent
      threadview replay chat.json --budget 4000 --html replay.html
      threadview explain chat.json --budget 4000 --find "order 4417"
    """
