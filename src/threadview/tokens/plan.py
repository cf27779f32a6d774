"""Work out how much of a context window is left for history."""

import math
from typing import Any, NamedTuple

from threadview.errors import ContextTooLarge, InvalidInput
from threadview.thread.entry import Entry
from threadview.tokens.meter import Meter, meter_for

MARGIN = 0.05


class BudgetPlan(NamedTuple):
    """A context window, divided. The last six fields add up to `window`."""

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

    `system`, `question` and `tools` are counted, or may be given as numbers of tokens.
    """
    meter = meter_for(model, counter)
    window = meter.window if window is None else window
    if window is None:
        raise InvalidInput(f"The context window of {_named(meter)} is not known. Pass `window`, in tokens.")
    schemas = meter.request(tools=None if isinstance(tools, int) else tools, response_format=response_format)
    parts = {
        "system": math.ceil(meter.entry(Entry("system", system), current_turn=False).upper)
        if isinstance(system, str)
        else system,
        "tools": math.ceil(schemas.upper) + (tools if isinstance(tools, int) else 0),
        "question": math.ceil(meter.entry(Entry("user", question), current_turn=False).upper)
        if isinstance(question, str)
        else question,
        "reply": window // 8 if reply is None else reply,
        "margin": math.ceil(window * MARGIN) if margin is None else margin,
    }
    needed = sum(parts.values())
    if needed >= window:
        raise ContextTooLarge(f"{parts} leave no room for history in {window} tokens.", needed, window)
    return BudgetPlan(window, *parts.values(), window - needed)  # type: ignore[call-arg]


def default_budget(meter: Meter) -> int:
    if meter.window is None:
        raise InvalidInput(
            f"The context window of {_named(meter)} is not known. Pass `budget`, the input tokens for one call."
        )
    return int(meter.window * 0.8)


def _named(meter: Meter) -> str:
    return "this model" if meter.name == "general" else meter.name
