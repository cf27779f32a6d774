"""The model node of a hand-built graph."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.language_models import LanguageModelLike
from langchain_core.messages import SystemMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda

from threadview.langgraph.call import ModelCall, without_server_history
from threadview.memory import Memory, Request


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
    chat = without_server_history(chat, {})
    bound = getattr(chat, "kwargs", {})
    request: Request = {
        "model": chat,
        "system": system,
        "tools": tools or bound.get("tools"),
        "tool_choice": bound.get("tool_choice"),
        "response_format": bound.get("response_format"),
    }
    if tools:
        chat = chat.bind_tools(tools)

    def respond(state: Mapping[str, Any], config: RunnableConfig) -> dict[str, Any]:
        call = ModelCall(memory, state["messages"], state, request)
        view, reply = call.run(lambda view: chat.invoke(view.messages, config))
        return {"messages": [reply], **call.finish(view, reply)}

    async def arespond(state: Mapping[str, Any], config: RunnableConfig) -> dict[str, Any]:
        call = ModelCall(memory, state["messages"], state, request)
        view, reply = await call.arun(lambda view: chat.ainvoke(view.messages, config))
        return {"messages": [reply], **call.finish(view, reply)}

    return RunnableLambda(respond, arespond, name="model_node")
