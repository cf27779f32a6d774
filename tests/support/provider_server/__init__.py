"""A strict stand-in for four provider protocols. It shares no code with threadview."""

from tests.support.provider_server.common import Reply
from tests.support.provider_server.server import ProviderServer

__all__ = ["ProviderServer", "Reply"]
