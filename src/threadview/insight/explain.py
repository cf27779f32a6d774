"""Whether a call was sent a piece of text, and why."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from threadview.insight.calls import Call
from threadview.insight.search import Needle
from threadview.thread.entry import Entry
from threadview.thread.piece import Fate, Piece

_ADDED: dict[str, tuple[str, Fate, str]] = {
    "system": ("the system message", "sent", "instructions, pins and the task are always sent"),
    "record": ("the record", "recorded", "the record of earlier messages has it"),
    "summary": ("the summary", "summarised", "the summary has it"),
    "notes": ("the model's notes", "sent", "the model saved it as a note"),
}


class Finding(NamedTuple):
    message: int | None
    """The stored message that holds the text; `None` for the system message, the summary or a note."""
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
    """Whether the text was anywhere in the request."""
    findings: list[Finding]
    last_seen: int | None
    """The latest call, up to this one, whose request had the text."""
    later: int | None
    """The first message with the text among those written after this call."""

    @property
    def fate(self) -> Fate | None:
        """The best that became of the text, or `None` if the thread did not hold it."""
        order = ("sent", "repaired", "recalled", "excerpted", "recorded", "summarised", "masked", "left out")
        ranked = sorted(self.findings, key=lambda finding: (not finding.seen, order.index(finding.fate)))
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
    return any(needle.within(piece.entry) for piece in call.pieces)


def kind_of(piece: Piece) -> str:
    """What a piece that is no stored message is there for."""
    if piece.notes:
        return piece.notes[0][0]
    return "system" if piece.entry.role == "system" else "repair"


def _added_texts(call: Call) -> dict[str, str]:
    """The system message and our own notes, by what each is for."""
    texts: dict[str, str] = {}
    for piece in call.pieces:
        for kind, text in [("system", piece.entry.text)] if piece.entry.role == "system" else piece.notes:
            texts[kind] = f"{texts[kind]}\n{text}" if kind in texts else text
    return texts


def explain(calls: Iterable[Call], text: str) -> Explanation:
    """What became of `text` in the last of `calls`. The earlier ones tell when it was last sent."""
    needle, last_seen = Needle(text), None
    for call in calls:
        if holds(call, needle):
            last_seen = call.number
    holding = [at for at, entry in enumerate(call.entries) if needle.within(entry)]
    in_place = {piece.position: piece for piece in call.pieces}
    added = {kind: text for kind, text in _added_texts(call).items() if needle.within(Entry("user", text))}
    findings = [
        _finding(call, at, in_place.get(at), added, needle) for at in holding if at < call.report.stored
    ]
    if any(finding.role == "system" for finding in findings):
        added.pop("system", None)
    if any(finding.fate == "recorded" for finding in findings):
        added.pop("record", None)
    for kind in _ADDED.keys() & added.keys():
        place, fate, reason = _ADDED[kind]
        findings.insert(0, Finding(None, place, fate, True, reason, needle.context(added[kind])))
    later = next((at for at in holding if at >= call.report.stored), None)
    return Explanation(text, call, last_seen == call.number, findings, last_seen, later)


def _finding(call: Call, at: int, piece: Piece | None, added: dict[str, str], needle: Needle) -> Finding:
    entry = call.entries[at]
    *_, fate, reason = call.report.fate(at)
    seen = (entry.role == "system" and fate != "left out") or (
        piece is not None and needle.within(piece.entry)
    )
    if seen:
        reason += "; the text is in the part that was kept" if fate == "excerpted" else ""
    elif "recall" in added and (fate == "recalled" or "recalled" in reason):
        fate, seen = "recalled", True
    elif fate == "recalled":
        fate, reason = "left out", "another passage of this message was recalled, but not this one"
    elif fate == "excerpted":
        reason += "; the text is in a part that was cut"
    elif fate == "recorded":
        seen = "record" in added
        reason += "" if seen else "; these words are not in it"
    elif fate == "summarised":
        seen = "summary" in added
        reason += ", which has these words" if seen else ", which does not have these words"
    return Finding(at, entry.role, fate, seen, reason, needle.found_in(entry))
