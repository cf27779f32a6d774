"""The record: at each compaction, ask for room to tell of what is taken out."""

from threadview.record import Scope, essential_tokens
from threadview.view.layout import Layout, RecordPlan
from threadview.view.policies.policy import Policy, Share
from threadview.view.render import Renderer

_ESSENTIALS = 0.45
"""The most of the room that the request, the rules, the to-do list and loaded instructions may take."""
_KEPT_RESULTS = 0.8
"""The same, where the application has said that some results must stay."""
_WORK = 0.3
"""An agent's record may take this share of the room, besides its essentials..."""
_LEAST_WORK, _MOST_WORK = 720, 0.55
"""...and in a small room at least these tokens, up to this share."""
_AMPLE, _BEYOND_AMPLE = 16_000, 0.3
"""Of the room beyond this it may take more: compactions are rare there, so it costs less."""
_CHAT, _CHAT_BESIDE_RECALL = 0.1, 0.05
_LARGEST = 24_000
_SMALLEST = 48


class RecordPolicy(Policy):
    def __init__(self, renderer: Renderer, *, beside_summary: bool) -> None:
        self._renderer, self._inputs, self._beside_summary = renderer, renderer.inputs, beside_summary

    def share(self, room: float) -> Share:
        thread, tools = self._inputs.thread, self._inputs.limits.tool_results
        # The cut is not known yet. Plan for the deepest.
        scope = Scope(max(thread.last, 0), len(thread.entries), (thread.question,), (), tools)
        limit = room * (_KEPT_RESULTS if tools.kept else _ESSENTIALS)
        essentials = essential_tokens(thread, self._renderer.ledger, scope, self._inputs.meter.measure, limit)
        if not self._renderer.ledger.actions:
            other_words = 0 if self._beside_summary else room * _CHAT
            return Share(min(essentials, room * _CHAT_BESIDE_RECALL), essentials, essentials + other_words)
        work = room * _WORK + max(room - _AMPLE, 0) * _BEYOND_AMPLE
        work = min(max(work, min(_LEAST_WORK, room * _MOST_WORK)), _LARGEST)
        return Share(essentials + work / 2, essentials + work / 4, essentials + work)

    def place(self, layout: Layout, tokens: float) -> Layout:
        if not layout.cut or tokens < _SMALLEST:
            return layout
        # Rounded down to five binary digits, so that a caller with no state gets the same record for a while.
        step = 1 << (int(tokens).bit_length() - 5)
        stop, tools = len(self._inputs.thread.entries), self._inputs.limits.tool_results
        return layout._replace(record=RecordPlan(stop, int(tokens) // step * step, tools))
