"""One model call in a graph: what the graph's state and a LangChain model give to `session.exchange`."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from langchain_core.runnables import RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
from langgraph.config import get_config

from threadview.errors import InvalidInput
from threadview.formats import held_history, is_overflow, read
from threadview.formats.retention import retention_of_settings
from threadview.langgraph.announce import aannounce, announce
from threadview.langgraph.state import GraphState
from threadview.memory import Memory
from threadview.session import blocking, exchange, finish
from threadview.view.report import Report
from threadview.view.request import Request
from threadview.view.view import View

_BODY_FIELDS = ("extra_body", "prompt_cache_options", "prompt_cache_retention")


class ModelCall:
    """Sends a view of `messages` to `model`, announces the report, and gives the graph's update.

    Args:
        model: Ready to invoke.
        settings: Any that `model` was just bound with, as they were given.
        state: The graph's state, for the task, the pins, the notes and the view's state.
        request: More arguments for `Memory.view`.
    """

    def __init__(
        self,
        memory: Memory,
        model: Any,
        settings: Mapping[str, Any],
        messages: Sequence[Any],
        state: Mapping[str, Any],
        request: Request,
    ) -> None:
        self._memory, self._messages, self._state = memory, messages, GraphState(state)
        self._model = model
        settings = {**_bound_settings(model), **settings}
        if held := held_history(settings):
            raise InvalidInput(
                f"`{held}` makes the server add its own copy of the thread, past the budget. Remove it."
            )
        self._request: Request = {
            "model": model,
            "tools": settings.get("tools"),
            "tool_choice": settings.get("tool_choice"),
            "response_format": settings.get("response_format"),
            "pins": self._state.pins,
            "task": self._state.task,
            "notes": self._state.notes,
            "thread": current_thread(),
            "compact": _is_asked_to_compact(messages),
            "cache_seconds": retention_of_settings(settings),
            **request,
        }

    def run(self, *args: Any, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        """The reply and the state update. The arguments are those of `invoke`, after the messages."""
        make_view, invoke = blocking(self._memory.view), blocking(self._model.invoke)
        return finish(self._call(make_view, invoke, blocking(announce), args, kwargs))

    async def arun(self, *args: Any, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        return await self._call(self._memory.aview, self._model.ainvoke, aannounce, args, kwargs)

    async def _call(
        self,
        make_view: Callable[..., Awaitable[View]],
        invoke: Callable[..., Awaitable[Any]],
        tell: Callable[[Report], Awaitable[None]],
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
    ) -> tuple[Any, dict[str, Any]]:
        view, reply = await exchange(
            self._state.view_state,
            lambda state: make_view(self._messages, state, **self._request),
            lambda view: invoke(_prompt(view), *args, **kwargs),
            is_overflow,
        )
        state = view.record(reply if hasattr(reply, "usage_metadata") else None)
        await tell(view.report)
        return reply, self._state.update(state)


def current_thread() -> str | None:
    thread = get_config().get("configurable", {}).get("thread_id")
    return None if thread is None else str(thread)


def _is_asked_to_compact(messages: Sequence[Any]) -> bool:
    """A run's config holds for all its calls, but only the one that follows the user's message compacts."""
    asked = get_config().get("configurable", {}).get("threadview_compact")
    return bool(asked and messages) and read(messages[-1]).role == "user"


def _bound_settings(model: Any) -> dict[str, Any]:
    if isinstance(model, RunnableWithFallbacks):
        return _bound_settings(model.runnable)
    if isinstance(model, RunnableBindingBase):
        return {**_bound_settings(model.bound), **model.kwargs}
    # Through `vars`, because a configurable model builds a whole client to answer for any attribute.
    fields = vars(model)
    own = {name: fields[name] for name in _BODY_FIELDS if fields.get(name)}
    return own | dict(fields.get("model_kwargs") or {})


def _prompt(view: View) -> list[Any]:
    """The view's messages, without the ids that `use_previous_response_id` would fetch OpenAI's copy by."""
    return [_without_response_id(message) for message in view.messages]


def _without_response_id(message: Any) -> Any:
    metadata = getattr(message, "response_metadata", None)
    if metadata and str(metadata.get("id")).startswith("resp_"):
        others = {key: value for key, value in metadata.items() if key != "id"}
        return message.model_copy(update={"response_metadata": others})
    return message
