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
        vars(self)["sender"] = sender
        self._intercept()

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        self._intercept()

    def _intercept(self) -> None:
        assert self.sender is not None
        model = self.model._call.model if isinstance(self.model, _StandIn) else self.model
        vars(self)["model"] = _StandIn(Final(model, {}, self.system_message, self.messages), self.sender)


class _StandIn:
    """The model in every way, so that other middleware can inspect it and make calls of its own."""

    def __init__(self, call: Final, sender: Sender) -> None:
        self._call, self._sender = call, sender

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._call.model)  # Prompt-caching middleware asks `isinstance(model, ChatAnthropic)`.

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_call").model, name)

    def __eq__(self, other: object) -> bool:
        return bool(self._call.model == other)

    def __repr__(self) -> str:
        return repr(self._call.model)

    def __or__(self, other: Any) -> Any:
        return self._call.model | other

    def bind(self, **settings: Any) -> "_StandIn":
        return self._bound(self._call.model.bind(**settings), settings)

    def bind_tools(self, tools: Sequence[Any], **settings: Any) -> "_StandIn":
        return self._bound(self._call.model.bind_tools(tools, **settings), settings | {"tools": tools})

    def invoke(self, input: Any, *args: Any, **kwargs: Any) -> Any:
        if final := self._final(input):
            return self._sender.send(final, *args, **kwargs)
        return self._call.model.invoke(input, *args, **kwargs)

    async def ainvoke(self, input: Any, *args: Any, **kwargs: Any) -> Any:
        if final := self._final(input):
            return await self._sender.asend(final, *args, **kwargs)
        return await self._call.model.ainvoke(input, *args, **kwargs)

    def _bound(self, model: Any, settings: dict[str, Any]) -> "_StandIn":
        return _StandIn(
            self._call._replace(model=model, settings=self._call.settings | settings), self._sender
        )

    def _final(self, prompt: Any) -> Final | None:
        """`None` for a prompt that does not hold the thread, such as a guardrail's own."""
        thread = self._call.messages
        if not isinstance(prompt, list) or (thread and not any(m is thread[-1] for m in reversed(prompt))):
            return None
        if prompt and prompt[0] is self._call.system:
            return self._call._replace(messages=prompt[1:])
        return self._call._replace(system=None, messages=prompt)
