"""The facade: options in, one view out per model call."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

from threadview.background import Steps, arun, run
from threadview.errors import InvalidInput
from threadview.recall import Embedder, Measure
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
from threadview.view.planner import Planner
from threadview.view.policies.policy import Policy
from threadview.view.policies.recall import RecallPolicy
from threadview.view.policies.summary import KEEP_WITH_SUMMARY, SummaryPolicy
from threadview.view.render import Renderer
from threadview.view.reporting import build_report
from threadview.view.state import State
from threadview.view.view import Observer, View
from threadview.view.workspace import Workspace, Workspaces


class Request(TypedDict, total=False):
    """What a call sends beside the thread."""

    system: Any
    """The instructions: a string or a system message."""
    tools: Sequence[Any] | None
    pins: Pins | None
    task: str | None
    response_format: Any
    tool_choice: Any
    notes: Mapping[str, str] | None
    """Notes that the model wrote for itself. Unlike pins, they are sent in the user's role."""
    tail: Sequence[Any]
    """Messages for this call only, sent unchanged after the thread."""
    model: Any
    """The model being called. The `Memory`'s own `model`, if it has one, comes first."""
    thread: str | None
    """A name for the thread, for reports and the monitor."""


class Memory:
    """Makes, for each model call, a view of a thread that fits a token budget.

    One `Memory` serves many threads at once. It holds only caches, so it can be replaced at any time.

    Args:
        budget: Input tokens for one call. By default it is planned from the model's context window.
        model: `"provider:name"` or a chat model. It decides how tokens are counted and what is valid.
        max_messages: Also compact when the view would hold more messages than this.
        keep: The share of the history's room that a compaction keeps. `1.0` is a sliding window.
        oversize: Whether a question that cannot fit whole is excerpted or raises `ContextTooLarge`.
        recall: Whether to bring back old passages that the question needs.
        embeddings: A LangChain `Embeddings`, to improve recall.
        summarizer: A chat model, or a function from a prompt to a string, to summarise what leaves the view.
            Wrap it in a `Summarizer` to set its deadline or its window.
        counter: A tiktoken encoding, a Hugging Face tokenizer, or a function from a string to its tokens.
        monitor: A `Monitor`, which is given each report.
    """

    def __init__(
        self,
        *,
        budget: int | None = None,
        model: Any = None,
        max_messages: int | None = None,
        keep: float | None = None,
        oversize: Literal["excerpt", "refuse"] = "excerpt",
        recall: bool = True,
        embeddings: Any = None,
        summarizer: Any | Callable[[str], str] = None,
        counter: Any = None,
        monitor: Observer | None = None,
    ) -> None:
        for name, value in (("budget", budget), ("max_messages", max_messages)):
            if value is not None and (type(value) is not int or value < 1):
                raise InvalidInput(f"`{name}` is {value!r}. Pass a whole number above 0, or leave it out.")
        if keep is not None and not (isinstance(keep, int | float) and 0 < keep <= 1):
            raise InvalidInput(f"`keep` is {keep!r}. Pass a share above 0 and at most 1, such as 0.5.")
        if oversize not in ("excerpt", "refuse"):
            raise InvalidInput(f'`oversize` is {oversize!r}. Pass "excerpt" or "refuse".')
        self.budget, self.model, self.counter, self.recall = budget, model, counter, recall
        self._workspaces = Workspaces()
        self._embedder = None if embeddings is None else Embedder(embeddings)
        if summarizer is not None and not isinstance(summarizer, Summarizer):
            summarizer = Summarizer(summarizer)
        self._folds = None if summarizer is None else Folds(summarizer)
        if keep is None and self._folds is not None:
            keep = KEEP_WITH_SUMMARY
        self._limits = Limits(0, max_messages, keep, oversize)
        self._monitor = monitor
        self.meter()
        if model is not None:
            self.budget_for()  # An unknown window is better reported now than on the first call.

    def view(self, messages: Iterable[Any], state: object = None, **request: Unpack[Request]) -> View:
        """The view of `messages` for the next call. `state` is what the last view of this thread left."""
        return run(self._steps(messages, state, request))

    async def aview(self, messages: Iterable[Any], state: object = None, **request: Unpack[Request]) -> View:
        """`view`, without holding up the event loop."""
        return await arun(self._steps(messages, state, request))

    def search(
        self, messages: Sequence[Any], state: object = None, *, query: str, thread: str | None = None
    ) -> str:
        """The passages of the thread that best match `query`, as one page for a model to read."""
        with self._workspaces.borrow(messages, thread) as workspace:
            return run(lookup.search(workspace, query, *self._page(workspace, state), self._embedder))

    def read(
        self,
        messages: Sequence[Any],
        state: object = None,
        *,
        message: int,
        start: int = 0,
        thread: str | None = None,
    ) -> str:
        """One page of stored message number `message`, from character `start`, for a model to read."""
        with self._workspaces.borrow(messages, thread) as workspace:
            return lookup.read_page(workspace.thread.entries, message, start, *self._page(workspace, state))

    def clear(self) -> None:
        """Drop the cached copies, indexes and summaries of all threads."""
        self._workspaces.clear()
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
        if unknown := request.keys() - Request.__optional_keys__:
            raise TypeError(
                f"Memory.view() takes no `{min(unknown)}`. It takes {', '.join(Request.__annotations__)}."
            )
        if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
            raise InvalidInput(
                f"`messages` is a {type(messages).__name__}. Pass the thread as a list of messages."
            )
        stored = messages if isinstance(messages, list) else list(messages)
        meter = self.meter(request.get("model"))
        limits = self._limits._replace(budget=self.budget_for(request.get("model")))
        pins = merge_pins(None, request.get("pins"))
        schemas = {name: request.get(name) for name in ("tools", "response_format", "tool_choice")}
        with self._workspaces.borrow(stored, request.get("thread")) as workspace:
            workspace.count_with(meter)
            thread = workspace.thread
            carried = State.load(state, thread)
            head = build_head(
                stored,
                thread,
                meter,
                workspace.blocks,
                request.get("system"),
                pins,
                request.get("task"),
                schemas,
                request.get("tail", ()),
            )
            calibration = Calibration.load(carried.calibration, meter)
            room = calibration.allowance(limits.budget) - head.block.tokens.upper
            notes = render_notes(request.get("notes") or {}, room, meter.measure)
            inputs = Inputs(thread, meter, limits, head, carried, calibration, notes)
            renderer = Renderer(inputs, workspace.blocks)
            plan = yield from Planner(renderer, self._policies(renderer, workspace, request)).plan()
            report = build_report(renderer, plan)
            renderer.prune_cache()
            return View(stored, renderer, plan, report, self._monitor)

    def _policies(self, renderer: Renderer, workspace: Workspace, request: Request) -> list[Policy]:
        """In the order in which they get their room."""
        policies: list[Policy] = []
        if self.recall:
            has_tools = bool(request.get("tools"))
            policies.append(RecallPolicy(renderer, workspace.index, self._embedder, has_tools=has_tools))
        if self._folds is not None:
            policies.append(SummaryPolicy(renderer, self._folds))
        return policies
