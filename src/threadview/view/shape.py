"""One step in the form that a layout asks for: repaired for the provider, shortened, and counted."""

from collections.abc import Sequence
from typing import NamedTuple

from threadview.providers import rules
from threadview.providers.rules import claude_thinking, compaction_block
from threadview.providers.rules.step import Step
from threadview.thread.piece import Piece
from threadview.thread.thread import START, Thread
from threadview.tokens.meter import Meter
from threadview.view.block import Block, block_of
from threadview.view.block_cache import BlockCache
from threadview.view.shorten import Shortener

_QUESTION_CHARACTERS = 2_000


class Form(NamedTuple):
    step: int
    current_turn: bool = False
    last: bool = False
    masked: frozenset[int] = frozenset()
    """The results to replace with a mark."""
    cap: int | None = None
    """The most tokens that the step may take."""
    thinking: bool = True
    """Whether Claude's thinking blocks stay."""
    after_gap: bool = False
    """Whether the steps between its turn's question and this one are left out."""
    thinks: bool = False
    """For the last step: whether the model may be set to think."""
    systems: tuple[int, ...] = ()
    """The system messages that follow it."""
    without_compaction: bool = False
    """Whether it has a provider's compaction block that is not sent here."""


def shape(thread: Thread, meter: Meter, form: Form, cache: BlockCache) -> Block:
    step = Step(thread, form.step, meter.rules, form.last, form.thinks, form.systems)
    stored = [] if form.step == START else [Piece(form.step, thread.entries[form.step])]
    pieces = rules.apply(rules.REPAIRS, stored, step)
    if not form.thinking:
        pieces[0] = claude_thinking.removed(pieces[0])
    if form.without_compaction:
        pieces[0] = compaction_block.removed(pieces[0])
    if form.masked or form.cap is not None:
        # Excerpting is slow, and does not change when the step stops being the last or its turn ends.
        terms = (tuple(pieces), form.masked, form.cap, _question(thread, form.step))
        pieces = list(cache.get(terms, _shortened, meter, *terms).pieces)
    if form.after_gap and len(pieces) > 1:
        pieces[1] = _marked_gap(pieces[1])
    is_question = form.current_turn and pieces[0].entry.role == "user"
    pieces = rules.apply(rules.CONNECTIONS, pieces, step)
    return block_of("question" if is_question else "history", pieces, meter, current_turn=form.current_turn)


def _shortened(
    meter: Meter,
    pieces: Sequence[Piece],
    masked: frozenset[int],
    cap: int | None,
    question: str,
) -> Block:
    shortener = Shortener(meter, question)
    short = [shortener.mask(piece) if piece.position in masked else piece for piece in pieces]
    return block_of("history", short if cap is None else shortener.fit(short, cap), meter)


def _question(thread: Thread, step: int) -> str:
    """The question of the step's turn, which decides what an excerpt keeps."""
    opener = thread.opener(step)
    if opener in (START, step):
        return ""
    text = thread.entries[opener].text
    half = _QUESTION_CHARACTERS // 2
    return text if len(text) <= _QUESTION_CHARACTERS else f"{text[:half]}\n{text[-half:]}"


def _marked_gap(result: Piece) -> Piece:
    """The mark goes in a result: a user message here would look like a new question."""
    entry = result.entry._replace(text=f"[earlier steps left out]\n{result.entry.text}")
    if result.fate != "sent":
        return result._replace(entry=entry)
    return result._replace(
        entry=entry, fate="repaired", reason="sent whole, after a mark for the steps left out"
    )
