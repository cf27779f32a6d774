"""A conversation to look into, wherever it was read from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from threadview.formats import Decoder, Usage, read, read_usage
from threadview.formats.as_chat import Message, to_openai
from threadview.thread.entry import Entry
from threadview.tokens.count import TokenCount, count_tokens
from threadview.tokens.meter import meter_for
from threadview.view.block_cache import BlockCache
from threadview.view.head import Head, build_head
from threadview.view.report import Report
from threadview.view.request import Request

EXPORT = "threadview-export"
VERSION = 1


class CheckpointedCall(NamedTuple):
    """A call that threadview served, known by the state that it left."""

    state: Mapping[str, Any]
    pins: Mapping[str, str]
    task: str | None
    notes: Mapping[str, str]
    messages: Callable[[], list[Message]] | None = None
    """Loads the thread as it was then, for when it has since been edited."""


class RecordedCall(NamedTuple):
    """A call that threadview served, known by a copy of its request."""

    request: list[Entry]
    report: Report


@dataclass
class Conversation:
    messages: list[Message]
    """OpenAI chat dicts, or the fields of LangChain messages as dicts.

    Any may have an ISO 8601 `timestamp`, and a reply may have its `model` and its `usage`.
    """
    name: str = ""
    model: str | None = None
    system: Any = None
    tools: Sequence[Any] | None = None
    response_format: Any = None
    tool_choice: Any = None
    thinking: Any = None
    pins: Mapping[str, str] = field(default_factory=dict)
    task: str | None = None
    notes: Mapping[str, str] = field(default_factory=dict)
    state: Any = None
    """What the last call left, if threadview served it."""
    updated: str | None = None
    remarks: Sequence[str] = ()
    """Sentences for the user about what its file holds and `messages` does not."""
    history: Callable[[], Sequence[CheckpointedCall | RecordedCall]] = tuple
    """Loads `served`, which takes a walk through every checkpoint."""
    recorded_model: str | None = None
    """The model that wrote the replies, when `model` is another to try in its place."""

    @cached_property
    def entries(self) -> list[Entry]:
        return [read(message, position) for position, message in enumerate(self.messages)]

    @cached_property
    def served(self) -> Sequence[CheckpointedCall | RecordedCall]:
        """The calls that threadview served, oldest first."""
        return self.history()

    @property
    def last_served(self) -> tuple[int, str] | tuple[None, None]:
        """The budget and the model of the last call that threadview served."""
        if self.state is not None:
            last = self.state.get("last")
            budget, model = (last.get("budget"), last.get("model")) if isinstance(last, dict) else (0, 0)
            return (budget, model) if isinstance(budget, int) and isinstance(model, str) else (None, None)
        call = self.served[-1] if self.served else None
        return (call.report.budget, call.report.model) if isinstance(call, RecordedCall) else (None, None)

    @property
    def schemas(self) -> dict[str, Any]:
        return {"tools": self.tools, "response_format": self.response_format, "tool_choice": self.tool_choice}

    @property
    def request(self) -> Request:
        """The arguments for `Memory.view`."""
        return {
            "system": self.system,
            "pins": self.pins,
            "task": self.task,
            "notes": self.notes,
            "model": self.model,
            "tools": self.tools,
            "response_format": self.response_format,
            "tool_choice": self.tool_choice,
        }

    def head(self, model: object = None) -> Head:
        """What each request holds beside the messages."""
        meter = meter_for(model or self.model)
        return build_head([], Decoder(), meter, BlockCache(), self.system, self.pins, self.task, self.schemas)

    def count(self) -> TokenCount:
        """The tokens of a request that holds all of the conversation."""
        head = self.head()
        messages = [*head.messages, *self.messages]
        return count_tokens(messages, model=self.model, thinking=self.thinking, **self.schemas)

    def usage(self, position: int) -> Usage | None:
        """The bill of the reply at `position`, in any provider's spelling, where the message has one."""
        reply = self._reply(position)
        kept = reply.get("langchain")
        own = kept if isinstance(kept, dict) else reply
        return read_usage(reply.get("usage")) or read_usage(own.get("usage_metadata"))

    def bill(self, position: int) -> int | None:
        """The input tokens that were billed for the reply at `position`, where the message says."""
        usage = self.usage(position)
        return None if usage is None else usage.input

    def model_of(self, position: int) -> str | None:
        """The model that wrote the reply at `position`, or else the conversation's."""
        named = self._reply(position).get("model")
        return named if named and isinstance(named, str) else self.recorded_model or self.model

    def _reply(self, position: int) -> Message:
        return self.messages[position] if position < len(self.messages) else {}

    def contents(self) -> dict[str, Any]:
        """A stored thread as plain JSON."""
        messages = list(map(_exported, self.messages, self.entries))
        beside: dict[str, Any] = {"pins": self.pins, "task": self.task, "notes": self.notes}
        beside |= {key: value for key in ("model", "system", "tools") if (value := getattr(self, key))}
        return {"name": self.name, "updated": self.updated, **beside, "messages": messages}

    def export(self) -> dict[str, Any]:
        """`contents`, with what it takes to explain each call once it is read again as a file."""
        calls = [
            {"state": call.state, "pins": call.pins, "task": call.task, "notes": call.notes}
            for call in self.served
            if isinstance(call, CheckpointedCall)
        ]
        return {"format": EXPORT, "version": VERSION, **self.contents(), "calls": calls}


def _exported(message: Message, entry: Entry) -> Message:
    """In OpenAI's form, unless that would change the fingerprint by which a call's state knows it."""
    kept = {key: message[key] for key in ("id", "usage_metadata", "artifact") if message.get(key)}
    added = {"timestamp": entry.timestamp, "langchain": kept}
    converted = to_openai(message) | {key: value for key, value in added.items() if value}
    return converted if read(converted).digest() == entry.digest() else message
