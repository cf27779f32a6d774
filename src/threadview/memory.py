"""The facade: options in, one view out per model call."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import partial
from typing import Any, Literal, NamedTuple, TypedDict, TypeVar, Unpack, cast

from threadview.background import Steps, arun, run
from threadview.clients import Viewer, wrap
from threadview.errors import InvalidInput
from threadview.formats import MESSAGES, Format, encode, format_named, format_of
from threadview.recall import Embedder, Measure
from threadview.record import ToolResults
from threadview.relay.states import States
from threadview.summary import Summarizer
from threadview.summary.folding import Folds
from threadview.thread.pins import Pins, merge_pins
from threadview.tokens.calibration import Calibration
from threadview.tokens.meter import Meter, meter_for
from threadview.tokens.plan import default_budget
from threadview.view import lookup
from threadview.view.head import build_head
from threadview.view.inputs import Inputs, Limits
from threadview.view.notes import render_notes
from threadview.view.planner import Plan, Planner
from threadview.view.policies.policy import Policy
from threadview.view.policies.recall import RecallPolicy
from threadview.view.policies.record import RecordPolicy
from threadview.view.policies.summary import KEEP_WITH_SUMMARY, SummaryPolicy
from threadview.view.render import Renderer
from threadview.view.report import Report
from threadview.view.reporting import build_report
from threadview.view.request_view import HeldView, RequestView, refuse_additions
from threadview.view.state import State
from threadview.view.telemetry import add_span
from threadview.view.view import Observer, View
from threadview.view.workspace import CACHE_MB, Workspace, Workspaces

Client = TypeVar("Client")


class Additions(TypedDict, total=False):
    """What a call adds to a thread or to a request body."""

    pins: Pins | None
    task: str | None
    notes: Mapping[str, str] | None
    """Notes that the model wrote for itself. Unlike pins, they are sent in the user's role."""
    model: Any
    """The model being called. The `Memory`'s own `model`, if it has one, comes first."""
    thread: str | None
    """A name for the thread, for reports and the monitor."""
    caller: str | None
    """Whose thread it is. Callers share nothing that is cached, even for threads that read the same."""
    compact: bool
    """Whether to compact now, although the view would fit."""


_OWN_MESSAGES = 16
"""Of a provider's limit on messages, what is kept for the instructions, our notes and the tail."""


class Request(Additions, total=False):
    """What a call sends beside the thread."""

    system: Any
    """The instructions: a string or a system message."""
    tools: Sequence[Any] | None
    response_format: Any
    tool_choice: Any
    thinking: Any
    """Whether Claude's thinking is on, which adds a little to the bill."""
    tail: Sequence[Any]
    """Messages for this call only, sent unchanged after the thread."""


class _Made(NamedTuple):
    """A view that is planned and encoded, but not yet in the shape that its caller wants."""

    instructions: list[Any]
    messages: list[Any]
    renderer: Renderer
    plan: Plan
    report: Report


class Memory:
    """Makes, for each model call, a view of a thread that fits a token budget.

    One `Memory` serves many threads at once. It holds only caches, so it can be replaced at any time.

    Args:
        budget: Input tokens for one call. By default it is planned from the model's context window.
        model: `"provider:name"` or a chat model. It decides how tokens are counted and what is valid.
        max_messages: Also compact when the view would hold more messages than this.
        keep: The share of the history's room that a compaction keeps. `1.0` is a sliding window.
        oversize: Whether a question that cannot fit whole is excerpted or raises `ContextTooLarge`.
        working_memory: Whether a compaction leaves a record of the user's words, the calls and the values in
            use. By default it does, except in a sliding window.
        recall: Whether to bring back old passages that the question needs.
        embeddings: A LangChain `Embeddings`, to improve recall.
        summarizer: A chat model, or a function from a prompt to a string, to summarise what leaves the view.
            Wrap it in a `Summarizer` to set its deadline or its window.
        tool_results: By a tool's name, "keep" if its results must stay, or "drop" if they may go first.
        counter: A tiktoken encoding, a Hugging Face tokenizer, or a function from a string to its tokens.
        monitor: A `Monitor`, which is given each report.
        cache_mb: Roughly the megabytes of read threads to keep. A thread that is not kept is read again.
    """

    def __init__(
        self,
        *,
        budget: int | None = None,
        model: Any = None,
        max_messages: int | None = None,
        keep: float | None = None,
        oversize: Literal["excerpt", "refuse"] = "excerpt",
        working_memory: bool | None = None,
        recall: bool = True,
        embeddings: Any = None,
        summarizer: Any | Callable[[str], str] = None,
        tool_results: Mapping[str, Literal["keep", "drop"]] | None = None,
        counter: Any = None,
        monitor: Observer | None = None,
        cache_mb: float = CACHE_MB,
    ) -> None:
        for name, value in (("budget", budget), ("max_messages", max_messages)):
            if value is not None and (type(value) is not int or value < 1):
                raise InvalidInput(f"`{name}` is {value!r}. Pass a whole number above 0, or leave it out.")
        if keep is not None and not (isinstance(keep, int | float) and 0 < keep <= 1):
            raise InvalidInput(f"`keep` is {keep!r}. Pass a share above 0 and at most 1, such as 0.5.")
        if oversize not in ("excerpt", "refuse"):
            raise InvalidInput(f'`oversize` is {oversize!r}. Pass "excerpt" or "refuse".')
        if type(cache_mb) not in (int, float) or not 0 < cache_mb < math.inf:
            raise InvalidInput(f"`cache_mb` is {cache_mb!r}. Pass a number above 0, such as {CACHE_MB}.")
        self.budget, self.model, self.counter, self.recall = budget, model, counter, recall
        self._workspaces = Workspaces(cache_mb)
        self._states = States()
        self._embedder = None if embeddings is None else Embedder(embeddings)
        if summarizer is not None and not isinstance(summarizer, Summarizer):
            summarizer = Summarizer(summarizer)
        self._folds = None if summarizer is None else Folds(summarizer)
        if keep is None and self._folds is not None:
            keep = KEEP_WITH_SUMMARY
        has_record = keep != 1 if working_memory is None else working_memory
        self._limits = Limits(0, max_messages, keep, oversize, None, has_record, ToolResults.of(tool_results))
        self._monitor = monitor
        self.meter()
        if model is not None:
            self.budget_for()  # An unknown window is better reported now than on the first call.

    def view(self, messages: Iterable[Any], state: object = None, **request: Unpack[Request]) -> View:
        """The view of `messages` for the next call. `state` is what the last view of this thread left."""
        started = time.time_ns()
        view = run(self._steps(messages, state, request))
        add_span("threadview.view", view.report, started)
        return view

    async def aview(self, messages: Iterable[Any], state: object = None, **request: Unpack[Request]) -> View:
        """`view`, without holding up the event loop."""
        started = time.time_ns()
        view = await arun(self._steps(messages, state, request))
        add_span("threadview.view", view.report, started)
        return view

    def view_request(
        self,
        body: Mapping[str, Any],
        state: object = None,
        *,
        format: str | None = None,
        **additions: Unpack[Additions],
    ) -> RequestView:
        """The view of a provider's own request body. Send `view.request`, which is a body of the same kind.

        Args:
            body: The request with the whole thread in it, as JSON or as the arguments of the provider's SDK.
            state: What the last view of this thread left.
            format: "openai", "openai-responses", "anthropic" or "gemini". It may be left out where the body
                leaves no doubt.
        """
        started = time.time_ns()
        view = run(self._request_steps(body, state, format, additions))
        add_span("threadview.view", view.report, started)
        return view

    async def aview_request(
        self,
        body: Mapping[str, Any],
        state: object = None,
        *,
        format: str | None = None,
        **additions: Unpack[Additions],
    ) -> RequestView:
        """`view_request`, without holding up the event loop."""
        started = time.time_ns()
        view = await arun(self._request_steps(body, state, format, additions))
        add_span("threadview.view", view.report, started)
        return view

    def wrap(self, client: Client, *, pins: Pins | None = None, task: str | None = None) -> Client:
        """A copy of an `openai`, `anthropic` or `google-genai` client that sends each model call as a view.

        Go on passing the whole thread. Each thread is known by its content, and its state is kept in this
        `Memory`. The original client is left as it was.
        """
        view_request = partial(self.view_request, pins=pins, task=task)
        aview_request = partial(self.aview_request, pins=pins, task=task)
        return cast(Client, wrap(client, Viewer(view_request, aview_request, self._states)))

    def search(
        self,
        messages: Sequence[Any],
        state: object = None,
        *,
        query: str,
        thread: str | None = None,
        format: str | None = None,
    ) -> str:
        """The passages of the thread that best match `query`, as one page for a model to read."""
        with self._workspaces.borrow(messages, thread, _list_format(format)) as workspace:
            arrivals = State.load(state, workspace.thread).arrivals
            return run(
                lookup.search(workspace, query, *self._page(workspace, state), self._embedder, arrivals)
            )

    def read(
        self,
        messages: Sequence[Any],
        state: object = None,
        *,
        message: int,
        start: int = 0,
        thread: str | None = None,
        format: str | None = None,
    ) -> str:
        """One page of stored message number `message`, from character `start`, for a model to read."""
        with self._workspaces.borrow(messages, thread, _list_format(format)) as workspace:
            return lookup.read_page(workspace.thread.entries, message, start, *self._page(workspace, state))

    def clear(self) -> None:
        """Drop the cached copies, indexes and summaries of all threads, and wrapped clients' states."""
        self._workspaces.clear()
        self._states.clear()
        if self._embedder is not None:
            self._embedder.clear()
        if self._folds is not None:
            self._folds.clear()

    def _page(self, workspace: Workspace, state: object) -> tuple[float, Measure]:
        last = State.load(state, workspace.thread).last
        meter = self.meter(last.get("model"))
        return lookup.page_tokens(last.get("room", (self.budget or 4_000) / 2)), meter.measure

    def meter(self, model: Any = None) -> Meter:
        return meter_for(model if self.model is None else self.model, self.counter)

    def budget_for(self, model: Any = None) -> int:
        """The budget for a call to `model`. It never exceeds what a server would truncate without saying."""
        meter = self.meter(model)
        budget = default_budget(meter) if self.budget is None else self.budget
        called = meter if model is None or self.model is None else meter_for(model)
        return min(budget, called.hard_limit or meter.hard_limit or budget)

    def _steps(self, messages: Iterable[Any], state: object, request: Request) -> Steps[View]:
        _check_names("view", request, Request)
        if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
            raise InvalidInput(
                f"`messages` is a {type(messages).__name__}. Pass the thread as a list of messages."
            )
        stored = messages if isinstance(messages, list) else list(messages)
        made = yield from self._make(stored, MESSAGES, state, request, self.meter(request.get("model")))
        sent = [
            *made.instructions,
            *made.messages,
            *(message for message, _ in made.renderer.inputs.head.tail),
        ]
        return View(sent, made.renderer, made.plan, made.report, self._monitor)

    def _request_steps(
        self, body: Mapping[str, Any], state: object, name: str | None, additions: Additions
    ) -> Steps[RequestView]:
        _check_names("view_request", additions, Additions)
        format = format_of(body, name)
        given = format.request(body)
        model = format.model(additions.get("model") if self.model is None else self.model, given.model)
        meter = meter_for(model, self.counter)
        if held := format.held_history(body):
            refuse_additions(held, additions)
            return HeldView(
                body, format, meter, self.budget_for(model), additions.get("thread"), self._monitor
            )
        request = cast(Request, {**additions, **given.schemas, "system": given.system, "model": model})
        made = yield from self._make(given.messages, format, state, request, meter, [body])
        sent = format.body(body, made.instructions, made.messages)
        messages = list(format.request(sent).messages)
        made.report.sent = len(messages)
        view = RequestView(messages, made.renderer, made.plan, made.report, self._monitor)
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
        limits = self._limits._replace(budget=self.budget_for(request.get("model")), asked=self.budget)
        if len(stored) > (most := meter.rules.caps.messages - _OWN_MESSAGES) // 4:
            limits = limits._replace(max_messages=min(limits.max_messages or most, most))
        if isinstance(tools := request.get("tools"), Iterator):  # They are read several times.
            request = request | {"tools": list(tools)}
        pins = merge_pins(None, request.get("pins"))
        schemas = {
            name: request.get(name) for name in ("tools", "response_format", "tool_choice", "thinking")
        }
        with self._workspaces.borrow(
            stored, request.get("thread"), format, request.get("caller")
        ) as workspace:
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
                pins,
                request.get("task"),
                schemas,
                request.get("tail", ()),
            )
            calibration = calibration.beside(head.block.tokens.upper)
            room = calibration.allowance(limits.budget) - head.block.tokens.upper
            notes = render_notes(request.get("notes") or {}, room, meter.measure)
            inputs = Inputs(
                thread,
                meter,
                limits,
                head,
                carried,
                calibration,
                notes,
                now,
                bool(request.get("compact")),
            )
            renderer = Renderer(inputs, workspace.blocks, workspace.ledger)
            plan = yield from Planner(renderer, self._policies(renderer, workspace, request)).plan()
            report = build_report(renderer, plan, workspace.decoder)
            renderer.prune_cache()
            pieces = renderer.pieces(plan.draft)
            if pieces and pieces[0].position is None and pieces[0].entry.role == "system":
                del pieces[0]  # The head writes it.
            systems = head.write([thread.entries[position].text for position in plan.draft.moved.texts])
            beside = [*marked, *systems, *(request.get("tools") or ())]
            return _Made(systems, encode(workspace.decoder, stored, pieces, beside), renderer, plan, report)

    def _policies(self, renderer: Renderer, workspace: Workspace, request: Request) -> list[Policy]:
        """In the order in which they get their room."""
        policies: list[Policy] = []
        if self._limits.has_record:
            policies.append(RecordPolicy(renderer, beside_summary=self._folds is not None))
        if self.recall:
            has_tools = bool(request.get("tools"))
            policies.append(RecallPolicy(renderer, workspace.index, self._embedder, has_tools=has_tools))
        if self._folds is not None:
            policies.append(SummaryPolicy(renderer, self._folds))
        return policies


def _check_names(method: str, given: Mapping[str, Any], allowed: type) -> None:
    if unknown := given.keys() - allowed.__annotations__.keys():
        raise TypeError(
            f"Memory.{method}() takes no `{min(unknown)}`. It takes {', '.join(allowed.__annotations__)}."
        )


def _list_format(name: str | None) -> Format:
    return MESSAGES if name is None else format_named(name)
