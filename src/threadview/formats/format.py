"""What a format does. To add one, subclass `BodyFormat` in a new file, and list it in `FORMATS`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from threadview.errors import UnreadableBody
from threadview.formats.as_chat import entry_as_chat
from threadview.formats.objects import Fields, JsonObject, RawMessages
from threadview.formats.usage import Usage
from threadview.thread.entry import Entry

Body = Fields


class Source(NamedTuple):
    """An entry as it was read, and where in the caller's list of messages it came from."""

    entry: Entry
    start: int
    stop: int
    """It was read from `messages[start:stop]`."""
    blocks: tuple[int, ...] | None = None
    """Which of their content blocks, when they hold other entries too."""
    sendable: bool = True
    """Whether the messages may go out as they are. If not, they are rebuilt even when nothing changed."""
    marked_as: Entry | None = None
    """What the thread's fingerprint is taken from, when that is not `entry`."""


Outgoing = tuple[Entry, Source | None]
"""An entry as it is to be sent, and its source. What threadview adds has none."""


class RequestParts(NamedTuple):
    """The parts of a body that are billed as input."""

    messages: RawMessages
    system: Any = None
    """Instructions that the body keeps apart from its messages, as a system message of the same format."""
    tools: Sequence[Any] | None = None
    response_format: Any = None
    tool_choice: Any = None
    thinking: Any = None
    model: str | None = None
    inserted: Any = None
    """What the server writes into the prompt for this call, such as documents or a template's variables."""

    @property
    def schemas(self) -> JsonObject:
        """What is billed beside the messages and the instructions, by the names that a meter takes."""
        return {name: getattr(self, name) for name in ("tools", "response_format", "tool_choice", "thinking")}


class Format(ABC):
    """One way of writing messages: how they become entries, and how entries become messages again."""

    name: str
    one_entry_each = False
    """Whether every message is exactly one entry, so that both have the same numbers."""
    text_type = "text"
    """The type of a user's text block."""
    overflow_phrases: tuple[str, ...] = ()
    """Regular expressions for the errors of its servers that a smaller request would cure."""
    history_fields: tuple[str, ...] = ()
    """The fields that make the server add history of its own to a request."""

    def run_end(self, messages: RawMessages, start: int) -> int:
        """Where the run of messages that are read together, from `start`, ends."""
        return start + 1

    @abstractmethod
    def decode(self, messages: RawMessages, start: int, stop: int) -> list[Source]:
        """The entries of one run, at least one. It may look at earlier messages, but not at later ones."""

    @abstractmethod
    def encode(self, messages: RawMessages, outgoing: Sequence[Outgoing]) -> list[Any]:
        """The messages to send. One that needs no change is the caller's own object, and none is modified."""

    @abstractmethod
    def instructions(self, systems: RawMessages, added: str, messages: RawMessages) -> list[Any]:
        """The system messages that open a view of `messages`: `systems`, then the text `added`."""

    def read_usage(self, usage: Fields) -> Usage | None:
        """The bill, if `usage` is spelt as this format spells it."""
        return None

    def held_history(self, body: Body) -> str | None:
        """The field of `body` by which the server adds history that the body does not show, if any."""
        return next(filter(with_extra_body(body).get, self.history_fields), None)


class BodyFormat(Format):
    """The format of a whole request body."""

    provider: str
    """Who is assumed to serve a model that the body names, as in "provider:name"."""

    @abstractmethod
    def recognises(self, body: Body) -> bool:
        """Whether `body` has something that only this format has."""

    @abstractmethod
    def request(self, body: Body) -> RequestParts:
        """The parts of `body` that a view is made from."""

    @abstractmethod
    def body(self, original: Body, instructions: list[Any], messages: list[Any]) -> JsonObject:
        """A copy of `original` that holds `instructions` and `messages` in place of its own."""

    def model(self, chosen: Any, named: str | None) -> Any:
        """The model to count for: the one that was `chosen`, or else the one that the body names."""
        return f"{self.provider}:{named or ''}" if chosen is None else chosen

    def recognises_message(self, message: Fields) -> bool:
        """Whether one message in a file is of this format, and cannot be read as a chat message."""
        return False

    def as_chat(self, messages: RawMessages, source: Source) -> JsonObject:
        """One entry of a file's `messages` as a chat dict, which is what the command line works on."""
        return entry_as_chat(source.entry)

    def usage_in(self, reply: Fields) -> Fields | None:
        """The usage in a reply or in one event of a stream. Later events update earlier ones."""
        usage = reply.get("usage")
        return usage if isinstance(usage, Mapping) else None

    def list_in(self, body: Body, field: str) -> Sequence[Any]:
        """The list of messages that `body` keeps under `field`."""
        messages = body.get(field)
        if not isinstance(messages, list | tuple):
            found = "is missing" if messages is None else f"is a {type(messages).__name__}"
            raise UnreadableBody(
                f'The body\'s "{field}" {found}. In the {self.name} format it is the list of messages.'
            )
        return messages


def is_unchanged(outgoing: Outgoing) -> bool:
    entry, source = outgoing
    return source is not None and source.sendable and (entry is source.entry or entry == source.entry)


def with_extra_body(body: Body) -> Body:
    """With what the OpenAI and Anthropic SDKs add from their argument `extra_body`, as they send it."""
    extra = body.get("extra_body")
    return {**body, **extra} if isinstance(extra, Mapping) else body


def is_bedrock_converse(body: Body) -> bool:
    """Its bodies have `messages` too, but in a format that threadview does not read."""
    return "modelId" in body or "inferenceConfig" in body
