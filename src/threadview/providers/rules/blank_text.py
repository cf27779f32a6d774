"""Anthropic and Bedrock refuse empty messages and empty text blocks. OpenAI accepts an empty result."""

from threadview.providers.rules.step import Step
from threadview.thread.piece import Piece


def apply(pieces: list[Piece], step: Step) -> list[Piece]:
    first, *results = pieces
    if not step.provider.lenient:
        results = [_filled(result, "(no output)") for result in results]
    return [_filled(first, "(empty message)"), *results]


def _filled(piece: Piece, placeholder: str) -> Piece:
    entry = piece.entry
    has_text = bool(entry.text) and not entry.text.isspace()
    if not (has_text or entry.calls or entry.media or entry.opaque):
        return piece.repaired("it was empty", text=placeholder, blank_blocks=False)
    if entry.blank_blocks or (entry.calls and entry.text.isspace()):
        return piece.repaired("it had blank text", text=entry.text if has_text else "", blank_blocks=False)
    return piece
