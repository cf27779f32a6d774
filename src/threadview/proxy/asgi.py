"""One request from a client and the response to it, over ASGI."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, MutableMapping
from typing import Any

import orjson

from threadview.formats.objects import Fields
from threadview.proxy import bodies

AsgiDict = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[AsgiDict]]
Send = Callable[[AsgiDict], Awaitable[None]]
Headers = list[tuple[bytes, bytes]]

_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer "
    b"transfer-encoding upgrade".split()
)


class HungUp(Exception):
    """The client closed its connection."""


class Client:
    """The client's side of one exchange: its request to read, and the response to write."""

    def __init__(self, scope: AsgiDict, receive: Receive, send: Send) -> None:
        self.method: str = scope["method"]
        self.path: str = scope["path"]
        self.raw_path: str = scope["raw_path"].decode("latin-1")
        self.query: str = scope["query_string"].decode("latin-1")
        self.raw_headers: Headers = scope["headers"]
        self.headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in self.raw_headers}
        self.port: int = scope["server"][1]
        """The port that the client connected to."""
        self.status: int | None = None
        """Of the response, once it has begun."""
        self.received = 0
        """Bytes of the body so far."""
        self._receive, self._send = receive, send
        self._body_read = asyncio.Event()
        if not self.has_body:
            self._body_read.set()

    @property
    def has_body(self) -> bool:
        return "transfer-encoding" in self.headers or self.headers.get("content-length", "0") != "0"

    async def chunks(self) -> AsyncIterator[bytes]:
        while not self._body_read.is_set():
            message = await self._receive()
            if message["type"] == "http.disconnect" or not message.get("more_body"):
                self._body_read.set()
            if message["type"] == "http.disconnect":
                raise HungUp
            yield message.get("body", b"")

    async def body(self) -> bytes:
        if int(self.headers.get("content-length", 0)) > bodies.LARGEST:
            raise bodies.too_large()
        parts = []
        async for chunk in self.chunks():
            parts.append(chunk)
            self.received += len(chunk)
            if self.received > bodies.LARGEST:
                raise bodies.too_large()
        return b"".join(parts)

    async def while_connected(self, work: Awaitable[None]) -> None:
        """Do `work`, but cancel it and raise `HungUp` if the client goes away first."""
        try:
            async with asyncio.timeout(None) as deadline:
                watcher = asyncio.create_task(self._expire_on_hang_up(deadline))
                try:
                    await work
                finally:
                    watcher.cancel()
        except TimeoutError:
            if deadline.expired():
                raise HungUp from None
            raise

    async def _expire_on_hang_up(self, deadline: asyncio.Timeout) -> None:
        await self._body_read.wait()  # Until then, the messages are the body's.
        while (await self._receive())["type"] != "http.disconnect":
            pass
        deadline.reschedule(0)

    async def begin(self, status: int, headers: Headers) -> None:
        self.status = status
        await self._send({"type": "http.response.start", "status": status, "headers": headers})

    async def write(self, chunk: bytes) -> None:
        await self._send({"type": "http.response.body", "body": chunk, "more_body": True})

    async def end(self, chunk: bytes = b"") -> None:
        await self._send({"type": "http.response.body", "body": chunk})

    async def answer(self, status: int, body: Fields) -> None:
        data = orjson.dumps(body)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(data))]
        await self.begin(status, headers)
        await self.end(data)


def end_to_end(headers: Iterable[tuple[bytes, bytes]], *, without: Iterable[bytes] = ()) -> Headers:
    """`headers` without those that describe one connection, which a proxy must not pass on."""
    lowered = [(name.lower(), value) for name, value in headers]
    named = b",".join(value for name, value in lowered if name == b"connection").lower()
    dropped = _HOP_BY_HOP.union(without, map(bytes.strip, named.split(b",")))
    return [(name, value) for name, value in lowered if name not in dropped]
