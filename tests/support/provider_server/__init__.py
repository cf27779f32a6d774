"""A strict stand-in for four provider protocols. It shares no code with threadview."""

from tests.support.provider_server.common import Refused, Reply
from tests.support.provider_server.server import PROTOCOLS, ProviderServer, check

__all__ = ["PROTOCOLS", "ProviderServer", "Refused", "Reply", "check"]
