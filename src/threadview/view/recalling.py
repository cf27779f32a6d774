"""Once per user turn, decide how much of the past the question needs and make room for it."""

from threadview.background import Steps
from threadview.recall import Embedder, Shown
from threadview.thread.entry import Entry, Quote
from threadview.thread.thread import START
from threadview.view.assemble import Assembler, Draft
from threadview.view.cut import compact

_SHARE = 0.9  # Of the room beside the question. The rest is for the latest exchange.
_SHARE_WITH_TOOLS = 0.5  # The note stays for the whole turn, so a tool loop needs room beside it.
_MOST_TOKENS = 8_000
_LEAST_TOKENS = 24
_GOOD_ENOUGH = 0.75  # Recalling this much of what was wanted is better than a compaction.


def recall(assembler: Assembler, draft: Draft, embedder: Embedder | None, *, tools: bool) -> Steps[Draft]:
    thread, sent = assembler.thread, assembler.state.sent
    question = thread.question
    if question == START or not draft.layout.hides or (sent is not None and sent.stored > question):
        return draft
    query = thread.entries[question].text
    ranking = yield from assembler.workspace.index.search(
        thread.entries, query, before=question, embedder=embedder
    )
    if ranking.warning:
        assembler.warnings.append(ranking.warning)
    framing = assembler.meter.entry(Entry("user"), current_turn=False).upper + 1
    room = assembler.room - assembler.block(question, draft.layout).tokens.upper - framing
    wanted = ranking.demand(_shown(draft)) * min(
        room * (_SHARE_WITH_TOOLS if tools else _SHARE), _MOST_TOKENS
    )
    if wanted < _LEAST_TOKENS or not (quotes := ranking.select(_shown(draft), wanted, assembler.measure)):
        return draft
    needed = assembler.recall_block(quotes).tokens.upper
    has_slot = assembler.within_window(draft.messages + 1)
    if needed > assembler.free(draft) or not has_slot:
        if needed * _GOOD_ENOUGH > assembler.free(draft) or not has_slot:
            draft = compact(assembler, draft.layout, by_window=not has_slot, reserve=needed)
        quotes = ranking.select(
            _shown(draft), min(wanted, assembler.free(draft) - framing), assembler.measure
        )
    if not quotes:
        return draft
    recalled = assembler.draft(draft.layout._replace(recalls={**draft.layout.recalls, question: quotes}))
    return recalled._replace(compacted=draft.compacted) if assembler.fits(recalled) else draft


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
