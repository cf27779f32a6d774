"""What the child processes of the saver's tests do: whole turns through `create_agent`."""

import itertools

from langchain.agents import create_agent
from langchain_core.language_models import SimpleChatModel

from threadview.langgraph import MemoryMiddleware
from threadview.langgraph.database import open_database


def question(name):
    """Long enough that most turns write a page."""
    return f"<{name}> " + "word " * 300


def answer(asked):
    return "Heard " + asked[asked.rindex("<", 0, asked.rindex("> word")) :][:900]


class Echo(SimpleChatModel):
    @property
    def _llm_type(self):
        return "echo"

    def _call(self, messages, *args, **options):
        return answer(messages[-1].text)


def agent_on(saver):
    return create_agent(
        Echo(), [], middleware=[MemoryMiddleware(budget=4_000, recall=False)], checkpointer=saver
    )


def ask(agent, thread, name):
    return agent.invoke({"messages": [question(name)]}, {"configurable": {"thread_id": thread}})["messages"]


def talk(location, life, report):
    """Report each finished turn, until killed."""
    with open_database(location) as saver:
        agent = agent_on(saver)
        for turn in itertools.count():
            ask(agent, "t", f"{life}/{turn}")
            report.send(f"{life}/{turn}")


def serve(location, worker, threads, rounds, barrier):
    """In each round every thread moves on to the next worker, whose cache is by then out of date."""
    with open_database(location) as saver:
        agent = agent_on(saver)
        for turn in range(rounds):
            for thread in threads[(worker + turn) % 4 :: 4]:
                seen = ask(agent, thread, f"{thread}/{turn}")[::2]
                assert [m.content for m in seen] == [question(f"{thread}/{n}") for n in range(turn + 1)]
            barrier.wait()
