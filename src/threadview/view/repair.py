"""Make one step acceptable to the provider, whatever state it was stored in."""

import json
import re
from collections.abc import Iterable
from typing import Any

from threadview.providers.traits import Rules
from threadview.thread.entry import Call, Entry, digest, to_json
from threadview.thread.thread import START, Thread
from threadview.view.piece import Piece, note

CONTINUE = note("(Continue.)")


def repair(thread: Thread, step: int, rules: Rules) -> list[Piece]:
    if step == START:
        return [note("(The conversation begins.)")]  # Several providers need a user message first.
    piece = Piece(step, thread.entries[step])
    if piece.entry.maker and rules.maker not in ("", piece.entry.maker):
        reason = "another provider wrote its reasoning or server-side tool use"
        piece = _repaired(piece, reason, reasoning=None, opaque="")
    piece = _not_blank(piece, "(empty message)")
    if not piece.entry.calls:
        return [piece]
    calls = _acceptable_calls(thread, step, rules)
    if calls != piece.entry.calls:
        piece = _repaired(piece, "a call's id was reused, or its id or arguments were malformed", calls=calls)
    answers = thread.results[step]
    order = (
        range(len(calls))
        if rules.ordered_results
        else [*answers, *(n for n in range(len(calls)) if n not in answers)]
    )
    if len(answers) < len(calls):
        piece = _repaired(piece, "a call had no result, so a placeholder was added")
    return [piece, *(_result(thread, step, answers.get(number), calls[number], rules) for number in order)]


def connect(thread: Thread, step: int, rules: Rules, pieces: list[Piece], *, last: bool) -> list[Piece]:
    """Add the user turns that some providers need round an assistant message."""
    entry = pieces[0].entry
    if entry.role != "assistant":
        return pieces
    if entry.calls and rules.calls_follow_user and (previous := thread.step_before(step)) != START:
        before = thread.entries[previous]
        return [CONTINUE, *pieces] if before.role == "assistant" and not before.calls else pieces
    return [*pieces, CONTINUE] if last and rules.ends_on_user and not entry.calls else pieces


def must_reopen(thread: Thread, rules: Rules, sent: Iterable[Piece]) -> bool:
    """In manual mode Claude's turn must open with its thinking. If that is gone, a user turn starts anew."""
    if rules.binds_thinking:
        return False
    steps = thread.steps_from(thread.question + 1)
    if not steps or not thread.entries[steps[0]].reasoning or not thread.entries[steps[-1]].calls:
        return False
    return not any(piece.position == steps[0] and piece.entry.reasoning for piece in sent)


def _repaired(piece: Piece, reason: str, **changes: Any) -> Piece:
    entry = piece.entry._replace(**changes) if changes else piece.entry
    return Piece(
        piece.position, entry, "repaired", f"{piece.reason}; {reason}" if piece.fate == "repaired" else reason
    )


def _not_blank(piece: Piece, placeholder: str) -> Piece:
    """Anthropic and Bedrock refuse empty messages and empty text blocks."""
    entry = piece.entry
    if not (entry.calls or entry.media or entry.opaque or (entry.text and not entry.text.isspace())):
        return _repaired(piece, "it was empty", text=placeholder, blank_blocks=False)
    if entry.blank_blocks or (entry.calls and entry.text.isspace()):
        return _repaired(
            piece, "it had blank text", text=entry.text if entry.text.strip() else "", blank_blocks=False
        )
    return piece


def _acceptable_calls(thread: Thread, step: int, rules: Rules) -> tuple[Call, ...]:
    calls: list[Call] = []
    taken = {""}
    for number, call in enumerate(thread.entries[step].calls):
        reused = call.id in taken or (not rules.lenient and thread.first_use(call.id) < step)
        taken.add(call.id)
        if reused or (rules.call_id and not re.fullmatch(rules.call_id, call.id)):
            # Nine letters and digits suit every provider, and the same position gives the same id.
            call = call._replace(id=f"{digest(f'{step} {number}'):016x}"[-9:])
        if not rules.lenient and not _is_object(call.arguments):
            call = call._replace(arguments=to_json({"unparsed": call.arguments}))
        calls.append(call)
    return tuple(calls)


def _is_object(arguments: str) -> bool:
    try:
        return isinstance(json.loads(arguments), dict)
    except (ValueError, RecursionError):
        return False


def _result(thread: Thread, step: int, position: int | None, call: Call, rules: Rules) -> Piece:
    """Every provider wants each call answered, directly after the message that made it."""
    if position is None:
        return Piece(None, Entry("tool", "(No result was recorded.)", call_id=call.id, name=call.name))
    piece = Piece(position, thread.entries[position])
    if thread.step_before(position) != step:
        piece = _repaired(piece, "it was stored apart from its call, and was moved back")
    if piece.entry.call_id != call.id:
        piece = _repaired(piece, "its call was given a new id", call_id=call.id)
    if piece.entry.media and not rules.result_media:
        text = f"{piece.entry.text}\n[{len(piece.entry.media)} attachment(s) left out]".lstrip()
        piece = _repaired(piece, "this provider takes only text in results", text=text, media=())
    return piece if rules.lenient else _not_blank(piece, "(no output)")
