"""Claude from 4.6, Gemini, Bedrock and Mistral refuse a request that ends on the assistant's message."""

from threadview.providers.rules.step import CONTINUE, Step
from threadview.thread.piece import Piece


def apply(pieces: list[Piece], step: Step) -> list[Piece]:
    ends_on_assistant = step.last and pieces[-1].entry.role == "assistant"
    return [*pieces, CONTINUE] if ends_on_assistant and step.provider.ends_on_user else pieces
