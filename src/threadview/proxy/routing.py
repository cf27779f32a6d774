"""Where a request goes. The operator chooses the hosts: nothing in a request can name one."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from threadview.errors import InvalidInput
from threadview.proxy.refusals import Refusal
from threadview.relay.endpoints import endpoint_of

OPENAI = "https://api.openai.com"
ANTHROPIC = "https://api.anthropic.com"
GOOGLE = "https://generativelanguage.googleapis.com"

_MAKERS = {"openai": OPENAI, "openai-responses": OPENAI, "anthropic": ANTHROPIC, "gemini": GOOGLE}
_GOOGLE_PATH = re.compile(r"(/upload|/download)?/v1(alpha|beta)/")
_GOOGLE_KEY = re.compile(r"(^|&)key=")


def checked_upstream(url: str, name: str = "--upstream") -> str:
    """`url` without a last slash. The error does not repeat it, since it may hold a password."""
    try:
        parts = urlsplit(url)
        is_origin = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_origin = False
    if not is_origin or "@" in parts.netloc or re.search(r"[^!-~]|[?#]", url):
        raise InvalidInput(
            f"{name} must be an origin, maybe with a path, such as http://localhost:11434 or "
            "https://openrouter.ai/api. It takes no password or query: each client sends its own key."
        )
    return url.rstrip("/")


def check_path(path: str) -> None:
    """A path must stay below the upstream's own."""
    if not path.startswith("/") or ".." in re.split(r"[/\\]", path):
        raise Refusal(400, 'The path must begin with "/" and must not hold "..".')


def maker_of(method: str, path: str, query: str, headers: Mapping[str, str]) -> str:
    """The origin of the provider whose protocol this is. In doubt it refuses, lest a key go astray."""
    if _GOOGLE_PATH.match(path):  # Before the format, because Google also serves OpenAI's.
        return GOOGLE
    authorization = headers.get("authorization", "")
    if "anthropic-version" in headers or "x-api-key" in headers or "sk-ant-" in authorization:
        return ANTHROPIC
    if endpoint := endpoint_of(method, path):
        return _MAKERS[endpoint.format]
    if "x-goog-api-key" in headers or _GOOGLE_KEY.search(query):
        return GOOGLE
    if path.startswith("/v1/") and authorization.startswith("Bearer sk-"):
        return OPENAI
    raise Refusal(404, "It is not clear which provider this request is for. Start the proxy with --upstream.")
