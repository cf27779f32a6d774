"""What every wrapped client does with a model call."""

import logging
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from threadview.errors import InvalidInput
from threadview.formats.objects import JsonObject
from threadview.relay.call import MakeView, RelayedCall
from threadview.relay.endpoints import Endpoint
from threadview.relay.fingerprints import caller_of
from threadview.relay.states import States
from threadview.session import blocking, finish
from threadview.view.request_view import RequestView

logger = logging.getLogger("threadview")

T = TypeVar("T")


class Wrapped:
    """Marks the classes of wrapped clients."""


@dataclass(frozen=True)
class Viewer:
    """A `Memory`'s two ways to make a view, and the states that its wrapped clients share."""

    view_request: Callable[..., RequestView]
    aview_request: MakeView
    states: States
    has_additions: bool = False
    """Whether the views hold pins or a task, which a request that is sent whole would lack."""

    def call(
        self,
        endpoint: Endpoint,
        body: JsonObject,
        credentials: Iterable[str],
        send: Callable[[JsonObject], T],
    ) -> tuple[RelayedCall, T]:
        """The call, to be given its bill, and the reply."""
        return finish(self._call(blocking(self.view_request), endpoint, body, credentials, blocking(send)))

    async def acall(
        self,
        endpoint: Endpoint,
        body: JsonObject,
        credentials: Iterable[str],
        send: Callable[[JsonObject], Awaitable[T]],
    ) -> tuple[RelayedCall, T]:
        return await self._call(self.aview_request, endpoint, body, credentials, send)

    async def _call(
        self,
        make_view: MakeView,
        endpoint: Endpoint,
        body: JsonObject,
        credentials: Iterable[str],
        send: Callable[[JsonObject], Awaitable[T]],
    ) -> tuple[RelayedCall, T]:
        call = RelayedCall(make_view, self.states, endpoint, caller_of(credentials))

        def send_or_refuse(request: JsonObject) -> Awaitable[T]:
            if call.why_whole and self.has_additions:
                raise InvalidInput(
                    f"The pins and the task cannot be added to this request. {call.why_whole} "
                    "Send the whole thread, or use a client that was wrapped without them."
                )
            if call.why_whole:
                logger.warning("The request was sent whole, with no budget. %s", call.why_whole)
            return send(request)

        return call, await call.send(body, send_or_refuse)
