"""The model node of a hand-built graph."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.language_models import LanguageModelLike
from langchain_core.messages import SystemMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda

from threadview.errors import InvalidInput
from threadview.langgraph.call import ModelCall
from threadview.memory import Memory


def model_node(
    model: LanguageModelLike | str,
    memory: Memory,
    *,
    system: str | SystemMessage | None = None,
    tools: Sequence[Any] | None = None,
) -> Runnable[Any, dict[str, Any]]:
    """A node, sync and async, that calls `model` with a view of `state["messages"]` and stores the reply.

    The graph's state needs the channels of `ThreadState`. `tools` are bound to the model and counted;
    running them is left to the graph.
    """
    chat: Any = model
    if isinstance(model, str):
        from langchain.chat_models import init_chat_model

        chat = init_chat_model(model)
    if tools:
        chat = chat.bind_tools(tools)

    def call(state: Mapping[str, Any]) -> ModelCall:
        if not (isinstance(state, Mapping) and "messages" in state):
            raise InvalidInput(
                f"model_node needs a dict with `messages`, and was given a {type(state).__name__} that is "
                "not one. Make the graph's state ThreadState, or a subclass of it."
            )
        settings = {"tools": tools} if tools else {}
        return ModelCall(memory, chat, settings, state["messages"], state, {"system": system})

    def respond(state: Mapping[str, Any], config: RunnableConfig) -> dict[str, Any]:
        reply, update = call(state).run(config)
        return {"messages": [reply], **update}

    async def arespond(state: Mapping[str, Any], config: RunnableConfig) -> dict[str, Any]:
        reply, update = await call(state).arun(config)
        return {"messages": [reply], **update}

    return RunnableLambda(respond, arespond, name="model_node")
