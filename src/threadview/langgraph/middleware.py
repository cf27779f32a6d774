"""Memory for `create_agent`."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal, cast

from langchain.agents.middleware.types import (
    AgentMiddleware,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
)
from langchain.agents.structured_output import AutoStrategy, ProviderStrategy, ToolStrategy
from langgraph.types import Command

from threadview.langgraph.call import ModelCall, without_server_history
from threadview.langgraph.state import MemoryChannels
from threadview.langgraph.tools import note_tool, thread_tools
from threadview.memory import Memory, Request
from threadview.view.view import Observer, View

_TOOLS_SHARE = 0.15
"""Unasked, the search and read tools are offered only if they take at most this share of the budget."""


class MemoryMiddleware(AgentMiddleware[Any, Any]):
    """Sends each model call a view that fits, and leaves the stored thread as it is.

    List it last, so that it counts what other middleware adds to the request.
    It takes `Memory`'s options, and:

    Args:
        memory_tools: Whether to offer the model `search_thread` and `read_message`. By default they are
            offered to an agent that has other tools, when recall is on.
        notes: Whether to offer `save_note`, with which the model keeps its own notes.
    """

    state_schema = cast(Any, MemoryChannels)

    def __init__(
        self,
        *,
        budget: int | None = None,
        model: Any = None,
        max_messages: int | None = None,
        keep: float | None = None,
        oversize: Literal["excerpt", "refuse"] = "excerpt",
        recall: bool = True,
        embeddings: Any = None,
        summarizer: Any = None,
        counter: Any = None,
        monitor: Observer | None = None,
        memory_tools: bool | None = None,
        notes: bool = False,
    ) -> None:
        self.memory = Memory(
            budget=budget,
            model=model,
            max_messages=max_messages,
            keep=keep,
            oversize=oversize,
            recall=recall,
            embeddings=embeddings,
            summarizer=summarizer,
            counter=counter,
            monitor=monitor,
        )
        readers = thread_tools(self.memory) if memory_tools or (memory_tools is None and recall) else []
        self._unasked = readers if memory_tools is None else []
        self.tools = [*readers, *([note_tool()] if notes else [])]

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        request, call = self._begin(request)
        return _finish(call, *call.run(lambda view: handler(_with_view(request, view))))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        request, call = self._begin(request)
        return _finish(call, *await call.arun(lambda view: handler(_with_view(request, view))))

    def _begin(self, request: ModelRequest[Any]) -> tuple[ModelRequest[Any], ModelCall]:
        model = without_server_history(request.model, request.model_settings)
        request = request.override(model=model, tools=self._offered(request))
        sent: Request = {
            "model": model,
            "system": request.system_message,
            "tools": request.tools,
            "tool_choice": request.tool_choice,
        }
        return request, ModelCall(
            self.memory, request.messages, request.state, sent | _output_schema(request)
        )

    def _offered(self, request: ModelRequest[Any]) -> list[Any]:
        others = [tool for tool in request.tools if not any(tool is own for own in self._unasked)]
        if not others or len(others) == len(request.tools):
            return others
        meter = self.memory.meter(request.model)
        added = meter.request(tools=request.tools).upper - meter.request(tools=others).upper
        return request.tools if added <= self.memory.budget_for(request.model) * _TOOLS_SHARE else others


def _output_schema(request: ModelRequest[Any]) -> Request:
    """What structured output adds to the request after all middleware has run."""
    strategy: Any = request.response_format
    if strategy is None:
        return {}
    if isinstance(strategy, ProviderStrategy | ToolStrategy):
        strategies = [strategy]
    else:
        schema = strategy.schema if isinstance(strategy, AutoStrategy) else strategy
        native = (getattr(request.model, "profile", None) or {}).get("structured_output")
        # The agent also weighs the model's name and tools. Where that could tip its choice, count both forms.
        strategies = [ProviderStrategy(schema)] + (
            [] if native and not request.tools else [ToolStrategy(schema)]
        )
    added: Request = {}
    for each in strategies:
        if isinstance(each, ProviderStrategy):
            added["response_format"] = each.to_model_kwargs()["response_format"]
        else:
            specs = [
                {"name": spec.name, "description": spec.description, "parameters": spec.json_schema}
                for spec in each.schema_specs
            ]
            added["tools"] = [*request.tools, *({"type": "function", "function": spec} for spec in specs)]
            added["tool_choice"] = "required"
    return added


def _with_view(request: ModelRequest[Any], view: View) -> ModelRequest[Any]:
    has_system = bool(view.pieces) and view.pieces[0].entry.role == "system"
    return request.override(
        system_message=view.messages[0] if has_system else None, messages=view.messages[has_system:]
    )


def _finish(call: ModelCall, view: View, response: ModelResponse[Any]) -> ExtendedModelResponse[Any]:
    return ExtendedModelResponse(
        response, Command(update=call.finish(view, next(iter(response.result), None)))
    )
