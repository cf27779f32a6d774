"""One call of a caller that keeps no state: find the state, view, send, and save the state again."""

import secrets
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

from threadview.errors import ContextTooLarge, ThreadviewError, UnreadableBody
from threadview.formats import format_named, is_overflow
from threadview.formats.objects import JsonObject
from threadview.relay.bills import Bill, BillReader
from threadview.relay.endpoints import Endpoint
from threadview.relay.fingerprints import Fingerprints, fingerprints
from threadview.relay.saved_call import SavedCall
from threadview.relay.states import States
from threadview.session import RETRY_SHARES, exchange
from threadview.view.request_view import RequestView

T = TypeVar("T")
MakeView = Callable[..., Awaitable[RequestView]]
"""`Memory.aview_request`, or `Memory.view_request` made `blocking`."""


class _NoView(Exception):
    """The request has to be passed on whole, for the reason given."""


class RelayedCall:
    """Use it once: `send`, then give the bill to `record` or the response's bytes to a `bill_reader`.

    Args:
        caller: From `caller_of`. Callers share no state.
        pass_whole_on: The errors in making a view after which the request is passed on whole.
        dry_run: Make the view and keep its state, but send the request as it came.
    """

    def __init__(
        self,
        make_view: MakeView,
        states: States,
        endpoint: Endpoint,
        caller: str,
        *,
        pass_whole_on: type[Exception] = UnreadableBody,
        dry_run: bool = False,
    ) -> None:
        self._make_view, self._states, self.caller = make_view, states, caller
        self._pass_whole_on, self.dry_run = pass_whole_on, dry_run
        self.endpoint, self.format = endpoint, format_named(endpoint.format)
        self.view: RequestView | None = None
        """The latest view that was made."""
        self.why_whole: str | None = None
        """Why the request was passed on whole, if it was."""
        self.previous: SavedCall | None = None
        """The call that this one continues."""
        self.saved: SavedCall | None = None
        """Set once the provider has accepted the view."""
        self.bill = Bill()
        self.thread, self.number = "", 1
        """The name of its thread, and which call of that thread it is."""
        self._prints = Fingerprints([], "")

    async def send(
        self,
        body: JsonObject,
        send: Callable[[JsonObject], Awaitable[T]],
        digests: Mapping[int, bytes] | None = None,
    ) -> T:
        """The provider's reply. `send` is given `body` itself when nothing in it has to change.

        `digests` saves time, for a caller that has seen parts of `body` before: see `fingerprints`.
        """
        try:
            await self._recognise(body, digests or {})
            view, reply = await exchange(
                self.previous and self.previous.state,
                lambda state: self._view(body, state),
                lambda view: send(body if self.dry_run or view.request == body else view.request),
                lambda error: not self.dry_run and is_overflow(error),
            )
        except _NoView as reason:
            self.view, self.why_whole = None, str(reason)
        else:
            # For requests that come before the reply has ended. A call that was refused leaves nothing.
            self._save(view.state, is_final=False)
            return reply
        return await send(body)

    def bill_reader(self, content_type: str) -> BillReader:
        return BillReader(self.format, content_type, self.record)

    def record(self, bill: Bill) -> None:
        self.bill = bill
        if self.view is None or self.dry_run:  # A dry run's bill is for the whole request.
            return
        if bill.overflowed:  # Too late for a retry, but the client's own will be smaller.
            self._save(self.view.overflowed(RETRY_SHARES[0]))
        else:
            self._save(self.view.record(bill.usage))

    async def _recognise(self, body: JsonObject, digests: Mapping[int, bytes]) -> None:
        """Find the call that `body` continues, and so its thread."""
        try:
            self._prints = self._fingerprints(body, digests)
        except self._pass_whole_on as error:
            raise _NoView(_reason(error)) from None
        self.previous = await self._states.find(self._prints)
        self.thread, self.number = self._states.place(self._prints, self.previous)

    def _fingerprints(self, body: JsonObject, digests: Mapping[int, bytes]) -> Fingerprints:
        if field := self.format.held_history(body):
            raise UnreadableBody(f"The provider holds the history, because the request has `{field}`.")
        request = self.format.request(body)
        return fingerprints(request, self.endpoint.model or request.model, self.caller, digests)

    async def _view(self, body: JsonObject, state: object) -> RequestView:
        try:
            self.view = await self._make_view(
                body,
                state,
                format=self.endpoint.format,
                model=self.endpoint.model and self.format.model(None, self.endpoint.model),
                thread=self.thread,
                caller=self.caller,
            )
        except self._pass_whole_on as error:
            if isinstance(error, ContextTooLarge) and not self.dry_run:
                raise
            raise _NoView(_reason(error)) from None
        return self.view

    def _save(self, state: JsonObject, *, is_final: bool = True) -> None:
        call_id = self.saved.id if self.saved else f"{time.time_ns():020}-{secrets.token_hex(4)}"
        self.saved = SavedCall(self.thread, self.number, call_id, len(self._prints.prefixes), state)
        self._states.save(self._prints, self.saved, is_final=is_final)


def _reason(error: Exception) -> str:
    """Only our own errors are quoted. Any other might hold some of the conversation."""
    if isinstance(error, ThreadviewError):
        return str(error)
    return f"The request could not be read ({type(error).__name__})."
