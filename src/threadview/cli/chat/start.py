"""Setting up a chat: its agent, its model, its thread and where its input comes from."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from langchain_core.tools import BaseTool

from threadview import Memory, Monitor
from threadview.agents import models, review
from threadview.agents.graph import AgentGraph
from threadview.cli.chat import inputs
from threadview.cli.chat.budget import default_budget, within_window
from threadview.cli.chat.commands import SlashCommands
from threadview.cli.chat.live_thread import LiveThread
from threadview.cli.chat.output import note
from threadview.cli.chat.saver import AwaitableSaver
from threadview.langgraph.database import open_database


class ChatAgent(NamedTuple):
    name: str
    build: Callable[..., AgentGraph]
    instructions: str
    tools: Sequence[BaseTool]
    embedded_budget: int
    """Its budget on the embedded model."""


def chosen_agent(name: str) -> ChatAgent:
    if name == "review":
        return ChatAgent("Review", review.review_agent, review.INSTRUCTIONS, [], review.BUDGET)
    from threadview.agents import research, search  # `langchain.agents` is slow to import.

    tools = [search.web_search_tool()]
    return ChatAgent("Research", research.research_agent, research.INSTRUCTIONS, tools, research.BUDGET)


@contextmanager
def open_chat(
    agent: ChatAgent,
    model_name: str,
    thread: str,
    db: str | None,
    budget: int | None,
    options: Mapping[str, object],
) -> Iterator[SlashCommands]:
    """The chat on `thread`, ready for input. `options` are those of `Memory`."""
    # The database can fail at once, so it comes before the model, which may be a long download.
    with open_database(db) as saver:
        model, monitor = models.load_model(model_name), Monitor()
        asked = budget or default_budget(model_name, model, embedded=agent.embedded_budget)
        budget = within_window(asked, model)
        graph = agent.build(
            model, checkpointer=AwaitableSaver(saver), budget=budget, monitor=monitor, **options
        )
        with LiveThread(graph, thread) as live:
            live.check_ours()
            stored = len(live.state().get("messages", ()))
            note(f"{agent.name} agent on {model_name}, with a budget of {budget:,} tokens.")
            if stored:
                note(f"Resumed thread {thread}: {stored:,} messages.")
            else:
                note(f"Thread {thread}. Resume it with --thread {thread}.")
            memory = Memory(budget=budget, model=model)
            yield SlashCommands(live, monitor, memory, agent.instructions, agent.tools)


def serve(commands: SlashCommands, message: str | None) -> None:
    """Take input from MESSAGE, a terminal or a pipe. Without a terminal, a failure sets the exit code."""
    if message is None and sys.stdin.isatty():
        note("/help lists the commands. Ctrl-D leaves.")
        commands.serve(inputs.typed(), interactive=True)
        return
    source = inputs.piped() if message is None else inputs.single(message)
    if not commands.serve(source, interactive=False):
        sys.exit(1)
