"""Call ids must be unique, and of a form that depends on the provider.

Anthropic refuses an id that an earlier step used, and Mistral any that is not nine letters and digits.
OpenAI's Chat Completions needs them to differ only within one message, and takes 40 characters at most.
"""

import re

from threadview.providers.rules.step import Step
from threadview.thread.entry import Call, digest
from threadview.thread.piece import Piece


def apply(pieces: list[Piece], step: Step) -> list[Piece]:
    first, *rest = pieces
    calls: list[Call] = []
    taken = {""}
    for number, call in enumerate(first.entry.calls):
        acceptable = call.id not in taken and _is_acceptable(call.id, step)
        taken.add(call.id)
        calls.append(call if acceptable else call._replace(id=_new_id(step.position, number)))
    if tuple(calls) == first.entry.calls:
        return pieces
    return [first.repaired("a call's id was reused or malformed", calls=tuple(calls)), *rest]


def _is_acceptable(call_id: str, step: Step) -> bool:
    if step.provider.unique_ids and step.thread.first_use(call_id) < step.position:
        return False
    return not step.provider.call_id or re.fullmatch(step.provider.call_id, call_id) is not None


def _new_id(position: int, number: int) -> str:
    """Nine letters and digits suit every provider, and the same call always gets the same ones."""
    return f"{digest(f'{position} {number}'):016x}"[-9:]
