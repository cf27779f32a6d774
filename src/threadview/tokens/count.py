"""Count a whole request."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from threadview.errors import InvalidInput
from threadview.formats import is_langchain, read
from threadview.tokens.meter import Count, Meter, meter_for


class TokenCount(NamedTuple):
    estimate: int
    """The most likely bill."""
    upper: int
    """A bound that the bill is very unlikely to pass. Budgets are held against it."""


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
    """The input tokens that the provider would bill for this request.

    Args:
        messages: OpenAI chat dicts or LangChain messages.
        model: "provider:name" or a chat model. Without one the count is a cautious general one.
        tools: Dicts, LangChain tools, pydantic classes or functions.
        response_format: A response schema, as a dict or a pydantic class.
        tool_choice: As the provider takes it. Forcing a call costs more on Claude.
        thinking: Whether Claude's thinking is on.
        counter: A tiktoken encoding, a Hugging Face tokenizer, or a function from a string to its tokens.
    """
    options = {"response_format": response_format, "tool_choice": tool_choice, "thinking": thinking}
    estimate, upper = count_request(meter_for(model, counter), messages, tools=tools, **options)
    return TokenCount(round(estimate), math.ceil(upper))


def count_request(meter: Meter, messages: Iterable[Any], **options: Any) -> Count:
    if (
        isinstance(messages, str | bytes | Mapping)
        or is_langchain(messages)
        or not isinstance(messages, Iterable)
    ):
        raise InvalidInput(
            f"`messages` is a {type(messages).__name__}. Pass a list of messages, such as "
            '[{"role": "user", "content": "Hi"}].'
        )
    entries = [read(message, position) for position, message in enumerate(messages)]
    question = next((at for at in reversed(range(len(entries))) if entries[at].role == "user"), -1)
    if isinstance(options.get("tools"), Iterator):  # They are read twice.
        options["tools"] = list(options["tools"])
    meter = meter.knowing(options.get("tools"))
    parts = [meter.entry(entry, current_turn=at > question) for at, entry in enumerate(entries)]
    parts.append(meter.request(**options, has_system=bool(entries) and entries[0].role == "system"))
    return Count(*map(sum, zip(*parts, strict=True)))
