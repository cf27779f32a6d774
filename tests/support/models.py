"""A scripted chat model that records its requests and bills them by o200k."""

import json
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field

from tests.support.judge import request_tokens


class Scripted(BaseChatModel):
    """`script(messages)` returns the reply, as text or an `AIMessage`, or raises."""

    script: Any = lambda messages: "Noted."
    requests: list = Field(default_factory=list)
    offered: list = Field(default_factory=list)
    """The names of the tools in each request."""
    bills: list = Field(default_factory=list)

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **settings):
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], **settings)

    def _reply(self, messages, tools):
        billed = request_tokens(convert_to_openai_messages(messages), tools)
        self.requests.append(messages)
        self.offered.append([tool["function"]["name"] for tool in tools or ()])
        self.bills.append(billed)
        reply = self.script(messages)
        reply = AIMessage(reply) if isinstance(reply, str) else reply
        reply.usage_metadata = {"input_tokens": billed, "output_tokens": 1, "total_tokens": billed + 1}
        return reply

    def _generate(self, messages, stop=None, run_manager=None, tools=None, **settings):
        return ChatResult(generations=[ChatGeneration(message=self._reply(messages, tools))])

    def _stream(self, messages, stop=None, run_manager=None, tools=None, **settings):
        reply = self._reply(messages, tools)
        for number, word in enumerate(reply.text.split(" ")):
            yield ChatGenerationChunk(message=AIMessageChunk(" " * bool(number) + word))
        calls = [
            {"name": call["name"], "args": json.dumps(call["args"]), "id": call["id"], "index": index}
            for index, call in enumerate(reply.tool_calls)
        ]
        yield ChatGenerationChunk(
            message=AIMessageChunk("", tool_call_chunks=calls, usage_metadata=reply.usage_metadata)
        )


def calling(name, call_id="call_1", **arguments):
    return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": call_id}])
