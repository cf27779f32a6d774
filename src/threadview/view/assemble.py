"""Lay a thread out as blocks, and say whether they fit."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from threadview.recall import render
from threadview.thread.entry import Quote, digest
from threadview.thread.thread import START, Thread
from threadview.tokens.calibration import Calibration
from threadview.tokens.meter import Count, Meter
from threadview.view.head import Head
from threadview.view.piece import Block, block_of, note, total
from threadview.view.repair import CONTINUE, must_reopen
from threadview.view.shape import Form, has_thinking, shape
from threadview.view.state import Layout, State
from threadview.view.workspace import Workspace


class Limits(NamedTuple):
    budget: int
    max_messages: int | None
    keep: float
    oversize: Literal["excerpt", "refuse"]
    keep_is_default: bool = False


class Draft(NamedTuple):
    """A candidate view."""

    layout: Layout
    blocks: list[Block]
    digests: list[int]
    """A fingerprint of the request up to the end of each block."""
    tokens: Count
    follows: bool
    """Whether the last view, but for its tail, is a prefix of this one."""
    extends: bool
    """Whether all of the last view is."""
    compacted: bool = False

    @property
    def body(self) -> str:
        """A fingerprint of everything after the system message and the notes."""
        return f"{digest(b''.join([block.digest.to_bytes(8) for block in self.blocks[2:]])):x}"

    @property
    def messages(self) -> int:
        """What `max_messages` counts: everything after the system message and the summary."""
        return sum(len(block.pieces) for block in self.blocks if block.part not in ("head", "summary"))


@dataclass
class Assembler:
    """Everything that is fixed while one view is chosen."""

    workspace: Workspace
    meter: Meter
    limits: Limits
    head: Head
    state: State
    calibration: Calibration
    model_notes: str = ""
    summary: str = ""
    """The labelled summary, which is sent only when the layout hides something."""
    summary_room: float = 0
    """Tokens that a compaction holds back for the summary to grow into."""
    warnings: list[str] = field(default_factory=list)
    _used: dict[Any, Block] = field(default_factory=dict)

    @property
    def thread(self) -> Thread:
        return self.workspace.thread

    @property
    def room(self) -> float:
        """Tokens for everything after the head and the notes."""
        notes = max(self.summary_room + self._notes("").tokens.upper, self._notes(self.summary).tokens.upper)
        return self.calibration.allowance(self.limits.budget) - self.head.block.tokens.upper - notes

    def free(self, draft: Draft) -> float:
        """Tokens that could be added to `draft`."""
        return self.room - sum(
            block.tokens.upper for block in draft.blocks if block.part not in ("head", "summary")
        )

    def within_budget(self, draft: Draft) -> bool:
        return self.calibration.fits(draft.tokens, self.limits.budget, extends=draft.extends)

    def within_window(self, messages: int) -> bool:
        return self.limits.max_messages is None or messages <= self.limits.max_messages

    def fits(self, draft: Draft) -> bool:
        return self.within_budget(draft) and self.within_window(draft.messages)

    def draft(self, layout: Layout) -> Draft:
        """Claude signs a thinking block over all that came before it, so a change there removes all."""
        draft = self.lay_out(layout)
        if self._thinking_is_stale(draft):
            return self.lay_out(layout._replace(thinking=len(self.thread.entries)))
        return draft

    def block(self, step: int, layout: Layout, *, after_gap: bool = False) -> Block:
        thread = self.workspace.thread
        current = step >= thread.question
        results = thread.results.get(step)
        # Older Claude models bind nothing, and in manual mode need the current turn's thinking.
        stale = step < layout.thinking and bool(thread.thinkers) and has_thinking(thread, step)
        form = (
            step,
            current,
            step == thread.last,
            results is not None and step < layout.mask,
            layout.caps.get(step),
            not stale or (current and not self.meter.rules.binds_thinking),
            after_gap,
        )
        return self._remember(
            (form, len(results) if results else 0), lambda: shape(thread, self.meter, Form(*form))
        )

    def recall_block(self, quotes: tuple[Quote, ...]) -> Block:
        return self._remember(
            quotes, lambda: block_of("recall", [note(render(quotes, self.thread.entries))], self.meter)
        )

    def opening_step(self) -> int | None:
        """The step that must stay with the question: in manual mode, Claude's turn opens with thinking."""
        if self.meter.rules.binds_thinking or not self.thread.thinkers:
            return None
        steps = self.thread.steps_from(self.thread.question + 1)
        return steps[0] if steps and has_thinking(self.thread, steps[0]) else None

    def forget_unused(self) -> None:
        """Keep the workspace's blocks in proportion to the view."""
        if len(self.workspace.blocks) > 2 * len(self._used) + 32:
            self.workspace.blocks = self._used

    def _remember(self, key: Any, make: Callable[[], Block]) -> Block:
        block = self.workspace.blocks.get(key)
        if block is None:
            block = self.workspace.blocks[key] = make()
        self._used[key] = block
        return block

    def _notes(self, summary: str) -> Block:
        text = f"{summary}\n{self.model_notes}".strip()
        return self._remember(text, lambda: block_of("summary", [note(text)] if text else [], self.meter))

    def lay_out(self, layout: Layout) -> Draft:
        thread = self.thread
        steps = thread.steps_from(layout.cut)
        after_gap = None
        if steps and (opener := thread.opener(steps[0])) != steps[0]:
            opening = self.opening_step() if opener == thread.question else None
            front = [opener] if opening in (None, steps[0]) else [opener, opening]
            after_gap = steps[0] if thread.step_before(steps[0]) != front[-1] else None
            steps = [step for step in front if step is not None] + steps
        elif not steps and len(thread.entries) > len(thread.systems):
            steps = [START]
        blocks = [self.head.block, self._notes(self.summary if layout.hides else "")]
        for step in steps:
            if step in layout.recalls:
                blocks.append(self.recall_block(layout.recalls[step]))
            blocks.append(self.block(step, layout, after_gap=step == after_gap))
        if must_reopen(thread, self.meter.rules, (piece for block in blocks for piece in block.pieces)):
            blocks.append(self._remember(CONTINUE, lambda: block_of("history", [CONTINUE], self.meter)))
        digests, running = [], 0
        for block in blocks:
            running = digest(block.digest.to_bytes(8), running)
            digests.append(running)
        sent = self.state.sent
        follows = sent is not None and sent.blocks <= len(blocks) and digests[sent.blocks - 1] == sent.digest
        extends = follows and sent is not None and not sent.tail
        return Draft(layout, blocks, digests, total(block.tokens for block in blocks), follows, extends)

    def _thinking_is_stale(self, draft: Draft) -> bool:
        thread, layout, sent = self.thread, draft.layout, self.state.sent
        thinkers = thread.thinkers[bisect_left(thread.thinkers, max(layout.thinking, layout.cut)) :]
        if not thinkers:
            return False
        if any(
            step in layout.caps
            and not any(piece.entry.reasoning for piece in self.block(step, layout).pieces)
            for step in thinkers
        ):
            return True  # One block did not fit, and a gap in the thinking is refused.
        if sent is None:
            # With no record of what the model saw, trust only a thread that is sent just as it is stored.
            late_system = bool(thread.systems) and thread.systems[-1] > thinkers[0]
            return (
                self.state.given or layout.hides or late_system or bool(self.head.added or self.model_notes)
            )
        # Only a reply stored directly after the last call's messages is known to have come from its view.
        return not draft.extends or thinkers[-1] > sent.stored
