"""One message, whatever library or provider it came from."""

import json
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from xxhash import xxh3_64_intdigest

Role = Literal["system", "user", "assistant", "tool"]

FRAMING_CHARACTERS = 16
"""About what the framing of one message is worth, for estimates that go by characters."""


class Call(NamedTuple):
    id: str
    name: str
    arguments: str
    """JSON text, possibly malformed."""


class Media(NamedTuple):
    kind: Literal["image", "audio", "video", "file"]
    data: str | bytes = ""
    """Base64 text or raw bytes; empty when the message holds only a URL or a file id."""
    mime: str = ""
    url: str = ""
    detail: str = ""
    cited: bool = False
    """Whether Claude is asked to cite it, which costs more."""


class Reasoning(NamedTuple):
    """The reasoning that an assistant message carries back to its provider."""

    text: str = ""
    signature: int = 0
    """Characters of signatures and encrypted content."""
    tokens: int | None = None
    """What producing it was billed, where the message says."""
    thinking: bool = False
    """Whether it holds Claude thinking blocks, which are bound to what came before them."""


class Entry(NamedTuple):
    role: Role
    text: str = ""
    calls: tuple[Call, ...] = ()
    call_id: str = ""
    name: str = ""
    """The speaker, or for a result the tool."""
    timestamp: str = ""
    media: tuple[Media, ...] = ()
    reasoning: Reasoning | None = None
    opaque: str = ""
    """The JSON of any other blocks, such as server-side tool use. They are billed, so they are counted."""
    blank_blocks: bool = False
    """Whether it has text blocks with no text, which Anthropic and Bedrock refuse."""
    maker: str = ""
    """Whose model wrote its reasoning or opaque blocks: "anthropic", "google" or "openai"."""
    answers: Call | None = None
    """The call that a result answers. `Thread` fills it in."""
    failed: bool = False
    """Whether a result is marked as an error."""
    empty_blocks: bool = False
    """Whether any of its blank blocks has not even a space."""
    ends_on_opaque: bool = False
    """Whether its last block is one of those in `opaque`, as in a turn that the provider paused."""

    @property
    def characters(self) -> int:
        size = len(self.text) + len(self.opaque)
        for call in self.calls:
            size += len(call.arguments)
        return size

    def digest(self, seed: int = 0) -> int:
        """A fingerprint that is the same in every process. Chain them through `seed`."""
        heading = f"{self.role} {self.name} {self.call_id} {self.timestamp}"
        try:  # The same as `digest`, which costs twice as much to call.
            seed = xxh3_64_intdigest(self.text.encode(), xxh3_64_intdigest(heading.encode(), seed))
        except UnicodeEncodeError:
            seed = digest(self.text, digest(heading, seed))
        if self.calls or self.reasoning or self.opaque:
            seed = digest(repr((self.calls, self.reasoning, self.opaque)), seed)
        for media in self.media:
            seed = digest(media.data or media.url, seed)
        return seed


class Quote(NamedTuple):
    """Characters `start` to `end` of the text of stored message number `message`, counted from 0."""

    message: int
    start: int
    end: int


def digest(data: str | bytes, seed: int = 0) -> int:
    return xxh3_64_intdigest(data.encode(errors="surrogatepass") if isinstance(data, str) else data, seed)


def to_json(value: Mapping[str, Any] | list[Any]) -> str:
    """Compact JSON of anything that a message may hold, huge integers and lone surrogates included."""
    return _ENCODE(value)


_ENCODE = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode
