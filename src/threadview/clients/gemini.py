"""The `google-genai` client.

Its modules send every request through one API client, as a dict in the wire format. The wrapped client's
`models`, and so its `chats`, and both again under `aio`, are given a stand-in for that API client.
"""

import copy
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, closing
from itertools import chain, islice
from typing import Any

from threadview.clients.viewer import Viewer, Wrapped, logger
from threadview.formats.objects import JsonObject
from threadview.private_names import gemini_api_client, set_gemini_modules
from threadview.relay.call import RelayedCall
from threadview.relay.endpoints import endpoint_of


def wrap_gemini(client: Any, viewer: Viewer) -> Any:
    api = _ViewingApiClient(client, viewer)
    wrapped, aio = _borrowed(client), _borrowed(client.aio)
    set_gemini_modules(wrapped, type(client.models)(api), aio, type(client.aio.models)(api))
    return wrapped


def _borrowed(client: Any) -> Any:
    """A copy that shares the connections, and so must not close them when it is collected."""

    def interactions(self: Any) -> Any:
        logger.warning("Calls to Gemini's Interactions API get no view, and so no budget. Use `models`.")
        return client.interactions

    overrides = {"__del__": lambda self: None, "interactions": property(interactions)}
    borrowed = copy.copy(client)
    borrowed.__class__ = type(type(client).__name__, (type(client), Wrapped), overrides)
    return borrowed


class _ViewingApiClient:
    def __init__(self, client: Any, viewer: Viewer) -> None:
        self._owner = client  # It closes the connections when it is collected.
        self._api, self._viewer = gemini_api_client(client), viewer
        self._credentials = [str(getattr(self._api, name)) for name in ("api_key", "project", "location")]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._api, name)

    def request(self, http_method: str, path: str, request_dict: JsonObject, http_options: Any = None) -> Any:
        def send(body: JsonObject) -> Any:
            return self._api.request(http_method, path, dict(body), http_options)

        if (endpoint := endpoint_of(http_method, path)) is None:
            return self._api.request(http_method, path, request_dict, http_options)
        return _billed(*self._viewer.call(endpoint, request_dict, self._credentials, send))

    async def async_request(
        self, http_method: str, path: str, request_dict: JsonObject, http_options: Any = None
    ) -> Any:
        def send(body: JsonObject) -> Any:
            return self._api.async_request(http_method, path, dict(body), http_options)

        if (endpoint := endpoint_of(http_method, path)) is None:
            return await self._api.async_request(http_method, path, request_dict, http_options)
        return _billed(*await self._viewer.acall(endpoint, request_dict, self._credentials, send))

    def request_streamed(
        self, http_method: str, path: str, request_dict: JsonObject, http_options: Any = None
    ) -> Any:
        def send(body: JsonObject) -> Iterator[Any]:
            chunks = self._api.request_streamed(http_method, path, dict(body), http_options)
            first = list(islice(chunks, 1))  # Nothing is sent, or refused, until a chunk is asked for.
            return chain(first, chunks)

        if (endpoint := endpoint_of(http_method, path)) is None:
            return self._api.request_streamed(http_method, path, request_dict, http_options)
        return _billed_chunks(*self._viewer.call(endpoint, request_dict, self._credentials, send))

    async def async_request_streamed(
        self, http_method: str, path: str, request_dict: JsonObject, http_options: Any = None
    ) -> Any:
        def send(body: JsonObject) -> Any:
            return self._api.async_request_streamed(http_method, path, dict(body), http_options)

        if (endpoint := endpoint_of(http_method, path)) is None:
            return await self._api.async_request_streamed(http_method, path, request_dict, http_options)
        return _abilled_chunks(*await self._viewer.acall(endpoint, request_dict, self._credentials, send))


def _billed(call: RelayedCall, response: Any) -> Any:
    with closing(call.bill_reader("application/json")) as reader:
        reader.read_json(response.body or "")
    return response


def _billed_chunks(call: RelayedCall, chunks: Iterator[Any]) -> Iterator[Any]:
    with closing(call.bill_reader("application/json")) as reader:
        for chunk in chunks:
            reader.read_json(chunk.body)
            yield chunk


async def _abilled_chunks(call: RelayedCall, chunks: Any) -> AsyncIterator[Any]:
    with closing(call.bill_reader("application/json")) as reader:
        async with aclosing(chunks):
            async for chunk in chunks:
                reader.read_json(chunk.body)
                yield chunk
