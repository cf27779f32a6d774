"""Work out how much of a context window is left for history."""

import math
from typing import Any, NamedTuple

from threadview.errors import ContextTooLarge, InvalidInput
from threadview.thread.entry import Entry, Role
from threadview.tokens.meter import Meter, meter_for

MARGIN = 0.05


class BudgetPlan(NamedTuple):
    """A context window, divided. The other six fields add up to `window`."""

    window: int
    instructions: int
    tools: int
    """Tool schemas, the response schema and the request's own framing."""
    question: int
    reply: int
    margin: int
    history: int

    @property
    def budget(self) -> int:
        """All the input of one call: the value for `Memory(budget=...)`."""
        return self.window - self.reply - self.margin


def plan_budget(
    model: object = None,
    *,
    window: int | None = None,
    system: str | int = 0,
    tools: Any = None,
    response_format: Any = None,
    question: str | int = 0,
    reply: int | None = None,
    margin: int | None = None,
    counter: object = None,
) -> BudgetPlan:
    """Divide the window of `model`, or `window` tokens, and return what is left for history.

    `system`, `question` and `tools` are counted, or may be given as numbers of tokens. `reply` defaults to
    the chat model's own limit, or else a quarter of the window up to 16,384; `margin` to 5% of the window.
    """
    meter = meter_for(model, counter)
    if window is None and meter.window is None:
        raise InvalidInput(
            f"The context window of {_name_in_errors(meter)} is not known. Pass `window`, in tokens."
        )
    window = _checked_tokens("window", meter.window if window is None else window)
    parts = {
        "instructions": _message_tokens(meter, "system", "system", system),
        "tools": _tool_tokens(meter, tools, response_format, has_system=bool(system)),
        "question": _message_tokens(meter, "question", "user", question),
        "reply": meter.reply_room(window) if reply is None else _checked_tokens("reply", reply),
        "margin": _margin(window) if margin is None else _checked_tokens("margin", margin),
    }
    needed = sum(parts.values())
    if needed >= window:
        listed = ", ".join(f"{name} {tokens:,}" for name, tokens in parts.items() if tokens)
        raise ContextTooLarge(
            f"A window of {window:,} tokens has no room for history: {needed:,} are taken ({listed}). "
            f"Use a larger window, or reduce the largest part: {max(parts, key=parts.__getitem__)}.",
            needed,
            window,
        )
    return BudgetPlan(window, **parts, history=window - needed)


def default_budget(meter: Meter) -> int:
    if meter.window is None:
        raise InvalidInput(
            f"The context window of {_name_in_errors(meter)} is not known. Pass `budget`, the input "
            "tokens for one call, such as budget=8_000."
        )
    return meter.window - meter.reply_room(meter.window) - _margin(meter.window)


def _message_tokens(meter: Meter, argument: str, role: Role, given: str | int) -> int:
    if given and isinstance(given, str):
        return math.ceil(meter.entry(Entry(role, given), current_turn=False).upper)
    return _checked_tokens(argument, given or 0)


def _tool_tokens(meter: Meter, tools: object, response_format: object, *, has_system: bool) -> int:
    """`tools` may be a number of tokens already."""
    if not isinstance(tools, int):
        return math.ceil(
            meter.request(tools=tools, response_format=response_format, has_system=has_system).upper
        )
    if response_format is not None:
        tools += math.ceil(meter.request(response_format=response_format, has_system=True).upper)
    return _checked_tokens("tools", tools)


def _margin(window: int) -> int:
    return math.ceil(window * MARGIN)


def _checked_tokens(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < 0:
        raise InvalidInput(f"`{name}` is {value!r:.60}. Pass a whole number of tokens, 0 or more.")
    return value


def _name_in_errors(meter: Meter) -> str:
    return "this model" if meter.name == "general" else meter.name
