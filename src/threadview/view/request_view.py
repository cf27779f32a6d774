"""The view of a provider's own request body."""

import logging
from collections.abc import Mapping
from typing import Any

from threadview.errors import ContextTooLarge, InvalidInput
from threadview.formats import BodyFormat, Decoder, read_usage
from threadview.thread.piece import Piece
from threadview.tokens.meter import Meter
from threadview.view.block import block_of
from threadview.view.report import PARTS, Report, Span
from threadview.view.view import Observer, View

logger = logging.getLogger("threadview")


class RequestView(View):
    """What `Memory.view_request` returns. Its `messages` are those in `request`."""

    request: dict[str, Any]
    """The body to send. Only its messages and its instructions can differ from the caller's."""


class HeldView(RequestView):
    """A request whose history the server holds. That cannot be trimmed, so the request goes as it is."""

    def __init__(
        self,
        body: Mapping[str, Any],
        format: BodyFormat,
        meter: Meter,
        budget: int,
        thread: str | None,
        monitor: Observer | None,
    ) -> None:
        given, decoder = format.request(body), Decoder(format)
        self.request, self.messages, self.state = dict(body), list(given.messages), {}
        decoder.update(self.messages)
        self.pieces = [Piece(position, entry) for position, entry in enumerate(decoder.thread.entries)]
        self._monitor = monitor
        self._cause = f"`{format.held_history(body)}` makes the server add history that threadview cannot see"
        systems = [Piece(None, format.decode([given.system], 0, 1)[0].entry)] if given.system else []
        counts = {
            "instructions": block_of("head", systems, meter).tokens,
            "tools": meter.request(**given.schemas, has_system=bool(systems)),
            "history": block_of("history", self.pieces, meter, current_turn=True).tokens,
        }
        parts = dict.fromkeys(PARTS, 0) | {name: round(count.estimate) for name, count in counts.items()}
        estimate, upper = sum(parts.values()), round(sum(count.upper for count in counts.values()))
        if upper > budget:
            raise ContextTooLarge(
                f"{self._cause} or trim, and the rest needs {upper:,} tokens of a budget of {budget:,}. "
                "Send the whole thread instead.",
                upper,
                budget,
            )
        stored = len(self.messages)
        self.report = Report(
            meter.name, budget, stored, stored, estimate, upper, parts, "none", thread=thread
        )
        self.report.fates = [Span(0, stored, "sent", "the server holds the history")] if stored else []
        self.report.warnings.append(
            f"{self._cause}, so the budget is not kept. Send the whole thread instead."
        )
        logger.warning(self.report.warnings[0])
        if monitor is not None:
            monitor.observe(self.report)

    def record(self, usage: object) -> dict[str, Any]:
        """The bill covers the server's history too, so it is reported and nothing is learned from it."""
        if (bill := read_usage(usage)) is not None and self.report.billed is None:
            self.report.add_bill(bill)
            self._announce_bill()
        return self.state

    def overflowed(self, keep: float = 0.7) -> dict[str, Any]:
        raise ContextTooLarge(
            f"{self._cause}, so no smaller view can be made. Send the whole thread instead."
        )


def refuse_additions(held: str, options: Mapping[str, Any]) -> None:
    if name := next(filter(options.get, ("pins", "task", "notes")), None):
        raise InvalidInput(
            f"`{name}` cannot be added to a request with `{held}`, whose history the server holds. "
            "Send the whole thread instead."
        )
