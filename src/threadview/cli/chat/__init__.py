"""`threadview chat`."""

import secrets

import click

from threadview.cli.model_choice import model_name, model_option
from threadview.cli.options import Tokens


@click.command("chat")
@click.argument("message", required=False)
@model_option
@click.option(
    "--agent",
    type=click.Choice(["review", "research"]),
    default="review",
    show_default=True,
    help="The code-review assistant, or the research agent, which needs TAVILY_API_KEY.",
)
@click.option("--thread", metavar="ID", help="Resume this thread, or start one with this name.")
@click.option(
    "--db", metavar="PATH|URL", help="A SQLite file or a PostgreSQL URL. Default: your data folder."
)
@click.option(
    "--budget",
    type=Tokens(min=1),
    metavar="TOKENS",
    help="Input tokens for one call. Default: 32,000, or what the model's window allows. "
    "The embedded model gets 400 for review and 4,000 for research.",
)
@click.option(
    "--max-messages", type=click.IntRange(min=1), metavar="N", help="Also compact above N messages."
)
@click.option(
    "--oversize",
    type=click.Choice(["excerpt", "refuse"]),
    default="excerpt",
    show_default=True,
    help="What to do with a message that cannot fit whole.",
)
@click.option("--recall/--no-recall", default=True, help="Bring back old passages that a question needs.")
def command(
    message: str | None,
    model: str | None,
    agent: str,
    thread: str | None,
    db: str | None,
    budget: int | None,
    **options: object,
) -> None:
    """Talk to an agent that remembers within a budget. /help lists the commands.

    With MESSAGE, send it, followed by anything piped in, as one message and exit. Without it, each piped
    line is a message or a command, and the lines between two lines of \"\"\" are one message.

    \b
    Examples:
      threadview chat
      threadview chat --thread payments --model ollama:llama3.2 --budget 2000
      git diff | threadview chat --budget 4000 "Review this change."
      threadview chat --agent research --model openai:gpt-4.1-mini
    """
    from threadview.cli.chat.start import chosen_agent, open_chat, serve

    name, thread = model_name(model), thread or secrets.token_hex(4)
    with open_chat(chosen_agent(agent), name, thread, db, budget, options) as commands:
        serve(commands, message)
