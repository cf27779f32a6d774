"""One model call through the proxy, from the client's bytes to the provider's last event."""

import asyncio
from contextlib import closing

import aiohttp

from threadview.errors import ContextTooLarge, UnreadableBody
from threadview.formats.objects import JsonObject
from threadview.proxy import bodies
from threadview.proxy.asgi import Client, Headers, end_to_end
from threadview.proxy.log import printable
from threadview.proxy.reader import BodyReader
from threadview.proxy.refusals import Refusal
from threadview.proxy.upstream import Upstream
from threadview.relay.bills import Bill, BillReader
from threadview.relay.call import RelayedCall
from threadview.relay.states import States

HEADER = b"x-threadview"


def passed_header(reason: str) -> tuple[bytes, bytes]:
    """Tells the client why its request was sent whole."""
    return HEADER, f"passed; {printable(reason)}".strip().encode()


class _ProviderError(Exception):
    """An error from the provider. It is held back, in case it says that the request was too long."""

    def __init__(self, response: aiohttp.ClientResponse, body: bytes) -> None:
        super().__init__(body.decode(errors="replace"))
        self.status_code, self.headers, self.body = response.status, response.raw_headers, body


class ProxiedCall:
    def __init__(self, call: RelayedCall, client: Client, upstream: Upstream) -> None:
        self.call = call
        self.body: JsonObject = {}
        """As the client sent it."""
        self._client, self._upstream = client, upstream
        self._base, self._raw = "", b""

    async def serve(self, base: str, reader: BodyReader, states: States) -> None:
        """Answer the client, all but for ending the response. Its own path is appended to the URL `base`."""
        self._base, self._raw = base, await self._client.body()
        try:
            response = await self._send_until_accepted(reader)
        except ContextTooLarge as error:
            raise Refusal(400, str(error).replace("`budget`", "--budget"), "budget_too_small") from None
        except _ProviderError as error:
            await self._client.begin(error.status_code, end_to_end(error.headers) + self._headers())
            await self._client.write(error.body)
            return
        self._raw = b""  # A stream may go on for minutes.
        async with response:
            await self._pass_back(response, states)

    async def _pass_back(self, response: aiohttp.ClientResponse, states: States) -> None:
        """A shared state is written before the reply ends, since the next call may reach another proxy.

        Any other is saved as soon as the last bytes have gone out, which is before a next call can be read.
        """
        report = self.call.record if states.is_shared else self._record_soon
        with closing(BillReader(self.call.format, response.content_type, report)) as reader:
            await self._client.begin(response.status, end_to_end(response.raw_headers) + self._headers())
            async for chunk in response.content.iter_any():
                reader.feed(chunk)
                if response.content.at_eof():
                    reader.close()
                if reader.is_closed:
                    await states.written()
                await self._client.write(chunk)
        await states.written()

    def _record_soon(self, bill: Bill) -> None:
        asyncio.get_running_loop().call_soon(self.call.record, bill)

    async def _send_until_accepted(self, reader: BodyReader) -> aiohttp.ClientResponse:
        try:
            encoding = self._client.headers.get("content-encoding", "identity").lower()
            self.body, digests = reader.read(bodies.decompress(self._raw, encoding), self.call.caller)
        except UnreadableBody as error:
            self.call.why_whole = str(error)
            return await self._send(self.body)
        return await self.call.send(self.body, self._send, digests)

    async def _send(self, body: JsonObject) -> aiohttp.ClientResponse:
        rewritten = body is not self.body
        data = bodies.encode(body) if rewritten else self._raw
        response = await self._upstream.send(
            self._base, self._client, data, readable=not self.call.why_whole, rewritten=rewritten
        )
        if response.ok:
            return response
        async with response:
            raise _ProviderError(response, await response.read())

    def _headers(self) -> Headers:
        if self.call.view is None:
            return [passed_header(self.call.why_whole or "")]
        report = self.call.view.report
        figures = f"thread={self.call.thread}; tokens={report.estimate}; whole={report.whole}"
        return [(HEADER, f"{'dry-run' if self.call.dry_run else 'view'}; {figures}".encode())]
