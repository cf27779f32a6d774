"""The errors for a request that cannot be made to fit, with the numbers and the way out."""

import math

from threadview.errors import ContextTooLarge
from threadview.tokens.meter import Count
from threadview.view.assemble import Assembler

_FRAMING = 8  # A part this small is not worth naming.


def no_room(assembler: Assembler, smallest: Count) -> ContextTooLarge:
    """`smallest` is the request with everything that may be trimmed taken out."""
    head, budget = assembler.head, assembler.limits.budget
    needed = _budget_for(assembler, smallest.upper)
    sizes = {name: math.ceil(tokens.upper) for name, tokens in head.parts.items()}
    parts = [f"{name} ({size:,})" for name, size in sizes.items() if size > _FRAMING]
    what = (
        "a question"
        if assembler.thread.last == assembler.thread.question
        else "the question and the latest step"
    )
    listed = " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
    cause = f"{listed} leave no room" if parts else "there is no room"
    if head.pins:
        tokens, key = max((math.ceil(assembler.meter.measure(text)), key) for key, text in head.pins.items())
        other = f', or remove a pin: the largest is "{key[:60]}" ({tokens:,})'
    elif parts:
        largest = max(sizes, key=lambda name: sizes[name])
        other = ", or " + {"tools": "offer fewer tools", "pins": "shorten the task"}.get(
            largest, "shorten the instructions"
        )
    else:
        other = ""
    return ContextTooLarge(
        f"{cause} for {what} in a budget of {budget:,} tokens. {_raise_budget(assembler, needed)}{other}.",
        needed,
        budget,
    )


def refused(assembler: Assembler, question: Count) -> ContextTooLarge:
    budget = assembler.limits.budget
    fixed = assembler.calibration.allowance(budget) - assembler.room
    needed = _budget_for(assembler, fixed + question.upper)
    return ContextTooLarge(
        f"the question takes up to {math.ceil(question.upper):,} tokens, and a budget of {budget:,} leaves "
        f"{math.floor(assembler.room):,} for it. {_raise_budget(assembler, needed)}, send less, or use "
        'oversize="excerpt".',
        needed,
        budget,
    )


def _raise_budget(assembler: Assembler, needed: int) -> str:
    limit = assembler.meter.hard_limit
    setting = "the model's `num_ctx` and `budget`" if limit is not None and needed > limit else "`budget`"
    return f"Raise {setting} to {needed:,} or more"


def _budget_for(assembler: Assembler, upper: float) -> int:
    """A round budget with room for `upper` raw tokens, and for the notes' share to grow with it."""
    start = assembler.calibration.count(Count(upper, upper), extends=False)[1] * (
        1.35 if assembler.summary_room else 1
    )
    return max(math.ceil((start + 8) / 10) * 10, assembler.limits.budget + 10)
