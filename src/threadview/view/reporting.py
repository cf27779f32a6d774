"""Work out a view's report."""

from threadview.thread.entry import Entry
from threadview.view.assemble import Assembler, Draft
from threadview.view.fates import fates
from threadview.view.report import PARTS, Report, Strategy, SummaryWork

_SAMPLE_MESSAGES, _SAMPLE_CHARACTERS = 16, 8_000
_FRAMING = 16  # About what a message's framing is worth, in characters.


def build_report(assembler: Assembler, draft: Draft, summarised: int, work: SummaryWork) -> Report:
    thread, layout = assembler.thread, draft.layout
    estimate, upper = assembler.calibration.count(draft.tokens, extends=draft.extends)
    scale = estimate / (draft.tokens.estimate or 1)
    raw = dict.fromkeys(PARTS, 0.0) | {name: tokens.estimate for name, tokens in assembler.head.parts.items()}
    if not assembler.head.has_schemas:
        raw["instructions"], raw["tools"] = raw["instructions"] + raw["tools"], 0
    for block in draft.blocks[1:]:
        raw[block.part] += block.tokens.estimate
    parts = {name: round(tokens * scale) for name, tokens in raw.items()}
    parts[max(parts, key=lambda name: parts[name])] += estimate - sum(parts.values())
    summarised = summarised if layout.hides and assembler.summary else 0
    strategy: Strategy = (
        "summarise" if summarised else "none" if not layout.hides else "window" if layout.windowed else "trim"
    )
    return Report(
        model=assembler.meter.name,
        budget=assembler.limits.budget,
        stored=len(thread.entries),
        sent=sum(len(block.pieces) for block in draft.blocks) + len(assembler.head.tail),
        estimate=estimate,
        upper=upper,
        parts=parts,
        strategy=strategy,
        compacted=draft.compacted and layout.hides,
        reused=min(round(_reused(assembler, draft) * scale), estimate),
        whole=_whole(assembler) if layout.hides else estimate,
        fates=fates(thread, layout, draft.blocks, summarised),
        recalled=list(layout.recalls.get(thread.question, ())),
        summary=work,
        warnings=assembler.warnings,
        thread=thread.name,
    )


def _reused(assembler: Assembler, draft: Draft) -> float:
    sent = assembler.state.sent
    if sent is None or sent.head != draft.digests[0]:
        return 0
    shared = sent.blocks if draft.follows else 1
    if not draft.follows and (old := assembler.lay_out(assembler.state.layout)).follows:
        pairs = zip(old.digests[: sent.blocks], draft.digests, strict=False)
        shared = sum(left == right for left, right in pairs)
    return sum(block.tokens.estimate for block in draft.blocks[:shared])


def _whole(assembler: Assembler) -> int:
    """A running total. Counting a long thread would cost more than its view, so a backlog is sampled."""
    thread, state = assembler.thread, assembler.state
    start, known = (
        (state.sent.stored, state.last["whole"]) if state.sent else (0, assembler.head.block.tokens.estimate)
    )
    new = thread.entries[start:]
    sample = [entry for entry in new[:: len(new) // _SAMPLE_MESSAGES + 1] if entry.role != "system"]
    sample = [entry._replace(text=entry.text[:_SAMPLE_CHARACTERS]) for entry in sample]
    tokens = sum(assembler.meter.entry(entry, current_turn=False).estimate for entry in sample)
    systems = [thread.entries[position] for position in thread.systems if position >= start]
    size = thread.characters(start, len(thread.entries)) + _FRAMING * len(new) - _size(systems)
    return round(known + tokens * size / (_size(sample) or 1))


def _size(entries: list[Entry]) -> int:
    return sum(entry.characters + _FRAMING for entry in entries)
