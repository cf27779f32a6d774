"""Memory for `create_agent`."""

import logging
from collections.abc import Awaitable, Callable, Mapping
from itertools import takewhile
from typing import Annotated, Any, Literal, cast

from langchain.agents.middleware.types import (
    AgentMiddleware,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    PrivateStateAttr,
)
from langchain_core.messages import ToolMessage
from langgraph.types import Command

from threadview.formats import read
from threadview.langgraph.call import ModelCall
from threadview.langgraph.standin_model import Final, Intercepted
from threadview.langgraph.state import MemoryChannels
from threadview.langgraph.tools import note_tool, thread_tools
from threadview.memory import Memory
from threadview.private_names import deep_agent_is_merging_middleware
from threadview.view.graph_state import PREPENDED
from threadview.view.request import Request
from threadview.view.view import Observer
from threadview.view.workspace import CACHE_MB

logger = logging.getLogger("threadview")

_TOOLS_SHARE = 0.15
"""By default, the search and read tools are offered only if they take at most this share of the budget."""
_LEAD_SHARE = 0.4
"""Messages that other middleware puts before the thread are kept if they take at most this share."""


class _Channels(MemoryChannels, total=False):
    # `PrivateStateAttr` stops a deep agent from passing this between itself and its sub-agents. It is on
    # the dict's values because on the field it would also hide that field from the agent's input and output.
    threadview_memory: dict[str, Annotated[Any, PrivateStateAttr]]
    # Threads that 0.1.0 stored have the view's state here. Hidden from input and output, it leaves the name
    # free for a parent graph and for other middleware.
    memory: Annotated[Any, PrivateStateAttr]


class MemoryMiddleware(AgentMiddleware[Any, Any]):
    """Sends each model call a view that fits, and leaves the stored thread as it is.

    Wherever it is listed, the view is made last, so that it counts what other middleware adds.
    It takes `Memory`'s options, and:

    Args:
        memory_tools: Whether to offer the model `search_thread` and `read_message`. By default they are
            offered to an agent that has other tools, when recall is on.
        notes: Whether to offer `save_note`, with which the model keeps its own notes.
    """

    state_schema = cast(Any, _Channels)

    def __init__(
        self,
        *,
        budget: int | None = None,
        model: Any = None,
        max_messages: int | None = None,
        keep: float | None = None,
        oversize: Literal["excerpt", "refuse"] = "excerpt",
        working_memory: bool | None = None,
        recall: bool = True,
        embeddings: Any = None,
        summarizer: Any = None,
        tool_results: Mapping[str, Literal["keep", "drop"]] | None = None,
        counter: Any = None,
        monitor: Observer | None = None,
        cache_mb: float = CACHE_MB,
        memory_tools: bool | None = None,
        notes: bool = False,
    ) -> None:
        self.memory = Memory(
            budget=budget,
            model=model,
            max_messages=max_messages,
            keep=keep,
            oversize=oversize,
            working_memory=working_memory,
            recall=recall,
            embeddings=embeddings,
            summarizer=summarizer,
            tool_results=tool_results,
            counter=counter,
            monitor=monitor,
            cache_mb=cache_mb,
        )
        readers = thread_tools(self.memory) if memory_tools or (memory_tools is None and recall) else []
        self._unasked = {reader.description for reader in readers if memory_tools is None}
        self.tools = [*readers, *([note_tool()] if notes else [])]

    @property
    def name(self) -> str:
        if deep_agent_is_merging_middleware():
            return "SummarizationMiddleware"  # It replaces its own middleware of this name.
        # deepagents has a class called MemoryMiddleware too, which loads AGENTS.md files.
        return "ThreadviewMiddleware" if super().name == "MemoryMiddleware" else super().name

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        sender = _Sender(self.memory, request.state)
        return sender.finish(handler(self._intercepted(request, sender)))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        sender = _Sender(self.memory, request.state)
        return sender.finish(await handler(self._intercepted(request, sender)))

    def _intercepted(self, request: ModelRequest[Any], sender: "_Sender") -> Intercepted:
        fields: dict[str, Any] = {**vars(request), "tools": self._offered(request), "sender": sender}
        return Intercepted(**fields)

    def _offered(self, request: ModelRequest[Any]) -> list[Any]:
        # By description: earlier middleware may have copied a tool, and the agent's own may share its name.
        others = [tool for tool in request.tools if getattr(tool, "description", None) not in self._unasked]
        if not others or len(others) == len(request.tools):
            return others
        meter = self.memory.meter(request.model)
        added = meter.request(tools=request.tools).upper - meter.request(tools=others).upper
        return request.tools if added <= self.memory.budget_for(request.model) * _TOOLS_SHARE else others


class _Sender:
    """Makes the calls of one step, and keeps the state that the last of them leaves."""

    def __init__(self, memory: Memory, state: Mapping[str, Any]) -> None:
        self._memory, self._state = memory, state
        self._update: dict[str, Any] = {}
        self._prepended = 0

    def send(self, final: Final, *args: Any, **kwargs: Any) -> Any:
        reply, self._update = self._call(final).run(*args, **kwargs)
        return reply

    async def asend(self, final: Final, *args: Any, **kwargs: Any) -> Any:
        reply, self._update = await self._call(final).arun(*args, **kwargs)
        return reply

    def finish(self, response: ModelResponse[Any]) -> ExtendedModelResponse[Any]:
        if not self._update and any(getattr(reply, "usage_metadata", None) for reply in response.result):
            logger.warning(
                "Middleware listed after MemoryMiddleware answered without a view. If it called a model, "
                "make it pass on `request.override(...)`, or list MemoryMiddleware after it."
            )
        extra = {PREPENDED: self._prepended} if self._prepended else {}
        update = {key: state | extra for key, state in self._update.items()}
        return ExtendedModelResponse(response, Command(update=update) if update else None)

    def _call(self, final: Final) -> ModelCall:
        start, skipped = _start_of_thread(final.messages, self._state["messages"])
        end = _end_of_thread(final.messages, self._state["messages"])
        front = final.messages[:start]
        # In place of stored messages, it may be the question itself, rewritten.
        lead, rest = ([], front) if skipped else self._split_front(front, final.model)
        self._prepended = len(rest) - skipped
        request: Request = {"system": self._system(final), "lead": lead, "tail": final.messages[end:]}
        messages = rest + final.messages[start:end]
        return ModelCall(self._memory, final.model, final.settings, messages, self._state, request)

    def _split_front(self, front: list[Any], model: Any) -> tuple[list[Any], list[Any]]:
        """What other middleware put before the thread: the messages that always stay, and the rest.

        System messages stay anyway, as instructions. Too large a front is cut like the thread's own turns.
        """
        entries = [read(message) for message in front]
        turns = [entry for entry in entries if entry.role != "system"]
        if not turns:
            return [], front
        meter = self._memory.meter(model)
        tokens = sum(meter.entry(entry, current_turn=True).upper for entry in turns)
        if tokens > self._memory.budget_for(model) * _LEAD_SHARE:
            return [], front
        pairs = list(zip(front, entries, strict=True))
        systems = [message for message, entry in pairs if entry.role == "system"]
        return [message for message, entry in pairs if entry.role != "system"], systems

    def _system(self, final: Final) -> Any:
        # Caching middleware may turn the text into a block part-way through a thread. The pins would then
        # move to a block of their own, and Claude's thinking is bound to the form that it saw.
        system = final.system
        if (
            system
            and isinstance(system.content, str)
            and self._memory.meter(final.model).rules.maker == "anthropic"
        ):
            return system.model_copy(update={"content": [{"type": "text", "text": system.content}]})
        return system


def _start_of_thread(messages: list[Any], stored: list[Any]) -> tuple[int, int]:
    """How many messages other middleware put before the thread, and how many it took from its front."""
    if not (messages and stored) or messages[0] is stored[0]:
        return 0, 0
    numbers = {getattr(message, "id", None): number for number, message in enumerate(stored)}
    for position, message in enumerate(messages):
        if (each := getattr(message, "id", None)) and each in numbers:
            return position, numbers[each]
    return 0, 0


def _end_of_thread(messages: list[Any], stored: list[Any]) -> int:
    """Where the messages begin that other middleware appended for this call alone."""
    last = stored[-1] if stored else None
    last_id = getattr(last, "id", None)
    for end in range(len(messages), 0, -1):
        if messages[end - 1] is last or (last_id and getattr(messages[end - 1], "id", None) == last_id):
            # The agent itself appends the results of invalid calls, and stores them afterwards.
            return end + len(
                list(takewhile(lambda message: isinstance(message, ToolMessage), messages[end:]))
            )
    return len(messages)
