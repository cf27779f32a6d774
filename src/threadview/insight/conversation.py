"""A conversation to look into, wherever it was read from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from threadview.formats import Decoder, Usage, read, read_usage
from threadview.formats.as_chat import Message
from threadview.formats.objects import JsonObject, fields_of
from threadview.formats.usage import tokens
from threadview.thread.entry import Entry
from threadview.tokens.count import TokenCount, count_tokens
from threadview.tokens.meter import meter_for
from threadview.view.block_cache import BlockCache
from threadview.view.head import Head, build_head
from threadview.view.report import Report
from threadview.view.request import Request


class CheckpointedCall(NamedTuple):
    """A call that threadview served, as a checkpoint or an export keeps it: the view's state."""

    state: Mapping[str, Any]
    pins: Mapping[str, str]
    task: str | None
    notes: Mapping[str, str]
    messages: Callable[[], list[Message]] | None = None
    """Loads the thread as it was then, for when it has since been edited."""


class RecordedCall(NamedTuple):
    """A call that threadview served, as the demo's recording keeps it: a copy of the request."""

    request: list[Entry]
    report: Report


ServedCall = CheckpointedCall | RecordedCall


class ServedWith(NamedTuple):
    budget: int
    model: str


@dataclass
class Conversation:
    """A thread, and the rest of its request. From `model` to `notes`, the fields are `Memory.view`'s."""

    messages: list[Message]
    """OpenAI chat dicts, or the fields of LangChain messages as dicts.

    Each may have a `timestamp`, and a reply may have its `model` and its `usage`.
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
    state: Mapping[str, Any] | None = None
    """The view's state after the last call, if threadview served it."""
    updated: str | None = None
    """When a stored thread was last written, in ISO 8601."""
    remarks: Sequence[str] = ()
    """Sentences for the user about what its file holds and `messages` does not."""
    load_served: Callable[[], Sequence[ServedCall]] = tuple
    """Called when `served` is first needed, because it may have to read every checkpoint."""
    recorded_model: str | None = None
    """The model that wrote the replies, when `model` is another to try in its place."""

    @cached_property
    def entries(self) -> list[Entry]:
        return [read(message, position) for position, message in enumerate(self.messages)]

    @cached_property
    def served(self) -> Sequence[ServedCall]:
        """The calls that threadview served, oldest first."""
        return self.load_served()

    @property
    def last_served(self) -> ServedWith | None:
        """The budget and the model of the last call that threadview served, if it served any."""
        if self.state is not None:
            last = self.state.get("last")
            if not isinstance(last, dict):
                return None
            budget, model = last.get("budget"), last.get("model")
            return ServedWith(budget, model) if isinstance(budget, int) and isinstance(model, str) else None
        call = self.served[-1] if self.served else None
        return ServedWith(call.report.budget, call.report.model) if isinstance(call, RecordedCall) else None

    @property
    def served_budget(self) -> int | None:
        return last.budget if (last := self.last_served) else None

    @property
    def schemas(self) -> JsonObject:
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

    def unstored_tokens(self, parts: Mapping[str, int]) -> int:
        """Tokens of a served call that the conversation lacks: checkpoints hold no instructions or tools."""
        has_system = self.system or any(entry.role == "system" for entry in self.entries)
        return (0 if has_system else parts["instructions"]) + (0 if self.tools else parts["tools"])

    def usage(self, position: int) -> Usage | None:
        """The bill of the reply at `position`, in any provider's spelling, where the message has one."""
        return next(filter(None, map(read_usage, self._saved_bills(position))), None)

    def cached_for_an_hour(self, position: int) -> int:
        """The tokens that the call for the reply at `position` wrote to Claude's dearer, hour-long cache."""
        return max(
            tokens(fields_of(bill), details, "ephemeral_1h_input_tokens")
            for bill in self._saved_bills(position)
            for details in ("cache_creation", "input_token_details")
        )

    def bill(self, position: int) -> int | None:
        """The input tokens that were billed for the reply at `position`, where the message says."""
        usage = self.usage(position)
        return None if usage is None else usage.input

    def model_of(self, position: int) -> str | None:
        """The model that wrote the reply at `position`, or else the conversation's."""
        named = self._reply(position).get("model")
        return named if named and isinstance(named, str) else self.recorded_model or self.model

    def _saved_bills(self, position: int) -> list[object]:
        reply = self._reply(position)
        exported = reply.get("langchain")  # Where an export keeps a LangChain message's own fields.
        langchain_fields = exported if isinstance(exported, dict) else reply
        return [reply.get("usage"), langchain_fields.get("usage_metadata")]

    def _reply(self, position: int) -> Message:
        return self.messages[position] if position < len(self.messages) else {}
