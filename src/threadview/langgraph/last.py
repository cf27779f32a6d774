"""Act on a request after all other middleware has, wherever in the list ours stands.

Later middleware may add to the prompt, replace it, choose tools or swap the model, and a deep agent always
puts some after the user's. So the request goes on with a stand-in model, which the agent binds and calls.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from langchain.agents.middleware.types import ModelRequest


class Final(NamedTuple):
    """A call as the agent would make it."""

    model: Any
    settings: dict[str, Any]
    """What `model` was bound with, the tool or schema for structured output included."""
    system: Any
    messages: list[Any]


class Sender(Protocol):
    def send(self, final: Final, *args: Any, **kwargs: Any) -> Any: ...

    async def asend(self, final: Final, *args: Any, **kwargs: Any) -> Any: ...


@dataclass(init=False)
class Intercepted(ModelRequest[Any]):
    """A request whose call goes through `sender`. So do those of all requests that are derived from it."""

    sender: Sender | None = None

    def __init__(self, *, sender: Sender, **fields: Any) -> None:
        super().__init__(**fields)
        vars(self).update(sender=sender, model=_StandIn(self.model, {}, self, sender))

    def __setattr__(self, name: str, value: Any) -> None:
        assert self.sender is not None
        super().__setattr__(name, _StandIn(value, {}, self, self.sender) if name == "model" else value)


class _StandIn:
    """The model in every way, so that other middleware can inspect it and make calls of its own."""

    def __init__(self, model: Any, settings: dict[str, Any], request: ModelRequest[Any], sender: Sender):
        self.__model: Any = model.__model if isinstance(model, _StandIn) else model
        self.__settings, self.__request, self.__sender = settings, request, sender

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.__model)  # Prompt-caching middleware asks `isinstance(model, ChatAnthropic)`.

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_StandIn__model"), name)

    def __eq__(self, other: object) -> bool:
        return bool(self.__model == other)

    def __repr__(self) -> str:
        return repr(self.__model)

    def __or__(self, other: Any) -> Any:
        return self.__model | other

    def bind(self, **settings: Any) -> "_StandIn":
        return self.__bound(self.__model.bind(**settings), settings)

    def bind_tools(self, tools: Sequence[Any], **settings: Any) -> "_StandIn":
        return self.__bound(self.__model.bind_tools(tools, **settings), settings | {"tools": tools})

    def invoke(self, input: Any, *args: Any, **kwargs: Any) -> Any:
        if final := self.__final(input):
            return self.__sender.send(final, *args, **kwargs)
        return self.__model.invoke(input, *args, **kwargs)

    async def ainvoke(self, input: Any, *args: Any, **kwargs: Any) -> Any:
        if final := self.__final(input):
            return await self.__sender.asend(final, *args, **kwargs)
        return await self.__model.ainvoke(input, *args, **kwargs)

    def __bound(self, model: Any, settings: dict[str, Any]) -> "_StandIn":
        return _StandIn(model, self.__settings | settings, self.__request, self.__sender)

    def __final(self, prompt: Any) -> Final | None:
        """`None` for a prompt that does not hold the thread, such as a guardrail's own."""
        thread, system = self.__request.messages, self.__request.system_message
        if not isinstance(prompt, list) or (thread and not any(m is thread[-1] for m in reversed(prompt))):
            return None
        if prompt and prompt[0] is system:
            return Final(self.__model, self.__settings, system, prompt[1:])
        return Final(self.__model, self.__settings, None, prompt)
