"""Once per user turn, decide how much of the past the question needs and make room for it."""

from threadview.background import Steps
from threadview.recall import Embedder, Shown
from threadview.thread.entry import Entry, Quote
from threadview.thread.thread import START
from threadview.view.assemble import Assembler, Draft
from threadview.view.cut import compact

_SHARE_WITH_TOOLS = 0.5  # The note stays for the whole turn, so a tool loop needs room beside it.
_AMPLE = 1_800  # Up to here recall may shorten the latest exchange...
_EXCHANGE = 120  # ...but not below this.
_SHARE_BEYOND = 0.25  # Of further room, unless the question is plainly about the past.
_MOST_TOKENS = 8_000
_LEAST_TOKENS = 24
_ONE_QUOTE = 100
_GOOD_ENOUGH = 0.75  # Recalling this much of what was wanted is better than a compaction.


def recall(assembler: Assembler, draft: Draft, embedder: Embedder | None, *, tools: bool) -> Steps[Draft]:
    thread, sent = assembler.thread, assembler.state.sent
    question = thread.question
    if question == START or not draft.layout.hides or question in draft.layout.recalls:
        return draft
    # A turn that needed nothing may come to, once a compaction in its tool loop drops what was in view.
    again = sent is not None and sent.stored > question
    if again and (draft.follows or not draft.compacted):
        return draft
    query = thread.entries[question].text
    ranking = yield from assembler.workspace.index.search(
        thread.entries, query, before=question, embedder=embedder
    )
    if ranking.warning:
        assembler.warnings.append(ranking.warning)
    framing = assembler.meter.entry(Entry("user"), current_turn=False).upper + 1
    room = assembler.room - assembler.block(question, draft.layout).tokens.upper - framing
    most = _most(room, draft, tools=tools, looks_back=ranking.looks_back)

    def wanted(shown: Shown) -> float:
        tokens = ranking.demand(shown) * most
        return 0 if tokens < min(_LEAST_TOKENS, most / 8) else max(tokens, min(_ONE_QUOTE, most))

    shown = _shown(draft)
    if not (needed := wanted(shown)) or (again and needed < most / 2):
        return draft
    quotes: tuple[Quote, ...] = ()
    # Choosing much is slow, so it waits until there is room. A little may need no compaction at all.
    if (characters := ranking.supply(shown)) > 2 * needed:
        needed = min(needed, characters / 2.5)
    else:
        if not (quotes := ranking.select(shown, needed, assembler.meter.measure)):
            return draft
        needed = assembler.recall_block(quotes).tokens.upper
    has_slot = assembler.within_window(draft.messages + 1)
    if not quotes or needed > assembler.free(draft) or not has_slot:
        if needed * _GOOD_ENOUGH > assembler.free(draft) or not has_slot:
            draft = compact(assembler, draft.layout, by_window=not has_slot, reserve=needed + framing)
            shown = _shown(draft)
        quotes = ranking.select(
            shown, min(wanted(shown), assembler.free(draft) - framing), assembler.meter.measure
        )
    if not quotes:
        return draft
    recalled = assembler.draft(draft.layout._replace(recalls={**draft.layout.recalls, question: quotes}))
    return recalled._replace(compacted=draft.compacted) if assembler.fits(recalled) else draft


def _most(room: float, draft: Draft, *, tools: bool, looks_back: bool) -> float:
    """The tokens that a question with full demand may have."""
    exchange = sum([block.tokens.upper for block in draft.blocks if block.part == "history"][-2:])
    most = room - min(exchange + 2, max(min(room / 3, _EXCHANGE), room - _AMPLE))
    if most > _AMPLE and not looks_back:
        most = _AMPLE + (most - _AMPLE) * _SHARE_BEYOND
    return min(most, room * _SHARE_WITH_TOOLS if tools else room, _MOST_TOKENS)


def _shown(draft: Draft) -> Shown:
    whole: set[int] = set()
    parts = [quote for quotes in draft.layout.recalls.values() for quote in quotes]
    for block in draft.blocks:
        for piece in block.pieces:
            if piece.position is not None and piece.kept is None:
                whole.add(piece.position)
            elif piece.position is not None and piece.kept:
                parts += [Quote(piece.position, *kept) for kept in piece.kept]
    return Shown(whole, parts)
