"""Tools with which a model reaches past its view."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, tool
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command

from threadview.langgraph.call import current_thread
from threadview.memory import Memory
from threadview.view.graph_state import PREPENDED, state_in

_NOTE_CHARACTERS = 400


def memory_tools(memory: Memory, *, notes: bool = False) -> list[BaseTool]:
    """`search_thread`, `read_message` and, with `notes`, `save_note`. For a hand-built graph."""
    return [*thread_tools(memory), *([note_tool()] if notes else [])]


def thread_tools(memory: Memory) -> list[BaseTool]:
    @tool
    def search_thread(query: str, runtime: ToolRuntime[Any, Any]) -> str:
        """Search this conversation's earlier messages, including parts no longer shown."""
        return memory.search(
            _as_numbered(runtime.state), state_in(runtime.state), query=query, thread=current_thread()
        )

    @tool
    def read_message(message: int, runtime: ToolRuntime[Any, Any], start: int = 0) -> str:
        """Read a stored message by its number, one page from character `start`."""
        return memory.read(
            _as_numbered(runtime.state),
            state_in(runtime.state),
            message=message,
            start=start,
            thread=current_thread(),
        )

    return [search_thread, read_message]


def _as_numbered(state: Mapping[str, Any]) -> list[Any]:
    """The thread, with each message at the number by which the model's view referred to it."""
    shift = state_in(state).get(PREPENDED, 0)
    blanks = [{"role": "user", "content": ""}] * max(shift, 0)
    return [*blanks, *state["messages"][max(-shift, 0) :]]


def note_tool() -> BaseTool:
    @tool
    def save_note(key: str, text: str, runtime: ToolRuntime[Any, Any]) -> Command[Any] | str:
        """Save a short note that stays visible to you. The same key replaces it; empty text deletes it."""
        if (size := len(key) + len(text)) > _NOTE_CHARACTERS:
            return f"Not saved: the note has {size} characters. Shorten it to {_NOTE_CHARACTERS} or fewer."
        result = ToolMessage(
            "Saved." if text else "Deleted.", tool_call_id=runtime.tool_call_id, name="save_note"
        )
        return Command(update={"model_notes": {key: text or None}, "messages": [result]})

    return save_note
