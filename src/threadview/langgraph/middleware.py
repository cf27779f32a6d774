"""Memory for `create_agent`."""

import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, Any, Literal, cast

from langchain.agents.middleware.types import (
    AgentMiddleware,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    PrivateStateAttr,
)
from langchain_core.messages import AnyMessage, SystemMessage
from langgraph.types import Command

from threadview.formats import read
from threadview.langgraph import added_messages
from threadview.langgraph.call import ModelCall
from threadview.langgraph.standin_model import AgentCall, InterceptedRequest
from threadview.langgraph.state import MemoryChannels
from threadview.langgraph.tools import note_tool, thread_tools
from threadview.memory import Memory
from threadview.private_names import deep_agent_is_merging_middleware
from threadview.view.graph_state import PREPENDED, STATE_KEY
from threadview.view.request import Request
from threadview.view.view import Observer
from threadview.view.workspace import CACHE_MB

logger = logging.getLogger("threadview")

_TOOLS_SHARE = 0.15
"""By default, the search and read tools are offered only if they take at most this share of the budget."""
_LEAD_SHARE = 0.4
"""Messages that other middleware puts before the thread are kept if they take at most this share."""


class _MiddlewareState(MemoryChannels, total=False):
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

    state_schema = cast(Any, _MiddlewareState)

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
        has_readers = recall if memory_tools is None else memory_tools
        readers = thread_tools(self.memory) if has_readers else []
        # By description: earlier middleware may have copied a tool, and the agent's own may share its name.
        self._optional_tools = {reader.description for reader in readers} if memory_tools is None else set()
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
        sender = _ViewSender(self.memory, request.state)
        return sender.finish(handler(self._intercepted(request, sender)))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        sender = _ViewSender(self.memory, request.state)
        return sender.finish(await handler(self._intercepted(request, sender)))

    def _intercepted(self, request: ModelRequest[Any], sender: "_ViewSender") -> InterceptedRequest:
        fields: dict[str, Any] = {**vars(request), "tools": self._offered(request), "sender": sender}
        return InterceptedRequest(**fields)

    def _offered(self, request: ModelRequest[Any]) -> list[Any]:
        """The request's tools, without our optional ones if there are no others or too little room."""
        others = [
            tool for tool in request.tools if getattr(tool, "description", None) not in self._optional_tools
        ]
        if not others or len(others) == len(request.tools):
            return others
        meter = self.memory.meter(request.model)
        added = meter.request(tools=request.tools).upper - meter.request(tools=others).upper
        return request.tools if added <= self.memory.budget_for(request.model) * _TOOLS_SHARE else others


class _ViewSender:
    """Sends each model call of one step as a view, and keeps the state that the last of them leaves."""

    def __init__(self, memory: Memory, state: Mapping[str, Any]) -> None:
        self._memory, self._state = memory, state
        self._update: dict[str, Any] = {}
        self._prepended = 0

    def send(self, call: AgentCall, *args: Any, **kwargs: Any) -> Any:
        reply, self._update = self._model_call(call).run(*args, **kwargs)
        return reply

    async def asend(self, call: AgentCall, *args: Any, **kwargs: Any) -> Any:
        reply, self._update = await self._model_call(call).arun(*args, **kwargs)
        return reply

    def finish(self, response: ModelResponse[Any]) -> ExtendedModelResponse[Any]:
        if not self._update and any(getattr(reply, "usage_metadata", None) for reply in response.result):
            logger.warning(
                "Middleware listed after MemoryMiddleware answered without a view. If it called a model, "
                "make it pass on `request.override(...)`, or list MemoryMiddleware after it."
            )
        update = dict(self._update)
        if update and self._prepended:
            update[STATE_KEY] = update[STATE_KEY] | {PREPENDED: self._prepended}
        return ExtendedModelResponse(response, Command(update=update) if update else None)

    def _model_call(self, call: AgentCall) -> ModelCall:
        parts = added_messages.split(call.messages, self._state["messages"])
        # What stands in place of stored messages may be the question itself, rewritten.
        lead, rest = ([], parts.before) if parts.skipped else self._split_front(parts.before, call.model)
        self._prepended = len(rest) - parts.skipped
        request: Request = {"system": self._system(call), "lead": lead, "tail": parts.after}
        return ModelCall(self._memory, call.model, call.settings, rest + parts.thread, self._state, request)

    def _split_front(self, front: list[AnyMessage], model: Any) -> tuple[list[AnyMessage], list[AnyMessage]]:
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

    def _system(self, call: AgentCall) -> SystemMessage | None:
        # Caching middleware may turn the text into a block part-way through a thread. The pins would then
        # move to a block of their own, and Claude's thinking is bound to the form that it saw.
        system = call.system
        if (
            system
            and isinstance(system.content, str)
            and self._memory.meter(call.model).rules.maker == "anthropic"
        ):
            return system.model_copy(update={"content": [{"type": "text", "text": system.content}]})
        return system
