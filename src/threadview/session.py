"""One model call: make the view, send it, and send a smaller one if the provider refuses it as too long.

The middleware, the node, `Memory.wrap` and the proxy all go through `exchange`. It is written once, as a
coroutine. Sync callers give it functions that block, through `blocking`, and run it with `finish`.
"""

from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, ParamSpec, TypeVar

from threadview.errors import ContextTooLarge
from threadview.view.view import View

P = ParamSpec("P")
T = TypeVar("T")
V = TypeVar("V", bound=View)

RETRY_SHARES = (0.7, 0.5, 0.33)
"""Each retry keeps this share of what could be trimmed from the request that was refused."""


async def exchange(
    state: object,
    make_view: Callable[[object], Awaitable[V]],
    send: Callable[[V], Awaitable[T]],
    is_overflow: Callable[[Exception], bool],
) -> tuple[V, T]:
    """The view that the provider accepted, and its reply.

    The caller passes the bill to `view.record` when it has one, which for a stream is after the last event.

    Args:
        state: What the last call of this thread left, or `None`.
        make_view: Makes a view from a state.
        send: Sends a view and returns the reply. It raises if the provider refuses.
        is_overflow: Whether an error from `send` says that the request was too long.
    """
    view = await make_view(state)
    refused = 0
    while True:
        try:
            reply = await send(view)
        except Exception as error:
            if refused == len(RETRY_SHARES) or not is_overflow(error):
                raise
            try:
                view = await make_view(view.overflowed(RETRY_SHARES[refused]))
            except ContextTooLarge:
                raise error from None  # Nothing is left to trim, and the provider's message has its limit.
            refused += 1
        else:
            if refused:
                view.report.warnings.append(f"The provider refused {refused} larger view(s) as too long.")
            return view, reply


def blocking(function: Callable[P, T]) -> Callable[P, Awaitable[T]]:
    """`function` in the form that `exchange` takes. Awaiting it blocks, and needs no event loop."""

    async def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return function(*args, **kwargs)

    return call


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that awaits only `blocking` functions, on this thread."""
    try:
        coroutine.send(None)
    except StopIteration as finished:
        result: T = finished.value
        return result
    coroutine.close()
    raise RuntimeError("A sync call tried to wait for an event loop.")
