"""What the protocols share: refusals, signatures and the price of text and images."""

import base64
import hashlib
import io
import json
import math
from dataclasses import dataclass, field

from PIL import Image

from tests.support.o200k import tokens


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


@dataclass
class Prompt:
    """A request that was found valid."""

    tools: list
    tokens: int
    prefix: object = None
    """What a thinking signature is bound to."""
    cache_read: int = 0
    cache_write: int = 0


def canonical(value):
    return json.dumps(value, sort_keys=True)


def _seal(thought, bound_to):
    return hashlib.sha256(thought + canonical(bound_to).encode()).digest()


def sign(thought, *bound_to):
    """Like a real signature, it holds the whole thought, so that a later request can be billed for it."""
    return base64.b64encode(_seal(thought.encode(), bound_to) + thought.encode()).decode()


def unseal(signature, *bound_to):
    """The thought in a signature, or `None` if it was made for something else."""
    try:
        data = base64.urlsafe_b64decode(signature)
    except ValueError:
        return None
    return data[32:].decode() if data[:32] == _seal(data[32:], bound_to) else None


def image_size(data):
    with Image.open(io.BytesIO(base64.urlsafe_b64decode(data.rpartition(",")[2]))) as image:
        return image.size


def openai_image_tokens(url):
    width, height = image_size(url)
    return math.ceil(math.ceil(width / 32) * math.ceil(height / 32) * 1.2)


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
