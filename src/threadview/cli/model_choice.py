"""`--model`, for the commands that call one."""

import os
import sys
from typing import TYPE_CHECKING

import click

from threadview.cli.output import say

if TYPE_CHECKING:
    from threadview.agents.env_file import EnvFile

model_option = click.option(
    "--model",
    metavar="PROVIDER:NAME",
    help="Such as gemini:gemini-2.5-flash, ollama:llama3.2, openai:gpt-4.1-mini, local:135m or a .gguf file. "
    "Default: THREADVIEW_MODEL, else local:1.7b, which runs in this process.",
)


def model_name(given: str | None) -> str:
    """The model to use. Loads the `.env` files that the user has allowed, for this and the provider's key."""
    from threadview.agents.env_file import MODEL_VARIABLE, Decision, folder_file, load_settings
    from threadview.agents.models import DEFAULT_MODEL

    folder = folder_file()
    if folder.variables and folder.decision is Decision.UNDECIDED and _at_a_terminal():
        folder.decide(Decision.ALLOWED if _user_allows(folder) else Decision.IGNORED)
    if note := load_settings(folder, given):
        say(note, err=True)
    return given or os.environ.get(MODEL_VARIABLE) or DEFAULT_MODEL


def _at_a_terminal() -> bool:
    """Piped text is never taken for an answer."""
    return sys.stdin.isatty() and sys.stderr.isatty()


def _user_allows(folder: "EnvFile") -> bool:
    say(f"{folder.path} can choose where your key and your text are sent. It sets:", err=True)
    for line in folder.listing():
        say(f"  {line}", err=True)
    return click.confirm("Use it? (`threadview env` changes your answer later.)", err=True)
