"""Which paths are model calls, and in which format."""

import re
from typing import NamedTuple

_ENDINGS = {"/chat/completions": "openai", "/responses": "openai-responses", "/messages": "anthropic"}
_GEMINI = re.compile(r"([^/:]+):(?:generateContent|streamGenerateContent)$")
_STORED_MESSAGES = re.compile(r"/threads/[^/]+/messages$")  # OpenAI's Assistants API: not a model call.
_OTHER_APIS = {
    "Gemini's Interactions API": re.compile(r"/interactions$"),
    "Ollama's own API": re.compile(r"/api/chat$"),
    "Bedrock's API": re.compile(r"/model/.+/(converse|converse-stream|invoke|invoke-with-response-stream)$"),
    "Vertex AI's rawPredict": re.compile(r":(rawPredict|streamRawPredict)$"),
}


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


def unread_api_of(method: str, path: str) -> str | None:
    """The name of the API, if this is a model call in a format that threadview does not read."""
    if method.upper() != "POST":
        return None
    return next((name for name, pattern in _OTHER_APIS.items() if pattern.search(path)), None)
