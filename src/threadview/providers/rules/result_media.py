"""OpenAI's Chat Completions, and the servers that copy it, take only text in a tool's result."""

from threadview.providers.rules.step import Step
from threadview.thread.piece import Piece


def apply(pieces: list[Piece], step: Step) -> list[Piece]:
    return pieces if step.provider.result_media else list(map(_as_text, pieces))


def _as_text(piece: Piece) -> Piece:
    entry = piece.entry
    if entry.role != "tool" or not entry.media:
        return piece
    text = f"{entry.text}\n[{len(entry.media)} attachment(s) left out]".lstrip()
    return piece.repaired("this provider takes only text in results", text=text, media=())
