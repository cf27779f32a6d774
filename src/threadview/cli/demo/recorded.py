"""The demo's requests: each is recorded, and none is made twice."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from langchain_core.caches import RETURN_VAL_TYPE, InMemoryCache
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, HumanMessage, convert_to_openai_messages
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver

from threadview import Report, ThreadviewError
from threadview.agents.failures import failed_turn
from threadview.agents.review import INSTRUCTIONS, review_agent
from threadview.formats.as_chat import Message
from threadview.formats.objects import JsonObject


class ReplyCache(InMemoryCache):
    """A cache by roles and text. LangChain's key includes metadata, which a cache hit changes."""

    def lookup(self, prompt: str, llm_string: str) -> RETURN_VAL_TYPE | None:
        return super().lookup(_said(prompt), llm_string)

    def update(self, prompt: str, llm_string: str, return_val: RETURN_VAL_TYPE) -> None:
        super().update(_said(prompt), llm_string, return_val)


def _said(prompt: str) -> str:
    return str([(message["kwargs"]["type"], message["kwargs"]["content"]) for message in json.loads(prompt)])


class DemoCall(NamedTuple):
    request: list[Message]
    reply: str
    report: Report


class RecordedThread(BaseCallbackHandler):
    """A thread of the review agent, which keeps each request and reply. `options` are those of `Memory`."""

    def __init__(
        self, name: str, model: BaseChatModel, pins: Mapping[str, str] | None = None, **options: Any
    ) -> None:
        self.name, self.pins = name, dict(pins or {})
        self.calls: list[DemoCall] = []
        self._graph = review_agent(model, checkpointer=InMemorySaver(), **options)
        self._config: RunnableConfig = {"configurable": {"thread_id": name}, "callbacks": [self]}
        self._request: list[BaseMessage] = []

    def on_chat_model_start(
        self, serialized: object, messages: list[list[BaseMessage]], **details: object
    ) -> None:
        self._request = messages[0]

    def send(self, text: str) -> Report:
        given = {"messages": [HumanMessage(text)], "pins": self.pins}
        try:
            (event,) = self._graph.stream(given, self._config, stream_mode="custom")
        except ThreadviewError:
            raise
        except Exception as error:
            raise ThreadviewError(failed_turn(error)) from error
        report = Report.from_dict(event["threadview"])
        reply = str(self._messages()[-1].text)
        self.calls.append(DemoCall(convert_to_openai_messages(self._request), reply, report))
        return report

    def to_dict(self) -> JsonObject:
        return {
            "name": self.name,
            "system": INSTRUCTIONS,
            "pins": self.pins,
            "messages": convert_to_openai_messages(self._messages()),
            "calls": [call._asdict() | {"report": call.report.to_dict()} for call in self.calls],
        }

    def _messages(self) -> list[BaseMessage]:
        return list(self._graph.get_state(self._config).values["messages"])
