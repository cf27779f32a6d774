"""The facade: options in, one view out per model call."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Literal, TypeVar, Unpack, cast

from threadview.background import arun, run
from threadview.clients import Viewer, wrap
from threadview.errors import InvalidInput
from threadview.formats import MESSAGES, Format, format_named
from threadview.recall import Embedder, Measure
from threadview.record import ToolResults
from threadview.relay.states import States
from threadview.summary import Summarizer
from threadview.summary.folding import Folds
from threadview.thread.pins import Pins
from threadview.tokens.meter import Meter
from threadview.view import lookup
from threadview.view.inputs import Limits
from threadview.view.maker import ViewMaker
from threadview.view.policies.summary import KEEP_WITH_SUMMARY
from threadview.view.request import Additions, Request
from threadview.view.request_view import RequestView
from threadview.view.state import State
from threadview.view.telemetry import add_span
from threadview.view.view import Observer, View
from threadview.view.workspace import CACHE_MB, Workspace, Workspaces

Client = TypeVar("Client")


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
        _check_options(budget, max_messages, keep, oversize, cache_mb)
        if summarizer is not None and not isinstance(summarizer, Summarizer):
            summarizer = Summarizer(summarizer)
        if keep is None and summarizer is not None:
            keep = KEEP_WITH_SUMMARY
        has_record = keep != 1 if working_memory is None else working_memory
        self.maker = ViewMaker(
            model=model,
            counter=counter,
            limits=Limits(
                budget=0,
                max_messages=max_messages,
                keep=keep,
                oversize=oversize,
                asked=budget,
                has_record=has_record,
                tool_results=ToolResults.of(tool_results),
            ),
            recall=recall,
            embedder=None if embeddings is None else Embedder(embeddings),
            folds=None if summarizer is None else Folds(summarizer),
            monitor=monitor,
            workspaces=Workspaces(cache_mb),
        )
        """What makes the views. It is for threadview's own use."""
        self._states = States()
        self.meter()
        if model is not None:
            self.budget_for()  # An unknown window is better reported now than on the first call.

    @property
    def budget(self) -> int | None:
        """As it was given. `budget_for` has the one that a call gets."""
        return self.maker.limits.asked

    @property
    def model(self) -> Any:
        return self.maker.model

    @property
    def counter(self) -> Any:
        return self.maker.counter

    @property
    def recall(self) -> bool:
        return self.maker.recall

    def view(self, messages: Iterable[Any], state: object = None, **request: Unpack[Request]) -> View:
        """The view of `messages` for the next call. `state` is what the last view of this thread left."""
        started = time.time_ns()
        view = run(self.maker.view(messages, state, request))
        add_span("threadview.view", view.report, started)
        return view

    async def aview(self, messages: Iterable[Any], state: object = None, **request: Unpack[Request]) -> View:
        """`view`, without holding up the event loop."""
        started = time.time_ns()
        view = await arun(self.maker.view(messages, state, request))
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
        view = run(self.maker.view_request(body, state, format, additions))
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
        view = await arun(self.maker.view_request(body, state, format, additions))
        add_span("threadview.view", view.report, started)
        return view

    def wrap(self, client: Client, *, pins: Pins | None = None, task: str | None = None) -> Client:
        """A copy of an `openai`, `anthropic` or `google-genai` client that sends each model call as a view.

        Go on passing the whole thread. Each thread is known by its content, and its state is kept in this
        `Memory`. The original client is left as it was.
        """
        if isinstance(pins, Iterator):  # Every call reads them.
            pins = list(pins)
        view_request = partial(self.view_request, pins=pins, task=task)
        aview_request = partial(self.aview_request, pins=pins, task=task)
        viewer = Viewer(view_request, aview_request, self._states, has_additions=bool(pins or task))
        return cast(Client, wrap(client, viewer))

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
        with self.maker.workspaces.borrow(messages, thread, _list_format(format)) as workspace:
            arrivals = State.load(state, workspace.thread).arrivals
            return run(
                lookup.search(workspace, query, *self._page(workspace, state), self.maker.embedder, arrivals)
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
        with self.maker.workspaces.borrow(messages, thread, _list_format(format)) as workspace:
            return lookup.read_page(workspace.thread.entries, message, start, *self._page(workspace, state))

    def clear(self) -> None:
        """Drop the cached copies, indexes and summaries of all threads, and wrapped clients' states."""
        self.maker.workspaces.clear()
        self._states.clear()
        if self.maker.embedder is not None:
            self.maker.embedder.clear()
        if self.maker.folds is not None:
            self.maker.folds.clear()

    def _page(self, workspace: Workspace, state: object) -> tuple[float, Measure]:
        last = State.load(state, workspace.thread).last
        meter = self.meter(last.get("model"))
        return lookup.page_tokens(last.get("room", (self.budget or 4_000) / 2)), meter.measure

    def meter(self, model: Any = None) -> Meter:
        return self.maker.meter(model)

    def budget_for(self, model: Any = None) -> int:
        """The budget for a call to `model`. It never exceeds what a server would truncate without saying."""
        return self.maker.budget_for(model)


def _check_options(
    budget: object, max_messages: object, keep: object, oversize: object, cache_mb: float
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


def _list_format(name: str | None) -> Format:
    return MESSAGES if name is None else format_named(name)
