"""The errors for a request that cannot be made to fit, with the numbers and the way out."""

import math

from threadview.errors import ContextTooLarge
from threadview.tokens.meter import Count
from threadview.view.inputs import Inputs
from threadview.view.layout import Draft

_FRAMING = 8  # A part this small is not worth naming.


def no_room(inputs: Inputs, smallest: Draft) -> ContextTooLarge:
    """`smallest` is the request with everything that may be trimmed taken out."""
    head, budget = inputs.head, inputs.limits.budget
    if smallest.tokens.upper <= budget and inputs.calibration.ceiling.is_new:
        return _after_refusal(inputs, smallest.tokens.upper, "no smaller view can be made", "Send less")
    needed = _budget_for(inputs, smallest.tokens.upper, bool(smallest.layout.summary_room))
    sizes = {name: math.ceil(tokens.upper) for name, tokens in head.parts.items()}
    parts = [f"{name} ({size:,})" for name, size in sizes.items() if size > _FRAMING]
    what = (
        "a question" if inputs.thread.last == inputs.thread.question else "the question and the latest step"
    )
    listed = " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
    cause = f"{listed} leave no room" if parts else "there is no room"
    if head.pins:
        tokens, key = max((math.ceil(inputs.meter.measure(text)), key) for key, text in head.pins.items())
        other = f', or remove a pin: the largest is "{key[:60]}" ({tokens:,})'
    elif parts:
        largest = max(sizes, key=lambda name: sizes[name])
        other = ", or " + {"tools": "offer fewer tools", "pins": "shorten the task"}.get(
            largest, "shorten the instructions"
        )
    else:
        other = ""
    return ContextTooLarge(
        f"{cause} for {what} in a budget of {budget:,} tokens. {_raise_budget(inputs, needed)}{other}.",
        needed,
        budget,
    )


def refused(inputs: Inputs, room: float, question: Count) -> ContextTooLarge:
    budget = inputs.limits.budget
    fixed = inputs.calibration.allowance(budget) - room
    if inputs.calibration.is_capped(budget) and fixed + question.upper <= budget:
        problem = f"the question, of up to {math.ceil(question.upper):,} tokens, does not fit a smaller view"
        return _after_refusal(inputs, fixed + question.upper, problem, 'Send less, use oversize="excerpt"')
    needed = _budget_for(inputs, fixed + question.upper, fixed > inputs.head.block.tokens.upper + 1)
    return ContextTooLarge(
        f"the question takes up to {math.ceil(question.upper):,} tokens, and a budget of {budget:,} leaves "
        f"{math.floor(room):,} for it. {_raise_budget(inputs, needed)}, send less, or use "
        'oversize="excerpt".',
        needed,
        budget,
    )


def _after_refusal(inputs: Inputs, needed: float, problem: str, remedy: str) -> ContextTooLarge:
    """The provider's limit is the cause, so a larger budget would not help."""
    return ContextTooLarge(
        f"the provider refused a request of this thread as too long, and {problem}. "
        f"{remedy}, or use a model with a larger window.",
        math.ceil(needed),
        math.floor(inputs.calibration.ceiling.tokens),
    )


def _raise_budget(inputs: Inputs, needed: int) -> str:
    limit = inputs.meter.hard_limit
    setting = "the model's `num_ctx` and `budget`" if limit is not None and needed > limit else "`budget`"
    return f"Raise {setting} to {needed:,} or more"


def _budget_for(inputs: Inputs, upper: float, has_notes: bool) -> int:
    """A round budget with room for `upper` raw tokens, and for the notes' share to grow with it."""
    start = inputs.calibration.count(Count(upper, upper), extends=False)[1] * (1.35 if has_notes else 1)
    return max(math.ceil((start + 8) / 10) * 10, inputs.limits.budget + 10)
