"""A provider refuses the signed reasoning and the server-side tool blocks that another provider wrote."""

from threadview.providers.rules.step import Step
from threadview.thread.piece import Piece


def apply(pieces: list[Piece], step: Step) -> list[Piece]:
    first, *rest = pieces
    if not first.entry.maker or step.provider.maker in ("", first.entry.maker):
        return pieces
    reason = "another provider wrote its reasoning or server-side tool use"
    return [first.repaired(reason, reasoning=None, opaque=""), *rest]
