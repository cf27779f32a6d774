"""Gemini and Mistral match results to calls by their order. Others get them in the order of the thread."""

import math

from threadview.providers.rules.step import Step
from threadview.thread.piece import Piece


def apply(pieces: list[Piece], step: Step) -> list[Piece]:
    if step.provider.ordered_results or len(pieces) < 3:
        return pieces
    first, *results = pieces
    return [first, *sorted(results, key=lambda piece: math.inf if piece.position is None else piece.position)]
