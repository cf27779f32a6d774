"""What the protocols share: refusals, signatures and the price of text and images."""

import base64
import functools
import hashlib
import io
import json
import math
import re
from dataclasses import dataclass, field

from PIL import Image

from tests.support.o200k import tokens

MEGABYTE = 1_000_000
PAGE_TOKENS = 250
_OWN = b"mock.."
_SHORTEST_REAL_SIGNATURE = 40


class Refused(Exception):
    def __init__(self, message, code=None, status=400):
        super().__init__(message)
        self.code, self.status = code, status


def require(condition, message):
    if not condition:
        raise Refused(message)


@dataclass
class Reply:
    """What the model says next. `calls` are (name, arguments) pairs."""

    text: str = ""
    calls: list = field(default_factory=list)
    thought: str = "The user wants the release checked, so I should look at what the files say first."
    native: list = field(default_factory=list)
    """Anthropic's blocks or Responses items that come before the text, such as a server tool's."""
    stop_reason: str | None = None
    """Anthropic's, if it is not the usual one: "pause_turn", say."""


@dataclass
class Prompt:
    """A request that was found valid."""

    tools: list
    tokens: int
    prefix: object = None
    """What a thinking signature is bound to."""
    cache_read: int = 0
    cache_write: int = 0
    images: int = 0


def canonical(value):
    return json.dumps(value, sort_keys=True)


def _seal(thought, bound_to):
    return hashlib.sha256(thought + canonical(bound_to).encode()).digest()


def sign(thought, *bound_to):
    """Like a real signature, it holds the whole thought, so that a later request can be billed for it."""
    return base64.b64encode(_OWN + _seal(thought.encode(), bound_to) + thought.encode()).decode()


def unseal(signature, *bound_to):
    """The thought in a signature, or `None` if it was made for something else."""
    data = decoded(signature).removeprefix(_OWN)
    return data[32:].decode() if data[:32] == _seal(data[32:], bound_to) else None


def is_recorded(signature):
    """Whether a real provider made this signature. It cannot be checked, so it is taken on trust."""
    return len(signature) >= _SHORTEST_REAL_SIGNATURE and not decoded(signature).startswith(_OWN)


def decoded(data):
    """The bytes of base64 text or a data URL; none if it is neither."""
    try:
        return base64.urlsafe_b64decode(data.rpartition(",")[2] + "==")
    except ValueError:
        return b""


@functools.lru_cache(maxsize=16)
def image_size(data):
    """An image that is linked, or that Pillow cannot read, is taken to be small."""
    try:
        with Image.open(io.BytesIO(decoded(data))) as image:
            return image.size
    except OSError:
        return 256, 256


def file_tokens(data):
    """Any attachment but an image: a PDF by its pages, and anything else as one page."""
    return PAGE_TOKENS * max(len(re.findall(rb"/Type\s*/Page\b", decoded(data))), 1)


def openai_image_tokens(url):
    width, height = image_size(url)
    return math.ceil(min(math.ceil(width / 32) * math.ceil(height / 32), 1_536) * 1.2)


def words_in(value):
    """The tokens of every string in a block whose price is not known."""
    if isinstance(value, dict | list):
        return sum(map(words_in, value.values() if isinstance(value, dict) else value))
    return tokens(value) if isinstance(value, str) else 0


def schema_tokens(schema):
    """Providers rewrite a schema more compactly than JSON: its names and descriptions, and a little more."""
    if isinstance(schema, list):
        return sum(map(schema_tokens, schema))
    if not isinstance(schema, dict):
        return 0
    words = [schema.get("name"), schema.get("description"), *(schema.get("properties") or ())]
    own = sum(tokens(word) + 2 for word in words if isinstance(word, str))
    return own + sum(map(schema_tokens, schema.values()))


def halves(text):
    """The fragments in which text is streamed."""
    return [part for part in (text[: len(text) // 2], text[len(text) // 2 :]) if part]
