"""One model call in a graph: make the view, send it, and try a smaller one if it is refused as too long."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.exceptions import ContextOverflowError
from langchain_core.runnables import RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
from langgraph.config import get_config, get_stream_writer

from threadview.errors import ContextTooLarge, InvalidInput
from threadview.memory import Memory, Request
from threadview.view.view import View

_RETRY_SHARES = (0.7, 0.5, 0.33)
"""Each retry keeps this share of what could be trimmed from the request that was refused."""

_TOO_LONG = re.compile(
    "context_length_exceeded|maximum context length is|exceeds the context window|exceed the configured limit"
    "|prompt is too long|exceeds the maximum number of tokens allowed|input is too long|too many input tokens"
    "|too large for model with|longer than the context length|exceeds the available context size"
    "|exceed context limit",
    re.IGNORECASE,
)


class ModelCall:
    """`model` is ready to invoke. `settings` are any that it was just bound with, as they were given."""

    def __init__(
        self,
        memory: Memory,
        model: Any,
        settings: Mapping[str, Any],
        messages: Sequence[Any],
        state: Mapping[str, Any],
        request: Request,
    ) -> None:
        self._memory, self._messages, self._state = memory, messages, state.get("memory")
        self._model = model
        settings = {**_bound_settings(model), **settings}
        if held := next(filter(settings.get, ("previous_response_id", "conversation")), None):
            raise InvalidInput(
                f"`{held}` makes the server add its own copy of the thread, past the budget. Remove it."
            )
        self._request: Request = {
            "model": model,
            "tools": settings.get("tools"),
            "tool_choice": settings.get("tool_choice"),
            "response_format": settings.get("response_format"),
            "pins": state.get("pins"),
            "task": state.get("task"),
            "notes": state.get("model_notes"),
            "thread": current_thread(),
            **request,
        }
        self._refusals: list[Exception] = []

    def run(self, *args: Any, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        """The reply and the state update. The arguments are those of `invoke`, after the messages."""
        while True:
            view = None
            try:
                view = self._memory.view(self._messages, self._state, **self._request)
                return self._finish(view, self._model.invoke(_prompt(view), *args, **kwargs))
            except Exception as error:
                self._tighten(view, error)

    async def arun(self, *args: Any, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        while True:
            view = None
            try:
                view = await self._memory.aview(self._messages, self._state, **self._request)
                return self._finish(view, await self._model.ainvoke(_prompt(view), *args, **kwargs))
            except Exception as error:
                self._tighten(view, error)

    def _finish(self, view: View, reply: Any) -> tuple[Any, dict[str, Any]]:
        if refused := len(self._refusals):
            view.report.warnings.append(f"The provider refused {refused} larger view(s) as too long.")
        state = view.record(getattr(reply, "usage_metadata", None))
        get_stream_writer()({"threadview": view.report.to_dict()})
        return reply, {"memory": state}

    def _tighten(self, view: View | None, error: Exception) -> None:
        if isinstance(error, ContextTooLarge) and self._refusals:
            # Nothing is left to trim, and the provider's message has its limit.
            raise self._refusals[-1] from None
        said = f"{error} {getattr(error, 'code', '')}"  # OpenAI's client leaves the code out of the message.
        too_long = isinstance(error, ContextOverflowError) or _TOO_LONG.search(said)
        if view is None or not too_long or len(self._refusals) == len(_RETRY_SHARES):
            raise error
        self._state = view.overflowed(_RETRY_SHARES[len(self._refusals)])
        self._refusals.append(error)


def current_thread() -> str | None:
    thread = get_config().get("configurable", {}).get("thread_id")
    return None if thread is None else str(thread)


def _bound_settings(model: Any) -> dict[str, Any]:
    if isinstance(model, RunnableWithFallbacks):
        return _bound_settings(model.runnable)
    if isinstance(model, RunnableBindingBase):
        return {**_bound_settings(model.bound), **model.kwargs}
    # Through `vars`, because a configurable model builds a whole client to answer for any attribute.
    return dict(vars(model).get("model_kwargs") or {})


def _prompt(view: View) -> list[Any]:
    """Under `use_previous_response_id`, a reply's id would bring in OpenAI's own copy of the thread."""
    return [_without_response_id(message) for message in view.messages]


def _without_response_id(message: Any) -> Any:
    metadata = getattr(message, "response_metadata", None)
    if metadata and str(metadata.get("id")).startswith("resp_"):
        others = {key: value for key, value in metadata.items() if key != "id"}
        return message.model_copy(update={"response_metadata": others})
    return message
