"""The model or function that writes summaries, behind one blocking call."""

import functools
import inspect
import math
import os
import threading
from collections.abc import Awaitable
from typing import TYPE_CHECKING, Any

from threadview.errors import InvalidInput
from threadview.tokens.meter import meter_for

if TYPE_CHECKING:
    import asyncio

_UNKNOWN_WINDOW = 8_000
_SMALLEST_WINDOW = 1_000
_NO_STREAM = "nostream"  # langgraph.constants.TAG_NOSTREAM, which this layer does not import.


class Summarizer:
    """A summariser with its limits, for `summarizer=`.

    Args:
        model: A chat model, its `"provider:name"`, or a function (plain or async) from a prompt to a string.
        seconds: The longest that one view waits for it. A later answer is used by a later view.
        window: Its context window in tokens. By default the model's own, or 8,000 if that is not known.
    """

    def __init__(self, model: Any, *, seconds: float = 10, window: int | None = None) -> None:
        _check_limits(seconds, window)
        if isinstance(model, str):
            model = _chat_model(model)
        if not hasattr(model, "invoke") and not callable(model):
            raise InvalidInput(
                f"`summarizer` is a {type(model).__name__}. "
                "Pass a chat model, or a function from a prompt to a string."
            )
        self.model, self.seconds = model, seconds
        self.meter = meter_for(model if hasattr(model, "invoke") else None)
        self.window_is_assumed = not (window or self.meter.window)
        self.window = min(window or self.meter.window or _UNKNOWN_WINDOW, self.meter.hard_limit or 2**31)

    def ask(self, prompt: str) -> object:
        if hasattr(self.model, "invoke"):
            answer = self.model.invoke(prompt, {"tags": [_NO_STREAM], "run_name": "threadview summary"})
        elif inspect.isawaitable(answer := self.model(prompt)):
            answer = _finish(answer)
        return getattr(answer, "text", answer)


def _check_limits(seconds: float, window: int | None) -> None:
    if type(seconds) not in (int, float) or not 0 < seconds < math.inf:
        raise InvalidInput(f"`seconds` is {seconds!r}. Pass a number above 0, such as 10.")
    if window is not None and (type(window) is not int or window < _SMALLEST_WINDOW):
        raise InvalidInput(
            f"`window` is {window!r}. Pass a whole number of tokens, {_SMALLEST_WINDOW:,} or more."
        )


def _chat_model(name: str) -> Any:
    from langchain.chat_models import init_chat_model

    try:
        return init_chat_model(name)
    except (ImportError, ValueError) as error:
        raise InvalidInput(f"The summarizer {name!r} could not be loaded: {error}") from error


def _finish(answer: Awaitable[object]) -> object:
    import asyncio

    async def awaited() -> object:
        return await answer

    return asyncio.run_coroutine_threadsafe(awaited(), _loop(os.getpid())).result()


@functools.cache
def _loop(process: int) -> "asyncio.AbstractEventLoop":
    """One loop for all calls, because an async client's connections belong to the loop that opened them.

    Each process has its own, since the loop's thread does not survive a fork.
    """
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="threadview loop", daemon=True).start()
    return loop
