"""Work out a view's report."""

from collections.abc import Iterator

from threadview.formats import Decoder
from threadview.providers.rules import late_system, media_limits
from threadview.thread.entry import FRAMING_CHARACTERS, Entry
from threadview.view.fates import fates
from threadview.view.inputs import Inputs
from threadview.view.layout import Draft
from threadview.view.numbering import renumber
from threadview.view.planner import Plan
from threadview.view.render import Renderer
from threadview.view.report import PARTS, Report, Strategy

_SAMPLE_MESSAGES, _SAMPLE_CHARACTERS = 16, 8_000


def build_report(renderer: Renderer, plan: Plan, decoder: Decoder, sent: int) -> Report:
    """`sent` is how many messages the view has, without its tail."""
    inputs, (draft, remarks) = renderer.inputs, plan
    thread, layout = inputs.thread, draft.layout
    estimate, upper = inputs.calibration.count(draft.tokens, extends=draft.extends)
    scale = estimate / (draft.tokens.estimate or 1)
    summarised = remarks.summarised if layout.hides and layout.summary else 0
    strategy: Strategy = (
        "summarise" if summarised else "none" if not layout.hides else "window" if layout.windowed else "trim"
    )
    report = Report(
        model=inputs.meter.name,
        budget=inputs.limits.budget,
        stored=len(thread.entries),
        sent=sent + len(inputs.head.lead) + len(inputs.head.tail),
        estimate=estimate,
        upper=upper,
        parts=_parts(inputs, draft, estimate, scale),
        strategy=strategy,
        compacted=(draft.compacted and layout.hides) or _shed_attachments(inputs, draft),
        reused=min(round(_reused(renderer, draft) * scale), estimate),
        whole=_whole(inputs) if layout.hides else estimate,
        fates=fates(thread, decoder.sources, draft, summarised),
        recalled=list(layout.recalls.get(thread.question, ())),
        summary=remarks.summary_work,
        warnings=[*_limits_in_force(inputs), *remarks.warnings],
        thread=thread.name,
        whole_before=inputs.state.last.get("whole", 0),
    )
    if dropped := len(draft.moved.dropped):
        report.warnings.append(f"The oldest system messages were left out to make room: {dropped:,} of them.")
    if not decoder.format.one_entry_each:
        renumber(report, decoder.sources)
    return report


def _parts(inputs: Inputs, draft: Draft, estimate: int, scale: float) -> dict[str, int]:
    """`estimate`, split by what it is spent on."""
    raw = dict.fromkeys(PARTS, 0.0) | {name: tokens.estimate for name, tokens in inputs.head.parts.items()}
    if not inputs.head.has_schemas:
        raw["instructions"], raw["tools"] = raw["instructions"] + raw["tools"], 0
    head, *others = draft.tally.unusual_blocks
    raw["instructions"] += head.tokens.estimate - inputs.head.block.tokens.estimate
    raw["history"] = draft.tally.tokens(1).estimate
    for block in others:
        raw[block.part] += block.tokens.estimate
        raw["history"] -= block.tokens.estimate
    parts = {name: round(tokens * scale) for name, tokens in raw.items()}
    parts[max(parts, key=parts.__getitem__)] += estimate - sum(parts.values())
    return parts


def _shed_attachments(inputs: Inputs, draft: Draft) -> bool:
    """Whether the front of the view has changed because old attachments gave way to a provider's limit."""
    sent = inputs.state.sent
    if sent is None or draft.follows or not draft.rearranged or inputs.state.edited:
        return False
    return sent.head == draft.digests[0] and any(map(media_limits.has_lost_attachments, draft.tally.pieces))


def _limits_in_force(inputs: Inputs) -> Iterator[str]:
    """A warning for each thing that holds the view below the budget that the user set."""
    budget, asked, calibration = inputs.limits.budget, inputs.limits.asked, inputs.calibration
    if asked is not None and asked > budget:
        yield (
            f"The budget was lowered from {asked:,} to {budget:,}, because Ollama would cut a longer prompt "
            "without saying so. To use more, pass a chat model with a larger `num_ctx`."
        )
    if calibration.is_capped(budget):
        yield (
            f"The provider refused an earlier request as too long, so this view was held to "
            f"{calibration.ceiling.tokens:,.0f} tokens. The limit rises again as calls are accepted."
        )


def _reused(renderer: Renderer, draft: Draft) -> float:
    """The tokens at the front of `draft` that the last view had too."""
    state = renderer.inputs.state
    sent = state.sent
    if sent is None or sent.head != draft.digests[0]:
        return 0
    shared = sent.blocks if draft.follows else 1
    if (
        not draft.follows
        and (old := renderer.exact_draft(state.layout._replace(summary=draft.layout.summary))).follows
    ):
        pairs = zip(old.digests[: sent.blocks], draft.digests, strict=False)
        shared = sum(left == right for left, right in pairs)
    return draft.tally.tokens(0, shared).estimate


def _whole(inputs: Inputs) -> int:
    """A running total. Counting a long thread would cost more than its view, so a backlog is sampled."""
    thread, state = inputs.thread, inputs.state
    scale = inputs.calibration.scale
    start, known = 0, inputs.head.block.tokens.estimate * scale
    if state.sent and not state.edited:
        start, known = state.sent.stored, state.last["whole"]
    new = thread.entries[start:]
    # In pairs: calls and results alternate, so single messages might all be calls.
    stride = 2 * (len(new) // _SAMPLE_MESSAGES + 1)
    sample = [entry for entry in (*new[::stride], *new[1::stride]) if entry.role != "system"]
    sample = [entry._replace(text=entry.text[:_SAMPLE_CHARACTERS]) for entry in sample]
    tokens = sum(inputs.meter.entry(entry, current_turn=False).estimate for entry in sample)
    systems = [thread.entries[position] for position in late_system.leading(thread) if position >= start]
    size = thread.characters(start, len(thread.entries)) + FRAMING_CHARACTERS * len(new) - _size(systems)
    return round(known + scale * tokens * size / (_size(sample) or 1))


def _size(entries: list[Entry]) -> int:
    return sum(entry.characters + FRAMING_CHARACTERS for entry in entries)
