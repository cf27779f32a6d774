"""The `openai` and `anthropic` clients, which come from one generator, Stainless, and are built alike.

Every call passes through the client's `request` with its body still a dict: before it is signed for a cloud,
and above the client's own retries. The wrapped client is of a subclass that overrides that one method, so
`isinstance` holds, and the copies that `with_options` makes are wrapped too.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing
from typing import Any

from threadview.clients.viewer import Viewer, Wrapped
from threadview.formats.objects import JsonObject
from threadview.private_names import SUPPORTS_THREADS, awith_plain_body, with_plain_body
from threadview.relay.bills import Bill, BillReader
from threadview.relay.call import RelayedCall
from threadview.relay.endpoints import Endpoint, endpoint_of
from threadview.relay.fingerprints import credentials_in


def wrap_stainless(client: Any, viewer: Viewer, *, is_async: bool) -> Any:
    base = type(client)

    def request(self: Any, cast_to: Any, options: Any, **streaming: Any) -> Any:
        def send(body: JsonObject) -> Any:
            return base.request(self, cast_to, _with_body(options, body), **streaming)

        if (endpoint := _endpoint(options)) is None:
            return base.request(self, cast_to, options, **streaming)
        options = with_plain_body(self, options)
        return _billed(*viewer.call(endpoint, _body(options), _credentials(self, options), send))

    async def arequest(self: Any, cast_to: Any, options: Any, **streaming: Any) -> Any:
        def send(body: JsonObject) -> Any:
            return base.request(self, cast_to, _with_body(options, body), **streaming)

        if (endpoint := _endpoint(options)) is None:
            return await base.request(self, cast_to, options, **streaming)
        options = await awith_plain_body(self, options)
        return _billed(*await viewer.acall(endpoint, _body(options), _credentials(self, options), send))

    # Anthropic's tool runner would otherwise send only what is new, and no budget could be kept.
    overrides = {"request": arequest if is_async else request, SUPPORTS_THREADS: False}
    wrapped = client.copy()
    wrapped.__class__ = type(base.__name__, (base, Wrapped), overrides)
    return wrapped


def _endpoint(options: Any) -> Endpoint | None:
    return endpoint_of(options.method, options.url) if isinstance(options.json_data, dict) else None


def _body(options: Any) -> JsonObject:
    """With the call's `extra_body`, which the client adds only as it sends."""
    return {**options.json_data, **(options.extra_json or {})}


def _with_body(options: Any, body: JsonObject) -> Any:
    # A copy, because a cloud's client takes the model out of the body, which a retry would then lack.
    extra = options.extra_json and {name: body.get(name, value) for name, value in options.extra_json.items()}
    return options.model_copy(update={"json_data": dict(body), "extra_json": extra})


def _credentials(client: Any, options: Any) -> list[str]:
    headers = {**client.default_headers, **(options.headers or {})}
    return [str(client.base_url), str(getattr(client, "api_key", "")), *credentials_in(headers)]


def _billed(call: RelayedCall, reply: Any) -> Any:
    """`reply` is a parsed object, a `Stream`, or what `with_raw_response` and its like return."""
    response: Any = getattr(reply, "http_response", None) or getattr(reply, "response", None)
    if not hasattr(response, "iter_bytes"):
        call.record(Bill(reply))  # Not only its usage: its items show whether the provider ran tools.
        return reply
    reader = call.bill_reader(response.headers.get("content-type", ""))
    if response.is_stream_consumed:
        reader.feed(response.content)
        reader.close()
    else:
        _watch(response, reader)
    return reply


def _watch(response: Any, reader: BillReader) -> None:
    """Show `reader` what the caller reads. httpx reads a response in any form through these two methods."""
    read, aread = response.iter_bytes, response.aiter_bytes

    def iter_bytes(*args: Any, **kwargs: Any) -> Iterator[bytes]:
        for chunk in read(*args, **kwargs):
            reader.feed(chunk)
            yield chunk
        reader.close()

    async def aiter_bytes(*args: Any, **kwargs: Any) -> AsyncIterator[bytes]:
        async with aclosing(aread(*args, **kwargs)) as chunks:
            async for chunk in chunks:
                reader.feed(chunk)
                yield chunk
        reader.close()

    response.iter_bytes, response.aiter_bytes = iter_bytes, aiter_bytes
