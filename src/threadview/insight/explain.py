"""Whether a call was sent a piece of text, and why."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from threadview.insight.calls import Call
from threadview.insight.search import Needle
from threadview.insight.sent import apart, kind_of
from threadview.thread.entry import Entry
from threadview.thread.piece import Fate, Piece

_ADDED: dict[str, tuple[str, Fate, str]] = {
    "system": ("the system message", "sent", "instructions, pins and the task are always sent"),
    "tools": ("the tools", "sent", "their definitions are in every request"),
    "record": ("the record", "recorded", "it tells of what the compactions took out"),
    "summary": ("the summary", "summarised", "the summary has it"),
    "notes": ("the model's notes", "sent", "the model saved it as a note"),
    "recall": ("the recalled passages", "recalled", "they were brought back for a question"),
    "repair": ("a placeholder", "repaired", "it was added so that the provider accepts the request"),
}
_BEST_FIRST = ("sent", "repaired", "recalled", "excerpted", "recorded", "summarised", "masked", "left out")


class Finding(NamedTuple):
    message: int | None
    """The stored message that holds the text; `None` for the system message, the tools or a note of ours."""
    role: str
    fate: Fate
    seen: bool
    """Whether the text itself, from this place, was in the request."""
    reason: str
    context: str


class Explanation(NamedTuple):
    text: str
    call: Call
    seen: bool
    """Whether the text was anywhere in the request. `call.unknown` names what could not be searched."""
    findings: list[Finding]
    last_seen: int | None
    """The latest call, up to this one, whose request had the text."""
    later: int | None
    """The first message with the text among those written after this call."""

    @property
    def fate(self) -> Fate | None:
        """The best that became of the text, or `None` if the thread did not hold it."""
        ranked = sorted(self.findings, key=lambda each: (not each.seen, _BEST_FIRST.index(each.fate)))
        return ranked[0].fate if ranked else None

    def to_dict(self) -> dict[str, Any]:
        return self.call.to_dict() | {
            "text": self.text,
            "seen": self.seen,
            "fate": self.fate,
            "findings": [finding._asdict() for finding in self.findings],
            "last_seen": self.last_seen,
            "later": self.later,
        }


def holds(call: Call, needle: Needle) -> bool:
    in_messages = any(needle.within(piece.entry) for piece in apart(call.pieces))
    return in_messages or needle.within(Entry("system", call.tools))


def explain(calls: Iterable[Call], text: str) -> Explanation:
    """What became of `text` in the last of `calls`. The earlier ones tell when it was last sent."""
    needle, last_seen = Needle(text), None
    for call in calls:
        if holds(call, needle):
            last_seen = call.number
    pieces = list(apart(call.pieces))
    in_place, added = {piece.position: piece for piece in pieces}, _in_added(pieces, call.tools, needle)
    holding = [at for at, entry in enumerate(call.entries) if needle.within(entry)]
    findings = [
        _finding(call, at, in_place.get(at), added, needle) for at in holding if at < call.report.stored
    ]
    # These two quote a message word for word, so its own finding says all.
    if any(each.seen and each.role == "system" for each in findings):
        added.pop("system", None)
    if any(each.seen and each.fate == "recalled" for each in findings):
        added.pop("recall", None)
    for kind, context in added.items():
        place, fate, reason = _ADDED[kind]
        findings.append(Finding(None, place, fate, True, reason, context))
    later = next((at for at in holding if at >= call.report.stored), None)
    return Explanation(text, call, last_seen == call.number, findings, last_seen, later)


def _in_added(pieces: list[Piece], tools: str, needle: Needle) -> dict[str, str]:
    """The first match in each kind of text that is no stored message."""
    texts: list[tuple[str, str]] = [
        (kind_of(piece), piece.entry.text) for piece in pieces if piece.position is None
    ]
    found: dict[str, str] = {}
    for kind, text in [*texts, ("tools", tools)]:
        if context := needle.context(text):
            found.setdefault(kind, context)
    return found


def _finding(call: Call, at: int, piece: Piece | None, added: dict[str, str], needle: Needle) -> Finding:
    entry = call.entries[at]
    *_, fate, reason = call.report.fate(at)
    is_instruction = entry.role == "system" and fate in ("sent", "repaired")
    seen = is_instruction or (piece is not None and needle.within(piece.entry))
    if seen:
        reason += "; the text is in the part that was kept" if fate == "excerpted" else ""
    elif "recall" in added and (fate == "recalled" or "recalled" in reason):
        fate, seen = "recalled", True
    elif fate == "recalled":
        fate, reason = "left out", "another passage of this message was recalled, but not this one"
    elif fate == "excerpted":
        reason += "; the text is in a part that was cut"
    elif fate == "repaired":
        reason += "; the text did not survive the repair"
    elif fate == "recorded":
        seen = "record" in added
        reason += "" if seen else "; these words are not in it"
    elif fate == "summarised":
        seen = "summary" in added
        reason += ", which has these words" if seen else ", which does not have these words"
    return Finding(at, entry.role, fate, seen, reason, needle.found_in(entry))
