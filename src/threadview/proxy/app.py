"""The ASGI application: model calls get a view, and everything else passes through."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Unpack
from urllib.parse import parse_qs

import aiohttp

from threadview.background import arun, arun_eagerly
from threadview.formats.objects import JsonObject
from threadview.memory import Memory
from threadview.proxy.asgi import AsgiDict, Client, Headers, HungUp, Receive, Send, end_to_end
from threadview.proxy.log import Totals, log_call, logger, printable
from threadview.proxy.proxied_call import ProxiedCall, passed_header
from threadview.proxy.reader import BodyReader
from threadview.proxy.refusals import Refusal
from threadview.proxy.routing import check_path, maker_of
from threadview.proxy.upstream import Upstream
from threadview.relay.call import RelayedCall
from threadview.relay.endpoints import Endpoint, endpoint_of, unread_api_of
from threadview.relay.fingerprints import caller_of, credentials_in
from threadview.relay.states import States
from threadview.view.request import Additions
from threadview.view.request_view import RequestView
from threadview.view.telemetry import add_span

HEALTH = "/threadview/health"
_LARGEST_INLINE = 2**20  # Bytes. In a larger body, even one new message can take long to count.


@dataclass
class Proxy:
    memory: Memory
    states: States
    upstreams: Mapping[int, str] = field(default_factory=dict)
    """The base URL for each port that the proxy listens on. Without one, each protocol goes to its maker."""
    dry_run: bool = False
    record: Callable[[RelayedCall, JsonObject], None] | None = None
    """Given each call that was answered, and its whole request."""
    totals: Totals = field(default_factory=Totals)
    reader: BodyReader = field(default_factory=BodyReader)
    connections: Upstream = field(default_factory=Upstream)
    """Enter this, with `async with`, before the first request."""

    async def __call__(self, scope: AsgiDict, receive: Receive, send: Send) -> None:
        client = Client(scope, receive, send)
        if client.path == HEALTH:
            await client.answer(200, {"status": "ok", "dry_run": self.dry_run, **asdict(self.totals)})
        elif endpoint := endpoint_of(client.method, client.path):
            await self._model_call(client, endpoint)
        elif api := unread_api_of(client.method, client.path):
            await self._unread_call(client, api)
        else:
            ending = await _respond(client, None, self._pass_through(client, []))
            logger.debug("%s %s | %s", client.method, printable(client.path), printable(ending))

    async def _model_call(self, client: Client, endpoint: Endpoint) -> None:
        started = time.monotonic()
        call = RelayedCall(
            partial(self._view, client),
            self.states,
            endpoint,
            self._caller(client),
            pass_whole_on=Exception,
            dry_run=self.dry_run,
        )
        served = ProxiedCall(call, client, self.connections)
        ending = await _respond(client, endpoint.format, self._serve(served, client))
        await asyncio.sleep(0)  # The event loop now sends the last bytes, and then saves the state.
        self.totals.add(call)
        if self.record and call.saved:
            self.record(call, served.body)
        log_call(call, ending, time.monotonic() - started)

    async def _unread_call(self, client: Client, api: str) -> None:
        """It passes through like any other path, but its caller is told that no budget was kept."""
        reason = f"threadview does not read {api}."
        self.totals.passed_whole += 1
        ending = await _respond(client, None, self._pass_through(client, [passed_header(reason)]))
        logger.warning("%s | passed on whole: %s", printable(ending), reason)

    async def _view(
        self, client: Client, body: JsonObject, state: object, *, format: str, **additions: Unpack[Additions]
    ) -> RequestView:
        """Begin on the event loop: most views only add a step, which is quicker than a hop to a worker."""
        run = arun_eagerly if client.received <= _LARGEST_INLINE else arun
        started = time.time_ns()
        view = await run(self.memory.maker.view_request(body, state, format, additions))
        add_span("threadview.view", view.report, started)
        return view

    async def _serve(self, served: ProxiedCall, client: Client) -> None:
        await served.serve(self._base(client), self.reader, self.states)

    async def _pass_through(self, client: Client, added: Headers) -> None:
        if "websocket" in client.headers.get("upgrade", "").lower():
            # Calls over a WebSocket would escape the budget. On this status, Codex falls back to HTTP.
            raise Refusal(426, "WebSockets are not passed on. Use HTTP.")
        body = client.chunks() if client.has_body else None
        async with await self.connections.send(self._base(client), client, body) as response:
            await client.begin(response.status, end_to_end(response.raw_headers) + added)
            async for chunk in response.content.iter_any():
                await client.write(chunk)

    def _base(self, client: Client) -> str:
        check_path(client.path)
        chosen = self.upstreams.get(client.port)
        return chosen or maker_of(client.method, client.path, client.query, client.headers)

    def _caller(self, client: Client) -> str:
        """Proxies that share a database share states only if they have the same upstream and budget."""
        keys = parse_qs(client.query).get("key", []) if client.query else []
        ours = [self.upstreams.get(client.port, ""), str(self.memory.budget)]
        return caller_of([*ours, *credentials_in(client.headers), *keys])


async def _respond(client: Client, format: str | None, serving: Awaitable[None]) -> str:
    """Serve the client and end its response. Returns how that went, for the log."""
    try:
        await client.while_connected(serving)
    except Refusal as refusal:
        await client.answer(refusal.status, refusal.body(format))
        return f"{refusal.status} ({refusal})"
    except HungUp:
        return f"{client.status or 'no answer'} (the client hung up)"
    except aiohttp.ClientError:
        if client.status is None:
            await client.answer(502, Refusal(502, "The provider's answer broke off.").body(format))
        # A response that has begun is left unfinished, so the server breaks it off as the provider did.
        return f"{client.status} (the provider's answer broke off)"
    await client.end()
    return str(client.status)
