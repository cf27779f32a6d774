"""A system message in mid-thread keeps its place where the provider allows, which keeps the prompt cache.

OpenAI takes one anywhere. Recent Claude models take one after the user's turn or a result, if the assistant
speaks next, so one that was stored before the user's message is sent after it. Other providers take none.

One that is not sent in place is *moved*: its text follows the instructions, with the latest last. One that
changes the tools or the settings (`tool_addition`, `additional_tools`, `output_config`) cannot go there, so
it goes whole to the first place that can hold it.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from threadview.providers.rules.step import CONTINUE, Step
from threadview.providers.traits import Rules, SystemPlace
from threadview.thread import server_blocks
from threadview.thread.entry import Entry
from threadview.thread.piece import Piece
from threadview.thread.server_blocks import is_temporary
from threadview.thread.thread import START, Thread

IN_PLACE = "a system message, in its place"


class Moved(NamedTuple):
    """The positions of the system messages that are not in their place, by what became of them."""

    texts: Sequence[int] = ()
    tool_changes: Sequence[int] = ()
    dropped: Sequence[int] = ()
    """The oldest, for which there was no room."""


def leading(thread: Thread) -> list[int]:
    """The system messages that open the thread, and so are its instructions."""
    stop = _before_first_step(thread)
    return [position for position in thread.systems[:stop] if thread.entries[position].text.strip()]


def late(thread: Thread) -> list[int]:
    """All other system messages."""
    stop = _before_first_step(thread)
    blank = [position for position in thread.systems[:stop] if not thread.entries[position].text.strip()]
    return blank + thread.systems[stop:]


def _before_first_step(thread: Thread) -> int:
    """How many system messages stand there."""
    return bisect_left(thread.systems, thread.steps[0]) if thread.steps else len(thread.systems)


def held_by(thread: Thread, provider: Rules, step: int) -> tuple[int, ...]:
    """The system messages that are sent at the end of `step`."""
    if provider.system_place is SystemPlace.FRONT or step == START:
        return ()
    start, following = step, thread.step_after(step)
    if provider.system_place is SystemPlace.AFTER_USER:
        if following is not None and thread.entries[following].role == "user":
            return ()
        start = _before_users_turn(thread, step)
    stop = len(thread.entries) if following is None else following
    between = thread.systems[bisect_left(thread.systems, start) : bisect_left(thread.systems, stop)]
    return tuple(position for position in between if _says_something(thread.entries[position]))


def _before_users_turn(thread: Thread, step: int) -> int:
    """Go back from `step` to the last step that is not the user's, or else to the thread's first."""
    while thread.entries[step].role == "user" and (earlier := thread.step_before(step)) != START:
        step = earlier
    return step


def apply(pieces: list[Piece], step: Step) -> list[Piece]:
    if not step.systems:
        return pieces
    if step.provider.system_place is SystemPlace.AFTER_USER and not _may_precede_system(pieces[-1].entry):
        pieces = [*pieces, CONTINUE]
    last = max(piece.position or 0 for piece in pieces)
    return [*pieces, *(_in_place(step.thread, position, last) for position in step.systems)]


def _may_precede_system(entry: Entry) -> bool:
    """For Claude, a server tool's result counts as the user's turn."""
    if entry.role != "assistant":
        return True
    return entry.ends_on_opaque and any(map(server_blocks.result_id, server_blocks.blocks_in(entry)[-1:]))


def _in_place(thread: Thread, position: int, after: int) -> Piece:
    piece = Piece(position, thread.entries[position], reason=IN_PLACE)
    if piece.entry.blank_blocks:
        piece = piece.repaired("it had blank text", blank_blocks=False)
    return piece if position > after else piece.repaired("it was moved to where the provider takes it")


def moved(
    thread: Thread,
    provider: Rules,
    positions: Sequence[int],
    instructions: Sequence[str],
    room: float,
    size: Callable[[Entry], float],
) -> Moved:
    """What becomes of the system messages at `positions`, which have `room` tokens between them."""
    expired, changes = _expired_and_tool_changes(thread, provider, positions)
    apart = {*expired, *changes}
    said = [position for position in positions if position not in apart] if apart else positions
    texts = _new_texts(thread, said, instructions)
    kept = set(texts[-1:])  # The latest instruction never gives way.
    most_needed_first = [*texts[-1:], *reversed(changes), *reversed(texts[:-1])]
    for position in most_needed_first:
        room -= size(thread.entries[position])
        if room < 0:
            break
        kept.add(position)
    return Moved(
        texts=[position for position in texts if position in kept],
        tool_changes=[position for position in changes if position in kept],
        dropped=[position for position in (*expired, *texts, *changes) if position not in kept],
    )


def _expired_and_tool_changes(
    thread: Thread, provider: Rules, positions: Sequence[int]
) -> tuple[list[int], list[int]]:
    """The messages that are not moved as text.

    A temporary message holds only in its place, so it expires. One that changes the tools is sent whole, if
    the provider takes any system message in mid-thread.
    """
    expired, changes = [], []
    entries = thread.entries
    for position in positions:
        if not entries[position].opaque:
            continue
        if is_temporary(entries[position]):
            expired.append(position)
        elif provider.system_place is not SystemPlace.FRONT:
            changes.append(position)
    return expired, sorted(changes)


def _new_texts(thread: Thread, positions: Sequence[int], instructions: Sequence[str]) -> list[int]:
    """Those of `positions` that add to `instructions`. A text that is repeated counts where it came last."""
    entries = thread.entries
    latest = {entries[position].text: position for position in positions}
    distinct = sorted(position for text, position in latest.items() if text.strip())
    return distinct[_repeated(instructions, [thread.entries[position].text for position in distinct]) :]


def _repeated(instructions: Sequence[str], texts: list[str]) -> int:
    """How many of `texts`, from the first, only say again what the instructions end with."""
    lengths = range(min(len(instructions), len(texts)), 0, -1)
    return next((length for length in lengths if list(instructions[-length:]) == texts[:length]), 0)


def with_tool_changes(
    steps: list[Sequence[Piece]], thread: Thread, provider: Rules, positions: Sequence[int]
) -> list[Sequence[Piece]]:
    """Put the tool changes at `positions` at the first place in `steps` that can hold them."""
    if not positions or not steps:
        return steps
    reason = "it changes the tools or settings, so it is sent though older turns are not"
    changes = [Piece(position, thread.entries[position], reason=reason) for position in positions]
    if provider.system_place is SystemPlace.ANYWHERE:
        return [[*changes, *steps[0]], *steps[1:]]
    openers = [step[0].entry.role for step in steps[1:]] + ["assistant"]
    for number, (step, next_role) in enumerate(zip(steps, openers, strict=True)):
        own = without_systems(step)
        if own[-1].entry.role != "assistant" and next_role == "assistant":
            return [*steps[:number], [*own, *changes, *step[len(own) :]], *steps[number + 1 :]]
    return steps


def without_systems(pieces: Sequence[Piece]) -> Sequence[Piece]:
    if pieces[-1].entry.role != "system":
        return pieces
    return [piece for piece in pieces if piece.entry.role != "system"]


def _says_something(entry: Entry) -> bool:
    return bool(entry.opaque or entry.text.strip())
