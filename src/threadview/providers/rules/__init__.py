"""What providers demand of a request: one rule a file, whose docstring gives the provider's behaviour.

Most rules are a function `apply(pieces, step)` that returns the messages of one step, repaired if need be. To
add one, write its file and list it below. The facts about each provider are in `providers/traits.py`.

Some rules depend on the whole request. `view/arrange.py` calls `compaction_block`, `late_system`,
`server_tools` and `media_limits`, and the renderer calls `claude_thinking`.
"""

from collections.abc import Callable, Sequence

from threadview.providers.rules import (
    answered_calls,
    blank_text,
    call_arguments,
    call_ids,
    ends_on_user,
    foreign_blocks,
    late_system,
    opens_on_user,
    result_media,
    result_order,
    turn_order,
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

CONNECTIONS: Sequence[Rule] = (turn_order.apply, late_system.apply, ends_on_user.apply)
"""Applied after it is shortened. They add the turns that must stand round it."""


def apply(rules: Sequence[Rule], pieces: list[Piece], step: Step) -> list[Piece]:
    for rule in rules:
        pieces = rule(pieces, step)
    return pieces
