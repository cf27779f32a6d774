"""Recall: once a turn, bring back the old passages that the question needs."""

import math
from itertools import islice
from typing import NamedTuple

from threadview.background import LONG_WORK, Steps
from threadview.recall import Embedder, Index, Ranking, Shown
from threadview.record import Record, is_from_a_program
from threadview.thread.entry import Entry, Quote
from threadview.thread.thread import START
from threadview.view.layout import Cause, Draft
from threadview.view.policies.policy import Need, Policy, Remarks
from threadview.view.render import Renderer

_SHARE_WITH_TOOLS = 0.5  # The note stays for the whole turn, so a tool loop needs room beside it.
_SHARE_IN_AN_AGENT = 0.015  # The record has what the work needs, so recall only answers a question.
_AMPLE = 1_800  # Up to here recall may shorten the latest exchange...
_EXCHANGE = 120  # ...but not below this.
_SHARE_BEYOND = 0.25  # Of further room, unless the question is plainly about the past.
_MOST_TOKENS = 8_000
_LEAST_TOKENS = 24
_ONE_QUOTE = 100
_ONE_PASSAGE = 200  # Of a tool result, which is denser than talk.
_PRESSING = 0.6
_GOOD_ENOUGH = 0.75  # Recalling this much of what was wanted is better than a compaction.
_GOOD_ENOUGH_LOOKING_BACK = 0.95


class _Search(NamedTuple):
    """What `ask` found, for `fill` to use."""

    ranking: Ranking
    beside_work: bool
    """Whether an agent's record does most of the remembering, so that recall adds only a few passages."""
    most: float
    """The tokens that a question may have if it needs all that it can get."""
    draft: Draft
    """The view that the search was made for."""
    quotes: tuple[Quote, ...] = ()
    """Passages that are chosen already, because they are few."""

    def shown(self, draft: Draft) -> Shown:
        whole, parts = _shown(draft)
        recorded = [at for record in _records(draft) for at in record.whole] if self.beside_work else []
        return Shown({*whole, *recorded} if recorded else whole, parts)

    def wanted(self, shown: Shown) -> float:
        tokens = self.ranking.demand(shown) * self.most
        if tokens < min(_LEAST_TOKENS, self.most / 8):
            return 0
        passages = 3 if self.ranking.asks else 1
        return max(tokens, min(passages * _ONE_PASSAGE if self.beside_work else _ONE_QUOTE, self.most))

    def need(self, tokens: float, shown: Shown, framing: float) -> Need:
        least = tokens * (_GOOD_ENOUGH_LOOKING_BACK if self.ranking.looks_back else _GOOD_ENOUGH)
        if self.beside_work:  # It takes what room there is. Only a pressing question is worth a compaction.
            tokens = min(tokens, _ONE_PASSAGE)
            least = min(least, tokens) if self.ranking.demand(shown) > _PRESSING else -math.inf
        return Need(Cause.RECALL, tokens + framing, least, messages=1)


class RecallPolicy(Policy):
    def __init__(
        self, renderer: Renderer, index: Index, embedder: Embedder | None, *, has_tools: bool
    ) -> None:
        self._renderer, self._index, self._embedder, self._has_tools = renderer, index, embedder, has_tools
        self._thread, self._meter = renderer.inputs.thread, renderer.inputs.meter
        self._search: _Search | None = None
        self._warning: str | None = None

    def ask(self, draft: Draft) -> Steps[Need | None]:
        if not self._is_due(draft):
            return None
        yield LONG_WORK
        thread = self._thread
        ranking = yield from self._index.search(
            thread.entries,
            thread.entries[thread.question].text,
            before=thread.question,
            embedder=self._embedder,
            arrivals=self._renderer.inputs.state.arrivals,
        )
        self._warning, beside_work = ranking.warning, self._is_beside_work(draft, ranking)
        search = _Search(ranking, beside_work, self._most(draft, ranking, beside_work=beside_work), draft)
        shown = search.shown(draft)
        needed = search.wanted(shown)
        if not needed or (self._turn_has_begun and needed < search.most / 2):
            return None
        # Choosing much is slow, so it waits until there is room. A little may need no compaction at all.
        if (characters := ranking.supply(shown)) > 2 * needed:
            needed = min(needed, characters / 2.5)
        elif quotes := ranking.select(shown, needed, self._meter.measure):
            needed = self._renderer.recall(quotes).tokens.upper
            search = search._replace(quotes=quotes)
        else:
            return None
        self._search = search
        return search.need(needed, shown, self._framing)

    def fill(self, draft: Draft) -> Steps[Draft]:
        yield from ()
        if (search := self._search) is None:
            return draft
        renderer, quotes = self._renderer, search.quotes
        free = renderer.free(draft)
        if not quotes or draft is not search.draft or renderer.recall(quotes).tokens.upper > free:
            shown = search.shown(draft)
            tokens = min(search.wanted(shown), free - self._framing)
            quotes = search.ranking.select(shown, tokens, self._meter.measure)
        if not quotes:
            return draft
        recalls = {**draft.layout.recalls, self._thread.question: quotes}
        recalled = renderer.draft(draft.layout._replace(recalls=recalls), draft.cause)
        return recalled if renderer.fits(recalled) else draft

    def finish(self, draft: Draft, remarks: Remarks) -> Remarks:
        return remarks._replace(warnings=[*remarks.warnings, self._warning]) if self._warning else remarks

    @property
    def _turn_has_begun(self) -> bool:
        sent = self._renderer.inputs.state.sent
        return sent is not None and sent.stored > self._thread.question

    def _is_beside_work(self, draft: Draft, ranking: Ranking) -> bool:
        """Whether this is an agent's thread, and no question in a long chat that happens to call tools."""
        if not (self._thread.is_agent and self._renderer.inputs.limits.has_record):
            return False
        return not (ranking.asks and any(record.lacks_most_requests for record in _records(draft)))

    @property
    def _framing(self) -> float:
        return self._meter.entry(Entry("user"), current_turn=False).upper + 1

    def _is_due(self, draft: Draft) -> bool:
        question = self._thread.question
        if question == START or not draft.layout.hides or question in draft.layout.recalls:
            return False
        if draft.layout.record and (self._turn_has_begun or is_from_a_program(self._thread)):
            return False
        # A turn that needed nothing may come to, once a compaction in its tool loop drops what was in view.
        return not self._turn_has_begun or (draft.compacted and not draft.follows)

    def _most(self, draft: Draft, ranking: Ranking, *, beside_work: bool) -> float:
        question = self._renderer.step(self._thread.question, draft.layout)
        room = self._renderer.room(draft.layout) - question.tokens.upper - self._framing
        latest = (block.tokens.upper for block in reversed(draft.blocks) if block.part == "history")
        exchange = sum(islice(latest, 2))
        most = room - min(exchange + 2, max(min(room / 3, _EXCHANGE), room - _AMPLE))
        if most > _AMPLE and not ranking.looks_back:
            most = _AMPLE + (most - _AMPLE) * _SHARE_BEYOND
        if beside_work:
            share = _SHARE_IN_AN_AGENT * (1 + ranking.asks + ranking.looks_back)
            most = min(most, max(room * share, 4 * _ONE_PASSAGE), room / 8)
        return min(most, room * _SHARE_WITH_TOOLS if self._has_tools else room, _MOST_TOKENS)


def _records(draft: Draft) -> list[Record]:
    return [block.record for block in draft.tally.unusual_blocks if block.record]


def _shown(draft: Draft) -> Shown:
    """What the view holds already, and so need not be recalled."""
    whole: set[int] = set()
    parts = [quote for quotes in draft.layout.recalls.values() for quote in quotes]
    pieces = draft.tally.pieces
    for start, stop in draft.tally.plain_stretches():
        first = pieces[start].position or 0
        whole.update(range(first, first + stop - start))
    for block in draft.tally.unusual_blocks:
        for piece in block.pieces:
            if piece.position is None:
                continue
            if piece.kept is not None:
                parts += [Quote(piece.position, *kept) for kept in piece.kept]
            elif piece.fate == "excerpted":  # Its text is whole, but its calls are not.
                parts.append(Quote(piece.position, 0, len(piece.entry.text)))
            else:
                whole.add(piece.position)
    return Shown(whole, parts)
