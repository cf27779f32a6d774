"""Whether a call was sent a piece of text, and why."""

from collections.abc import Iterable
from typing import NamedTuple

from threadview.formats.objects import JsonObject
from threadview.insight.pieces import kind_of, with_notes_apart
from threadview.insight.scoring.copied_values import searchable
from threadview.insight.search import Needle
from threadview.insight.viewed_call import ViewedCall
from threadview.thread.entry import Entry
from threadview.thread.piece import Fate, Piece


class _AddedText(NamedTuple):
    """How a finding describes a text of the request that is no stored message."""

    place: str
    fate: Fate
    reason: str


_ADDED = {
    "system": _AddedText("the system message", "sent", "instructions, pins and the task are always sent"),
    "tools": _AddedText("the tools", "sent", "their definitions are in every request"),
    "record": _AddedText("the record", "recorded", "it tells of what the compactions took out"),
    "summary": _AddedText("the summary", "summarised", "the summary has it"),
    "notes": _AddedText("the model's notes", "sent", "the model saved it as a note"),
    "recall": _AddedText("the recalled passages", "recalled", "they were brought back for a question"),
    "repair": _AddedText(
        "a placeholder", "repaired", "it was added so that the provider accepts the request"
    ),
}
_WHY_UNSEEN: dict[Fate, str] = {
    "excerpted": "; the text is in a part that was cut",
    "repaired": "; the text did not survive the repair",
    "recorded": "; these words are not in it",
    "summarised": ", which does not have these words",
}
_BEST_FIRST = ("sent", "repaired", "recalled", "excerpted", "recorded", "summarised", "masked", "left out")


class Finding(NamedTuple):
    message: int | None
    """The stored message that holds the text; `None` for the system message, the tools or a note of ours."""
    role: str
    """That message's role, or else the place, such as "the record"."""
    fate: Fate
    seen: bool
    """Whether the text itself, from this place, was in the request."""
    reason: str
    context: str


class Explanation(NamedTuple):
    text: str
    call: ViewedCall
    seen: bool
    """Whether the text was anywhere in the request. `call.unknown` names what could not be searched."""
    findings: list[Finding]
    last_seen: int | None
    """The latest call, up to this one, whose request had the text."""
    later: int | None
    """The first message with the text among those written after this call."""
    inexact: bool = False
    """Whether the thread had the text letter for letter, and the request only in other case or spacing."""

    @property
    def fate(self) -> Fate | None:
        """The best that became of the text, or `None` if the thread did not hold it."""
        ranked = sorted(self.findings, key=lambda each: (not each.seen, _BEST_FIRST.index(each.fate)))
        return ranked[0].fate if ranked else None

    def to_dict(self) -> JsonObject:
        return self.call.to_dict() | {
            "text": self.text,
            "seen": self.seen,
            "fate": self.fate,
            "findings": [finding._asdict() for finding in self.findings],
            "last_seen": self.last_seen,
            "later": self.later,
            "inexact": self.inexact,
        }


def holds(call: ViewedCall, needle: Needle) -> bool:
    """Whether the text is anywhere in the call's request."""
    in_messages = any(needle.within(piece.entry) for piece in with_notes_apart(call.pieces))
    return in_messages or needle.within(Entry("system", call.tools))


def explain(calls: Iterable[ViewedCall], text: str) -> Explanation:
    """What became of `text` in the last of `calls`. The earlier ones tell when it was last sent."""
    needle, last_seen = Needle(text), None
    for call in calls:
        if holds(call, needle):
            last_seen = call.number
    pieces = list(with_notes_apart(call.pieces))
    in_place = {piece.position: piece for piece in pieces}
    added = _in_added(pieces, call.tools, needle)
    holding = [at for at, entry in enumerate(call.entries) if needle.within(entry)]
    findings = [
        _finding(call, at, in_place.get(at), added, needle) for at in holding if at < call.report.stored
    ]
    findings = _with_unsure_sources(findings) + _findings_in_added(added, findings)
    later = next((at for at in holding if at >= call.report.stored), None)
    seen = last_seen == call.number
    return Explanation(text, call, seen, findings, last_seen, later, seen and _lacks_exactly(call, text))


def _lacks_exactly(call: ViewedCall, text: str) -> bool:
    """By the test for a grounded step: a path or an edited line is of use only letter for letter."""
    is_stored = any(text in searchable(entry) for entry in call.entries[: call.report.stored])
    is_sent = text in call.tools or any(text in searchable(piece.entry) for piece in call.pieces)
    return is_stored and not is_sent


def _with_unsure_sources(findings: list[Finding]) -> list[Finding]:
    """The record is searched as one text, so which of several messages gave it the words is not known."""
    recorded = [finding for finding in findings if finding.seen and finding.fate == "recorded"]
    if len(recorded) < 2:
        return findings
    unsure = "; its match may come from another message"
    return [each._replace(reason=each.reason + unsure) if each in recorded else each for each in findings]


def _findings_in_added(added: dict[str, str], in_messages: list[Finding]) -> list[Finding]:
    # The system message and recalled passages quote a message word for word, so its own finding says all.
    told = set()
    for finding in in_messages:
        if finding.seen and finding.role == "system":
            told.add("system")
        if finding.seen and finding.fate == "recalled":
            told.add("recall")
    findings = []
    for kind, context in added.items():
        if kind not in told:
            place, fate, reason = _ADDED[kind]
            findings.append(Finding(None, place, fate, seen=True, reason=reason, context=context))
    return findings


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


def _finding(
    call: ViewedCall, at: int, piece: Piece | None, added: dict[str, str], needle: Needle
) -> Finding:
    entry = call.entries[at]
    span = call.report.fate(at)
    finding = Finding(
        at, entry.role, span.fate, seen=False, reason=span.reason, context=needle.found_in(entry)
    )
    is_instruction = entry.role == "system" and span.fate in ("sent", "repaired")
    if is_instruction or (piece is not None and needle.within(piece.entry)):
        remark = "; the text is in the part that was kept" if span.fate == "excerpted" else ""
        return finding._replace(seen=True, reason=span.reason + remark)
    return _not_in_place(finding, added)


def _not_in_place(finding: Finding, added: dict[str, str]) -> Finding:
    """Complete the finding for a text that its own message did not bring into the request."""
    fate, reason = finding.fate, finding.reason
    if "recall" in added and (fate == "recalled" or "recalled" in reason):
        return finding._replace(fate="recalled", seen=True)
    if fate == "recalled":
        return finding._replace(
            fate="left out", reason="another passage of this message was recalled, but not this one"
        )
    if fate == "recorded" and "record" in added:
        return finding._replace(seen=True)
    if fate == "summarised" and "summary" in added:
        return finding._replace(seen=True, reason=f"{reason}, which has these words")
    return finding._replace(reason=reason + _WHY_UNSEEN.get(fate, ""))
