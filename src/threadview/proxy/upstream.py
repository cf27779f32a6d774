"""Sending a request on to the provider."""

import functools
import urllib.request
from collections.abc import AsyncIterator
from types import TracebackType
from typing import Self

import aiohttp
from yarl import URL

from threadview.proxy.asgi import Client, end_to_end
from threadview.proxy.refusals import Refusal

_CONNECT_SECONDS = 30
_IDLE_SECONDS = 50  # Under the minute after which load balancers commonly close an idle connection.
_LONGEST_HEADER = 2**16
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Upstream:
    """The connections to providers. It sets no limit on their number, or on how long a model may think."""

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),  # One caller's cookies must not go out with another's call.
            auto_decompress=False,
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            max_field_size=_LONGEST_HEADER,
        )
        return self

    async def __aexit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        await self._session.close()

    async def send(
        self,
        base: str,
        client: Client,
        body: bytes | AsyncIterator[bytes] | None,
        *,
        readable: bool = False,
        rewritten: bool = False,
    ) -> aiohttp.ClientResponse:
        """The client's request with `body`.

        Args:
            readable: Ask for a response that is not compressed.
            rewritten: The body is ours, and so is not compressed even if the client's was.
        """
        dropped = [b"host", b"expect"]
        if isinstance(body, bytes):
            dropped.append(b"content-length")
        if rewritten:
            dropped.append(b"content-encoding")
        if readable:
            dropped.append(b"accept-encoding")
        headers = [
            (name.decode("latin-1"), value.decode(errors="replace"))
            for name, value in end_to_end(client.raw_headers, without=dropped)
        ]
        if readable:
            headers.append(("accept-encoding", "identity"))
        url = URL(base + client.raw_path + (f"?{client.query}" if client.query else ""), encoded=True)
        try:
            return await self._session.request(
                client.method, url, headers=headers, data=body, allow_redirects=False, proxy=_gateway(base)
            )
        except aiohttp.ClientError as error:
            # Not the error's text, which may hold the URL and so a key.
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise Refusal(502, f"No answer from {base} ({cause}). Check that it is up.") from None


@functools.cache
def _gateway(base: str) -> str | None:
    """The operator's HTTPS_PROXY or HTTP_PROXY. aiohttp's own lookup would also add logins from .netrc."""
    url = URL(base)
    if url.host in _LOOPBACK or urllib.request.proxy_bypass(url.host or ""):
        return None
    return urllib.request.getproxies().get(url.scheme)
