"""Act on a request after all other middleware has, wherever in the list ours stands.

Later middleware may add to the prompt, replace it, choose tools or swap the model, and a deep agent always
puts some after the user's. So the request goes on with a stand-in model, which the agent binds and calls.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from langchain.agents.middleware.types import ModelRequest
from langchain_core.messages import AnyMessage, SystemMessage


class AgentCall(NamedTuple):
    """A call as the agent would make it."""

    model: Any
    """A chat model, or the runnable that binding one gives."""
    settings: dict[str, Any]
    """What `model` was bound with, the tool or schema for structured output included."""
    system: SystemMessage | None
    messages: list[AnyMessage]


class Sender(Protocol):
    """Makes an agent's call in its place. The other arguments are those of `invoke`, after the messages."""

    def send(self, call: AgentCall, *args: Any, **kwargs: Any) -> Any: ...

    async def asend(self, call: AgentCall, *args: Any, **kwargs: Any) -> Any: ...


@dataclass(init=False)
class InterceptedRequest(ModelRequest[Any]):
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
        model = self.model._call.model if isinstance(self.model, _StandInModel) else self.model
        vars(self)["model"] = _StandInModel(
            AgentCall(model, {}, self.system_message, self.messages), self.sender
        )


class _StandInModel:
    """Hands the agent's own call to a `Sender`, and passes everything else on to the real model.

    So other middleware can still inspect the model, and make calls of its own with it.
    """

    def __init__(self, call: AgentCall, sender: Sender) -> None:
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

    def bind(self, **settings: Any) -> "_StandInModel":
        return self._bound(self._call.model.bind(**settings), settings)

    def bind_tools(self, tools: Sequence[Any], **settings: Any) -> "_StandInModel":
        return self._bound(self._call.model.bind_tools(tools, **settings), settings | {"tools": tools})

    def invoke(self, input: Any, *args: Any, **kwargs: Any) -> Any:
        if call := self._agent_call(input):
            return self._sender.send(call, *args, **kwargs)
        return self._call.model.invoke(input, *args, **kwargs)

    async def ainvoke(self, input: Any, *args: Any, **kwargs: Any) -> Any:
        if call := self._agent_call(input):
            return await self._sender.asend(call, *args, **kwargs)
        return await self._call.model.ainvoke(input, *args, **kwargs)

    def _bound(self, model: Any, settings: dict[str, Any]) -> "_StandInModel":
        return _StandInModel(
            self._call._replace(model=model, settings=self._call.settings | settings), self._sender
        )

    def _agent_call(self, prompt: Any) -> AgentCall | None:
        """The call that sends `prompt`. `None` if that lacks the thread, as a guardrail's own prompt does."""
        thread = self._call.messages
        if not isinstance(prompt, list) or (thread and not any(m is thread[-1] for m in reversed(prompt))):
            return None
        if prompt and prompt[0] is self._call.system:
            return self._call._replace(messages=prompt[1:])
        return self._call._replace(system=None, messages=prompt)
