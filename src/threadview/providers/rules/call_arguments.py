"""Anthropic, Gemini and Bedrock take a call's arguments only as a JSON object."""

import json

from threadview.providers.rules.step import Step
from threadview.thread.entry import Call, to_json
from threadview.thread.piece import Piece


def apply(pieces: list[Piece], step: Step) -> list[Piece]:
    first, *rest = pieces
    if step.provider.lenient or (calls := tuple(map(_as_object, first.entry.calls))) == first.entry.calls:
        return pieces
    return [first.repaired("a call's arguments were malformed", calls=calls), *rest]


def _as_object(call: Call) -> Call:
    try:
        if isinstance(json.loads(call.arguments), dict):
            return call
    except (ValueError, RecursionError):
        pass
    return call._replace(arguments=to_json({"unparsed": call.arguments}))
