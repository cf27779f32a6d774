"""A long working session to play against the server: tools, parallel calls, images, pastes and pins."""

import asyncio
import base64
import functools
import io
from typing import NamedTuple

from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from PIL import Image

from tests.support.provider_server.common import Reply
from tests.support.threads import prose
from threadview import Memory
from threadview.langgraph import MemoryMiddleware, ThreadState, model_node

SYSTEM = "You review releases. Read the files before you answer."
CONFIG = {"configurable": {"thread_id": "release"}, "recursion_limit": 200}
FACT = "The staging database moves to the Lisbon rack on the ninth."


@functools.cache
def picture():
    Image.new("RGB", (320, 240), "teal").save(file := io.BytesIO(), "PNG")
    url = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


@tool
def read_file(words: int, note: str = "") -> str:
    """Read a file of the release."""
    return prose(words, words) if words else ""


@tool
def screenshot() -> list:
    """Take a picture of the dashboard."""
    return [{"type": "text", "text": "The dashboard."}, picture()]


TOOLS = [read_file, screenshot]


def reads(*sizes, text="", note=""):
    return Reply(text, [("read_file", {"words": size, "note": note}) for size in sizes])


class Turn(NamedTuple):
    question: str | list
    steps: tuple = ()
    pins: dict | None = None


def turns():
    yield Turn(f"Please note this. {FACT}", pins={"freeze": "No merges after noon."})
    yield Turn("Read the change log.", (reads(200, text="Let me read it."),))
    yield Turn("Compare the three reports.", (reads(150, 0, 250), reads(100, 120, text="Two more.")))
    yield Turn([{"type": "text", "text": "What is wrong in this chart?"}, picture()])
    yield Turn("Read the build log.", (reads(9_000), reads(80)), {"freeze": "No merges after two."})
    yield Turn("Go through every module.", tuple(reads(300 + n, text="Next." * (n % 2)) for n in range(12)))
    yield Turn(f"Is this contract fine?\n{prose(6_000, 1)}", (reads(50),))
    yield Turn("Show me the dashboard.", (Reply("", [("screenshot", {}), *reads(60).calls]),))
    yield Turn("File your notes.", (reads(20, 30, text=prose(3_000, 2), note=prose(5_000, 3)), reads(40)))
    yield Turn("Check all the locales.", (reads(*range(100, 170), text="All at once."), reads(30)))
    yield Turn("Thank you. Anything else?", pins={"freeze": None, "owner": "Ana signs off."})
    yield Turn("Which rack does the staging database move to?")


def broken_history():
    """Every way in which a stored thread goes wrong, short of being unreadable."""

    def calling(*ids, content=""):
        return AIMessage(
            content, tool_calls=[{"name": "read_file", "args": {"words": 1}, "id": i} for i in ids]
        )

    malformed = {"name": "read_file", "args": '{"words": ', "id": "cut", "error": None}
    return [
        AIMessage("Hello, I spoke first."),
        ToolMessage("A result without a call.", tool_call_id="lost"),
        HumanMessage(""),
        calling("a"),
        HumanMessage("Never mind that."),
        AIMessage(""),
        HumanMessage([{"type": "text", "text": " "}, {"type": "text", "text": "Try again."}]),
        AIMessage("I will."),
        calling("a", "functions.read_file:1"),
        ToolMessage("", tool_call_id="functions.read_file:1", status="error"),
        HumanMessage("An interruption."),
        ToolMessage("A late result.", tool_call_id="a"),
        ToolMessage("The same result again.", tool_call_id="a"),
        AIMessage("", invalid_tool_calls=[malformed]),
        ToolMessage("Bad arguments.", tool_call_id="cut"),
        calling("b", "b", content=" "),
        ToolMessage("One.", tool_call_id="b"),
        ToolMessage("Two.", tool_call_id="b"),
        AIMessage("That is all."),
    ]


def agent(model, /, *, before=(), after=(), saver=None, **options):
    middleware = [*before, MemoryMiddleware(**options), *after]
    return create_agent(
        model, TOOLS, system_prompt=SYSTEM, middleware=middleware, checkpointer=saver or InMemorySaver()
    )


def graph(model, /, *, saver=None, **options):
    builder = StateGraph(ThreadState)
    builder.add_node("respond", model_node(model, Memory(**options), system=SYSTEM, tools=TOOLS))
    builder.add_node("tools", ToolNode(TOOLS))
    builder.add_edge(START, "respond").add_edge("tools", "respond")
    builder.add_conditional_edges("respond", tools_condition)
    return builder.compile(checkpointer=saver or InMemorySaver())


async def aplay(server, app, session=None, *, how="invoke", **update):
    """Play each turn to its end. With `stream_mode="messages"` the client streams from the server."""
    for turn in turns() if session is None else session:
        server.plan.extend(turn.steps)
        given = {"messages": [HumanMessage(turn.question)], **update} | (
            {"pins": turn.pins} if turn.pins else {}
        )
        if how == "invoke":
            app.invoke(given, CONFIG)
        elif how == "ainvoke":
            await app.ainvoke(given, CONFIG)
        elif how == "stream":
            assert list(app.stream(given, CONFIG, stream_mode="messages"))
        else:
            assert [chunk async for chunk in app.astream(given, CONFIG, stream_mode="messages")]
        assert not server.plan, server.refusals


def play(*arguments, **options):
    asyncio.run(aplay(*arguments, **options))


def assert_accepted(server, budget):
    assert server.refusals == []
    assert 0 < max(exchange.prompt.tokens for exchange in server.log) <= budget
