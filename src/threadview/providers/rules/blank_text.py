"""Anthropic and Bedrock refuse empty messages and empty text blocks.

OpenAI accepts an empty result, and so does Anthropic unless it is an error.
OpenAI and Gemini take a blank block beside other content, and Claude takes back the spaces that it wrote.
"""

from threadview.providers.rules.step import Step
from threadview.providers.traits import Blanks, Rules
from threadview.thread.entry import Entry
from threadview.thread.piece import Piece


def apply(pieces: list[Piece], step: Step) -> list[Piece]:
    first, *results = pieces
    if not step.provider.lenient:
        results = [_filled_result(result, step.provider) for result in results]
    return [_filled(first, "(empty message)", step.provider.blanks), *results]


def _filled_result(result: Piece, provider: Rules) -> Piece:
    entry = result.entry
    if provider.empty_results and not (entry.text or entry.blank_blocks or entry.failed):
        return result
    return _filled(result, "(no output)", provider.blanks)


def _filled(piece: Piece, placeholder: str, blanks: Blanks) -> Piece:
    entry = piece.entry
    has_text = bool(entry.text) and not entry.text.isspace()
    if not (has_text or entry.calls or entry.media or entry.opaque):
        return piece.repaired("it was empty", text=placeholder, blank_blocks=False)
    if (entry.blank_blocks or (entry.calls and entry.text.isspace())) and not _is_accepted(entry, blanks):
        return piece.repaired("it had blank text", text=entry.text if has_text else "", blank_blocks=False)
    return piece


def _is_accepted(entry: Entry, blanks: Blanks) -> bool:
    if blanks is Blanks.SPACES:
        return entry.role == "assistant" and entry.blank_blocks and not entry.empty_blocks
    return blanks is Blanks.ALL
