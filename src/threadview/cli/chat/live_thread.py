"""One stored thread of one agent, a turn at a time."""

import asyncio
from collections.abc import Coroutine
from contextlib import aclosing
from datetime import datetime
from typing import Any, Self, TypeVar

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.graph import START

from threadview import Report, ThreadviewError
from threadview.agents.failures import database_failed, failed_turn
from threadview.cli.chat.output import note
from threadview.cli.output import say
from threadview.errors import InvalidInput

T = TypeVar("T")


class LiveThread:
    """Runs the graph on an event loop, because a sync run would go on with the reply after Ctrl-C."""

    def __init__(self, graph: Any, thread: str) -> None:
        self._graph = graph
        self._config = {"configurable": {"thread_id": thread}}
        self._runner = asyncio.Runner()
        self._unfinished: AIMessage | None = None
        self.compact_next = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._runner.close()

    def state(self) -> dict[str, Any]:
        return dict(self._run_on_database(self._graph.aget_state(self._config)).values)

    def check_ours(self) -> None:
        """Refuse a thread that has another application's state, which a new checkpoint would leave out."""
        checkpoint = self._run_on_database(self._graph.checkpointer.aget(self._config)) or {}
        values = checkpoint.get("channel_values", {})
        unknown = values.keys() - self._graph.channels.keys()
        # A deep agent keeps its messages as a series of writes, which only its own graph can put together.
        if "messages" in checkpoint.get("channel_versions", {}) and type(values.get("messages")) is not list:
            unknown.add("messages")
        if foreign := sorted(name for name in unknown if not name.startswith(("__", "branch:"))):
            raise InvalidInput(
                f"This thread holds another application's state ({', '.join(foreign)}), which the chat would "
                "drop. Name another --thread."
            )

    def update(self, **values: object) -> None:
        """Store `values` now, with no model call."""
        self._run_on_database(self._graph.aupdate_state(self._config, values, as_node=START))

    def send(self, text: str) -> None:
        """Store `text` and print the reply. If the turn does not finish, what was said is kept."""
        now = datetime.now().astimezone().isoformat(timespec="seconds")
        try:
            self._runner.run(self._turn(HumanMessage(text, additional_kwargs={"timestamp": now})))
        except Exception as error:
            raise ThreadviewError(failed_turn(error)) from error
        finally:
            if reply := self._end_reply():
                self._keep(reply)

    def _run_on_database(self, operation: Coroutine[object, object, T]) -> T:
        try:
            return self._runner.run(operation)
        except ThreadviewError:
            raise
        except Exception as error:
            raise database_failed(error) from error

    async def _turn(self, question: HumanMessage) -> None:
        compact, self.compact_next = self.compact_next, False
        events = self._graph.astream(
            {"messages": [question]},
            {"configurable": {**self._config["configurable"], "threadview_compact": compact}},
            stream_mode=["messages", "custom", "updates"],
            durability="sync",
        )
        async with aclosing(events):
            async for mode, event in events:
                if mode == "messages" and isinstance(event[0], AIMessage):
                    self._show_fragment(event[0])
                elif mode == "custom" and "threadview" in event:
                    self._end_reply()
                    report = Report.from_dict(event["threadview"])
                    for line in (f"[{report}]", *report.warnings):
                        note(line)
                elif mode == "updates":
                    for update in event.values():
                        _show_steps(update)

    def _show_fragment(self, fragment: AIMessage) -> None:
        if fragment.text:
            say(fragment.text, nl=False)
            before = self._unfinished.text if self._unfinished else ""
            self._unfinished = AIMessage(before + fragment.text, id=fragment.id)

    def _end_reply(self) -> AIMessage | None:
        reply, self._unfinished = self._unfinished, None
        if reply:
            say("")
        return reply

    def _keep(self, reply: AIMessage) -> None:
        # The model may have finished just before the interruption.
        if self.state()["messages"][-1].id != reply.id:
            self.update(messages=[reply])


def _show_steps(update: Any) -> None:
    for part in update if isinstance(update, list) else [update or {}]:
        for message in part.get("messages", ()):
            for call in getattr(message, "tool_calls", ()):
                note(f"{call['name']}({', '.join(map(repr, call['args'].values()))})")
            if isinstance(message, AIMessage) and not (message.text or message.tool_calls):
                note("The model's reply was empty.")
            if isinstance(message, ToolMessage) and message.status == "error":
                note(f"{message.name}: {' '.join(message.text.split())}")
