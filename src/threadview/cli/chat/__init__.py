"""`threadview chat`."""

import importlib
import secrets
import sys
from typing import TYPE_CHECKING

import click

from threadview.cli.common import Tokens
from threadview.cli.model_choice import model_name, model_option

if TYPE_CHECKING:
    from threadview.cli.chat.commands import Commands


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
    from threadview import Memory, Monitor
    from threadview.agents.models import load_model
    from threadview.cli.chat.budget import default_budget
    from threadview.cli.chat.commands import Commands
    from threadview.cli.chat.conversation import LiveThread
    from threadview.cli.chat.output import note
    from threadview.cli.chat.saver import AwaitableSaver
    from threadview.langgraph.database import open_database

    name, thread = model_name(model), thread or secrets.token_hex(4)
    home = importlib.import_module(f"threadview.agents.{agent}")
    # What can fail at once comes before the model, which may be a long download.
    tools = [home.web_search_tool()] if agent == "research" else []
    with open_database(db) as saver:
        chat_model = load_model(name)
        asked = budget or default_budget(name, chat_model, embedded=home.BUDGET)
        window = (chat_model.profile or {}).get("max_input_tokens") or asked
        memory = Memory(budget=min(asked, window), model=chat_model)
        if (budget := memory.budget_for()) < asked:
            note(f"The budget is lowered to {budget:,} tokens, all that this model's window has room for.")
        monitor = Monitor()
        build = getattr(home, f"{agent}_agent")
        graph = build(
            chat_model, checkpointer=AwaitableSaver(saver), budget=budget, monitor=monitor, **options
        )
        with LiveThread(graph, thread) as conversation:
            commands = Commands(conversation, monitor, memory, home.INSTRUCTIONS, tools)
            conversation.check_ours()
            stored = len(conversation.state().get("messages", ()))
            note(f"{agent.capitalize()} agent on {name}, with a budget of {budget:,} tokens.")
            note(
                f"Resumed thread {thread}: {stored:,} messages."
                if stored
                else f"Thread {thread}. Resume it with --thread {thread}."
            )
            _serve(commands, message)


def _serve(commands: "Commands", message: str | None) -> None:
    """Take input from MESSAGE, a terminal or a pipe. Without a terminal, a failure sets the exit code."""
    from threadview.cli.chat import inputs
    from threadview.cli.chat.output import note

    if message is None and sys.stdin.isatty():
        note("/help lists the commands. Ctrl-D leaves.")
        commands.serve(inputs.typed(), interactive=True)
        return
    source = inputs.piped() if message is None else inputs.single(message)
    if not commands.serve(source, interactive=False):
        sys.exit(1)
