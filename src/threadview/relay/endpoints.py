"""Which paths are model calls, and in which format."""

import re
from typing import NamedTuple

_ENDINGS = {"/chat/completions": "openai", "/responses": "openai-responses", "/messages": "anthropic"}
_GEMINI = re.compile(r"([^/:]+):(?:generateContent|streamGenerateContent)$")
_STORED_MESSAGES = re.compile(r"/threads/[^/]+/messages$")  # OpenAI's Assistants API: not a model call.


class Endpoint(NamedTuple):
    format: str
    model: str | None = None
    """Gemini names the model in the path. The other formats name it in the body."""


def endpoint_of(method: str, path: str) -> Endpoint | None:
    """Only the end of the path decides, because gateways and clouds put their own prefixes before it."""
    path = path.partition("?")[0].rstrip("/")
    if method.upper() != "POST" or _STORED_MESSAGES.search(path):
        return None
    if match := _GEMINI.search(path):
        return Endpoint("gemini", match[1])
    return next((Endpoint(name) for ending, name in _ENDINGS.items() if path.endswith(ending)), None)
