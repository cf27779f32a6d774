"""The environment variables from which clients take a base URL."""

from collections.abc import Callable, Mapping
from urllib.parse import urlsplit

from threadview.proxy.routing import checked_upstream

BASE_URLS = {
    ("OPENAI_BASE_URL", "OPENAI_API_BASE"): "/v1",
    ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"): "",
    ("GOOGLE_GEMINI_BASE_URL", "GEMINI_BASE_URL"): "",
}
"""For each provider: the names, with its own SDK's first, and the path that they end in."""
_HTTP_PROXIES = ("http_proxy", "all_proxy")


def redirected(
    environment: Mapping[str, str], upstream: str | None, proxy_for: Callable[[str | None], str]
) -> dict[str, str]:
    """The variables that point a command at the proxy.

    Without `upstream`, a base URL that is already set stays the destination of its calls, since the key that
    goes with it is not for the protocol's maker.

    Args:
        proxy_for: Gives the URL at which the proxy sends to an upstream, or with `None`, to the makers.
    """
    changed = {}
    for names, usual_path in BASE_URLS.items():
        given = [] if upstream else [name for name in names if environment.get(name)]
        for name in given:  # The others stay unset, so each client reads the one that it read before.
            base = urlsplit(checked_upstream(environment[name], name))
            changed[name] = proxy_for(f"{base.scheme}://{base.netloc}") + base.path
        if not given:
            changed |= dict.fromkeys(names, proxy_for(upstream) + usual_path)
    return changed | _loopback_exempted(environment)


def _loopback_exempted(environment: Mapping[str, str]) -> dict[str, str]:
    """A company's HTTP proxy cannot reach this machine's loopback, so that is added to NO_PROXY."""
    uses_one = any(value for name, value in environment.items() if name.lower() in _HTTP_PROXIES)
    exempt = environment.get("no_proxy") or environment.get("NO_PROXY")
    if not uses_one or exempt == "*":
        return {}
    return dict.fromkeys(("no_proxy", "NO_PROXY"), f"{exempt},127.0.0.1" if exempt else "127.0.0.1")
