"""One model call in a graph: make the view, send it, and try a smaller one if it is refused as too long."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, TypeVar

from langchain_core.exceptions import ContextOverflowError
from langchain_core.runnables import RunnableBinding
from langgraph.config import get_config, get_stream_writer

from threadview.errors import ContextTooLarge, InvalidInput
from threadview.memory import Memory, Request
from threadview.view.view import View

T = TypeVar("T")

_RETRY_SHARES = (0.7, 0.5, 0.33)
"""Each retry keeps this share of what could be trimmed from the request that was refused."""

_TOO_LONG = re.compile(
    "context_length_exceeded|maximum context length is|exceeds the context window|exceed the configured limit"
    "|prompt is too long|exceeds the maximum number of tokens allowed|input is too long|too many input tokens"
    "|too large for model with|longer than the context length|exceeds the available context size",
    re.IGNORECASE,
)


class ModelCall:
    def __init__(
        self, memory: Memory, messages: Sequence[Any], state: Mapping[str, Any], request: Request
    ) -> None:
        thread = get_config().get("configurable", {}).get("thread_id")
        self._memory, self._messages, self._state = memory, messages, state.get("memory")
        self._request: Request = {
            "pins": state.get("pins"),
            "task": state.get("task"),
            "notes": state.get("model_notes"),
            "thread": None if thread is None else str(thread),
            **request,
        }
        self._refusals: list[Exception] = []

    def run(self, send: Callable[[View], T]) -> tuple[View, T]:
        while True:
            view = None
            try:
                view = self._memory.view(self._messages, self._state, **self._request)
                return view, send(view)
            except Exception as error:
                self._tighten(view, error)

    async def arun(self, send: Callable[[View], Awaitable[T]]) -> tuple[View, T]:
        while True:
            view = None
            try:
                view = await self._memory.aview(self._messages, self._state, **self._request)
                return view, await send(view)
            except Exception as error:
                self._tighten(view, error)

    def finish(self, view: View, reply: Any) -> dict[str, Any]:
        """Record the bill, stream the report, and return the state update."""
        if self._refusals:
            view.report.warnings.append(
                f"The provider refused {len(self._refusals)} larger view(s) as too long."
            )
        state = view.record(getattr(reply, "usage_metadata", None))
        get_stream_writer()({"threadview": view.report.to_dict()})
        return {"memory": state}

    def _tighten(self, view: View | None, error: Exception) -> None:
        if isinstance(error, ContextTooLarge) and self._refusals:
            raise self._refusals[
                -1
            ] from None  # Nothing is left to trim; the provider's message has its limit.
        too_long = isinstance(error, ContextOverflowError) or _TOO_LONG.search(str(error))
        if view is None or not too_long or len(self._refusals) == len(_RETRY_SHARES):
            raise error
        self._state = view.overflowed(_RETRY_SHARES[len(self._refusals)])
        self._refusals.append(error)


def without_server_history(model: Any, settings: Mapping[str, Any]) -> Any:
    """`model`, made to send the whole view. OpenAI would otherwise answer from its own copy of the thread."""
    for name in ("previous_response_id", "conversation"):
        if settings.get(name) or (getattr(model, "model_kwargs", None) or {}).get(name):
            raise InvalidInput(
                f"`{name}` makes the server add its own copy of the thread, past the budget. Remove it."
            )
    if isinstance(model, RunnableBinding):
        bound = without_server_history(model.bound, model.kwargs)
        return model if bound is model.bound else model.model_copy(update={"bound": bound})
    if getattr(model, "use_previous_response_id", False):
        return model.model_copy(update={"use_previous_response_id": False})
    return model
