"""Make one view: read the thread, gather the inputs, plan, report and encode."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple, cast

from threadview.background import LONG_WORK, Steps
from threadview.errors import InvalidInput
from threadview.formats import MESSAGES, Format, format_of
from threadview.formats.retention import retention_of_markers, retention_of_settings
from threadview.recall import Embedder
from threadview.summary.folding import Folds
from threadview.thread.entry import to_json
from threadview.thread.pins import merge_pins
from threadview.tokens.calibration import Calibration
from threadview.tokens.meter import Meter, meter_for
from threadview.tokens.plan import default_budget
from threadview.view.head import build_head
from threadview.view.inputs import Inputs, Limits
from threadview.view.notes import render_notes
from threadview.view.planner import Plan, Planner
from threadview.view.policies.policy import Policy
from threadview.view.policies.recall import RecallPolicy
from threadview.view.policies.record import RecordPolicy
from threadview.view.policies.summary import SummaryPolicy
from threadview.view.render import Renderer
from threadview.view.report import Report
from threadview.view.reporting import build_report
from threadview.view.request import Additions, Request, check_names
from threadview.view.request_view import HeldView, RequestView, refuse_additions
from threadview.view.state import State
from threadview.view.view import Observer, View
from threadview.view.workspace import Workspace, Workspaces

_OWN_MESSAGES = 16
"""Of a provider's limit on messages, what is kept for the instructions, our notes and the tail."""
_MANY_NEW_MESSAGES = 32
_SCHEMAS = ("tools", "response_format", "tool_choice", "thinking")


class _Made(NamedTuple):
    """A view that is planned and encoded, but not yet in the shape that its caller wants."""

    instructions: list[Any]
    messages: list[Any]
    renderer: Renderer
    plan: Plan
    report: Report


@dataclass(frozen=True)
class ViewMaker:
    """A `Memory`'s options and caches. Its methods give steps, which `background` runs, sync or async."""

    model: Any
    counter: Any
    limits: Limits
    """Its `budget` is set for each call."""
    recall: bool
    embedder: Embedder | None
    folds: Folds | None
    monitor: Observer | None
    workspaces: Workspaces

    def meter(self, model: Any = None) -> Meter:
        return meter_for(model if self.model is None else self.model, self.counter)

    def budget_for(self, model: Any = None) -> int:
        meter = self.meter(model)
        budget = default_budget(meter) if self.limits.asked is None else self.limits.asked
        called = meter if model is None or self.model is None else meter_for(model)
        return min(budget, called.hard_limit or meter.hard_limit or budget)

    def view(self, messages: Iterable[Any], state: object, request: Request) -> Steps[View]:
        check_names("view", request, Request)
        if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
            raise InvalidInput(
                f"`messages` is a {type(messages).__name__}. Pass the thread as a list of messages."
            )
        stored = messages if isinstance(messages, list) else list(messages)
        made = yield from self._make(stored, MESSAGES, state, request, self.meter(request.get("model")))
        sent = [
            *made.instructions,
            *(message for message, _ in made.renderer.inputs.head.lead),
            *made.messages,
            *(message for message, _ in made.renderer.inputs.head.tail),
        ]
        return View(sent, made.renderer, made.plan, made.report, self.monitor)

    def view_request(
        self, body: Mapping[str, Any], state: object, name: str | None, additions: Additions
    ) -> Steps[RequestView]:
        check_names("view_request", additions, Additions)
        format = format_of(body, name)
        given = format.request(body)
        model = format.model(additions.get("model") if self.model is None else self.model, given.model)
        meter = meter_for(model, self.counter)
        if held := format.held_history(body):
            refuse_additions(held, additions)
            return HeldView(
                body, format, meter, self.budget_for(model), additions.get("thread"), self.monitor
            )
        request = cast(Request, {**additions, **given.schemas, "system": given.system, "model": model})
        if given.inserted:  # It stays in its own field, and is counted like a message for this call only.
            request["tail"] = [{"role": "system", "content": to_json([given.inserted])}]
        request.setdefault("cache_seconds", retention_of_settings(body))
        made = yield from self._make(given.messages, format, state, request, meter, [body])
        sent = format.body(body, made.instructions, made.messages)
        messages = list(format.request(sent).messages)
        made.report.sent = len(messages)
        view = RequestView(messages, made.renderer, made.plan, made.report, self.monitor)
        view.request = sent
        return view

    def _make(
        self,
        stored: Sequence[Any],
        format: Format,
        state: object,
        request: Request,
        meter: Meter,
        marked: Sequence[Any] = (),
    ) -> Steps[_Made]:
        """`marked` is what may hold a cache marker, beside the messages, the instructions and the tools."""
        limits = self._limits_for(request.get("model"), meter, len(stored))
        if isinstance(tools := request.get("tools"), Iterator):  # They are read several times.
            request = request | {"tools": list(tools)}
        with self.workspaces.lend(stored, format, request.get("caller")) as workspace:
            if not workspace.decoder.stored or len(stored) - workspace.decoder.stored > _MANY_NEW_MESSAGES:
                yield LONG_WORK
            workspace.update(stored, request.get("thread"))
            inputs = _gather_inputs(workspace, stored, state, request, meter, limits)
            renderer = Renderer(inputs, workspace.blocks, workspace.ledger)
            plan = yield from Planner(renderer, self._policies(renderer, workspace, request)).plan()
            pieces = renderer.pieces(plan.draft)
            report = build_report(renderer, plan, workspace.decoder, len(pieces))
            workspace.blocks.prune(plan.draft.blocks)
            if pieces and pieces[0].position is None and pieces[0].entry.role == "system":
                del pieces[0]  # The head writes it.
            moved = [inputs.thread.entries[position].text for position in plan.draft.moved.texts]
            systems = inputs.head.write(moved)
            beside = [*marked, *systems, *(request.get("tools") or ())]
            return _Made(systems, workspace.encoder.encode(stored, pieces, beside), renderer, plan, report)

    def _limits_for(self, model: Any, meter: Meter, messages: int) -> Limits:
        limits = self.limits._replace(budget=self.budget_for(model))
        if messages > (most := meter.rules.caps.messages - _OWN_MESSAGES) // 4:
            return limits._replace(max_messages=min(limits.max_messages or most, most))
        return limits

    def _policies(self, renderer: Renderer, workspace: Workspace, request: Request) -> list[Policy]:
        """In the order in which they get their room."""
        policies: list[Policy] = []
        if self.limits.has_record:
            policies.append(RecordPolicy(renderer, beside_summary=self.folds is not None))
        if self.recall:
            has_tools = bool(request.get("tools"))
            policies.append(RecallPolicy(renderer, workspace.index, self.embedder, has_tools=has_tools))
        if self.folds is not None:
            policies.append(SummaryPolicy(renderer, self.folds))
        return policies


def _gather_inputs(
    workspace: Workspace, stored: Sequence[Any], state: object, request: Request, meter: Meter, limits: Limits
) -> Inputs:
    thread, now = workspace.thread, time.time()
    carried = State.load(state, thread).asked_on(date.fromtimestamp(now), thread)
    calibration = Calibration.load(carried.calibration, meter)
    meter = meter.knowing(request.get("tools"), calibration.charges)
    workspace.count_with(meter)
    head = build_head(
        stored,
        workspace.decoder,
        meter,
        workspace.blocks,
        request.get("system"),
        merge_pins(None, request.get("pins")),
        request.get("task"),
        {name: request.get(name) for name in _SCHEMAS},
        request.get("tail", ()),
        request.get("lead", ()),
    )
    calibration = calibration.beside(head.block.tokens.upper)
    room = calibration.allowance(limits.budget) - head.block.tokens.upper
    notes = render_notes(request.get("notes") or {}, room, meter.measure)
    compact = bool(request.get("compact"))
    cache_seconds = request.get("cache_seconds") or retention_of_markers(stored)
    return Inputs(thread, meter, limits, head, carried, calibration, notes, now, compact, cache_seconds)
