"""Claude may call a server tool in one message, and give its result in the next.

Anthropic refuses either half without the other, except a call that is still running when the request ends.
The messages may form a chain as long as the thread, so where a view parts two halves, it sends neither.
The same goes for OpenAI's patch, tool search and approval calls in LangChain, where a user message answers.
"""

from collections.abc import Sequence

from threadview.providers.rules import claude_thinking, late_system
from threadview.providers.rules.step import CONTINUE
from threadview.providers.traits import Rules
from threadview.thread import server_blocks
from threadview.thread.piece import Piece
from threadview.thread.thread import Thread

_REASON = "the other half of a server tool's call and result is not sent"


def paired(steps: list[Sequence[Piece]], thread: Thread, provider: Rules) -> list[Sequence[Piece]]:
    """`steps` without any half of a server tool's use whose other half is not sent."""
    pieces = [piece for step in steps for piece in step]
    if provider.maker == "openai":  # It lets a note stand between a call and its answer.
        pieces = [piece for piece in pieces if piece.position is not None]
    # The user's turn that will then end the request interrupts any call that is still running.
    restarts = claude_thinking.needs_new_turn(thread, provider, pieces)
    lone = _lone_halves([*pieces, CONTINUE] if restarts else pieces, thread)
    if not lone:
        return steps
    repaired = [_without(step, lone, is_last=step is steps[-1] and not restarts) for step in steps]
    return paired(repaired, thread, provider)  # A user's turn that was added may interrupt another call.


def _lone_halves(pieces: list[Piece], thread: Thread) -> dict[int | None, set[str]]:
    """For each message that has any, the ids of the halves that must go."""
    lone: dict[int | None, set[str]] = {}
    caller, running = None, frozenset[str]()
    for piece in pieces:
        if piece.entry.role in ("tool", "system"):
            continue
        calls, results = _halves(piece, thread)
        if running - results:
            lone.setdefault(caller, set()).update(running - results)
        if results - running:
            lone.setdefault(piece.position, set()).update(results - running)
        caller, running = piece.position, calls
    return lone


def _halves(piece: Piece, thread: Thread) -> server_blocks.Halves:
    if piece.position is None or piece.position not in thread.halves:
        return server_blocks.Halves(frozenset(), frozenset())
    if piece.entry.opaque is thread.entries[piece.position].opaque:
        return thread.halves[piece.position]
    return server_blocks.halves(server_blocks.blocks_in(piece.entry))


def _without(step: Sequence[Piece], lone: dict[int | None, set[str]], *, is_last: bool) -> Sequence[Piece]:
    if not any(piece.position in lone for piece in step):
        return step
    own = late_system.without_systems(step)
    kept = [_stripped(piece, lone[piece.position]) if piece.position in lone else piece for piece in own]
    systems = step[len(own) :]
    # It may have ended on a server tool, and so have needed no turn of the user's.
    if own[-1].position in lone and own[-1].entry.role == "assistant" and (is_last or systems):
        kept.append(CONTINUE)
    return [*kept, *systems]


def _stripped(piece: Piece, ids: set[str]) -> Piece:
    entry = piece.entry
    opaque = server_blocks.opaque_with(
        entry, lambda block: (server_blocks.call_id(block) or server_blocks.result_id(block)) not in ids
    )
    text = entry.text if entry.text or entry.calls or opaque else "[a server tool's use left out]"
    return piece.repaired(_REASON, opaque=opaque, text=text)
