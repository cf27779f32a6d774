"""Gemini, Bedrock and many chat templates refuse a conversation that the assistant opens."""

from threadview.providers.rules.step import Step
from threadview.thread.piece import Piece, note
from threadview.thread.thread import START


def apply(pieces: list[Piece], step: Step) -> list[Piece]:
    return [note(("repair", "(The conversation begins.)"))] if step.position == START else pieces
