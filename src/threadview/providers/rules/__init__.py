"""What providers demand of a request: one rule a file, whose docstring gives the provider's behaviour.

A rule is a function `apply(pieces, step)` that returns the messages of one step, repaired if need be. To add
one, write its file and list it below. Claude's thinking depends on the whole request, so the renderer calls
`claude_thinking` itself.
"""

from collections.abc import Callable, Sequence

from threadview.providers.rules import (
    answered_calls,
    blank_text,
    call_arguments,
    call_ids,
    calls_follow_user,
    ends_on_user,
    foreign_blocks,
    opens_on_user,
    result_media,
    result_order,
)
from threadview.providers.rules.step import Step
from threadview.thread.piece import Piece

Rule = Callable[[list[Piece], Step], list[Piece]]

REPAIRS: Sequence[Rule] = (
    opens_on_user.apply,
    foreign_blocks.apply,
    call_ids.apply,
    call_arguments.apply,
    answered_calls.apply,
    result_media.apply,
    blank_text.apply,
    result_order.apply,
)
"""Applied in this order to the step's first message, before the step is shortened."""

CONNECTIONS: Sequence[Rule] = (calls_follow_user.apply, ends_on_user.apply)
"""Applied after it is shortened. They add the turns that must stand round it."""


def apply(rules: Sequence[Rule], pieces: list[Piece], step: Step) -> list[Piece]:
    for rule in rules:
        pieces = rule(pieces, step)
    return pieces
