"""Count a whole request."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from threadview.thread.read import read
from threadview.tokens.meter import meter_for


class TokenCount(NamedTuple):
    estimate: int
    upper: int


def count_tokens(
    messages: Iterable[Any],
    *,
    model: object = None,
    tools: Any = None,
    response_format: Any = None,
    tool_choice: Any = None,
    thinking: Any = None,
    counter: object = None,
) -> TokenCount:
    meter = meter_for(model, counter)
    parts = [meter.entry(read(message, at), current_turn=True) for at, message in enumerate(messages)]
    parts.append(
        meter.request(
            tools=tools, response_format=response_format, tool_choice=tool_choice, thinking=thinking
        )
    )
    return TokenCount(round(sum(p.estimate for p in parts)), math.ceil(sum(p.upper for p in parts)))
