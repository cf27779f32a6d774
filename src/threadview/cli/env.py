"""`threadview env`."""

import click

from threadview.cli.output import say
from threadview.errors import InvalidInput


@click.command("env")
@click.argument("choice", required=False, type=click.Choice(["allow", "ignore"]))
def command(choice: str | None) -> None:
    """Show this folder's .env, or say whether the chat, the demo and the served graphs may use it.

    A .env can choose where your key and your text are sent, so allow only one that you wrote or have read.
    After a change to its settings, it must be allowed again.

    \b
    Examples:
      threadview env
      threadview env allow
    """
    from threadview.agents.env_file import Decision, folder_file, user_file

    folder = folder_file()
    if choice == "allow" and folder.fault:
        raise InvalidInput(folder.fault)
    has_settings = folder.variables or folder.fault
    if choice and not has_settings:
        raise InvalidInput(f"There are no settings in {folder.path}. Run this in the folder that has them.")
    if choice:
        folder.decide(Decision.ALLOWED if choice == "allow" else Decision.IGNORED)
    folder.check_readable()
    say(f"{folder.path}: {folder.decision if has_settings else 'no settings'}")
    for line in folder.listing():
        say(f"  {line}")
    if not choice:
        say(f"Settings for every folder go in {user_file().path}")
