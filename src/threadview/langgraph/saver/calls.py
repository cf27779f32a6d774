"""Calls to the inner saver as data, so that each operation is written once for sync and async savers."""

from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeAlias, TypeVar

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple

T = TypeVar("T")


class InnerCall(NamedTuple):
    method: str
    args: tuple[Any, ...]
    options: dict[str, Any]
    # For `list`. It is read to the end before anything else is asked, since savers hold their lock meanwhile.
    keep: Callable[[CheckpointTuple], Any] | None = None


Steps: TypeAlias = Generator[InnerCall, Any, T]


def call(method: str, *args: Any, **options: Any) -> InnerCall:
    return InnerCall(method, args, options)


def listing(keep: Callable[[CheckpointTuple], Any], config: Any, **options: Any) -> InnerCall:
    """Answered with what `keep` makes of each row."""
    return InnerCall("list", (config,), options, keep)


def run(saver: BaseCheckpointSaver[Any], steps: Steps[T]) -> T:
    answer = None
    while isinstance(step := _advance(steps, answer), InnerCall):
        answer = getattr(saver, step.method)(*step.args, **step.options)
        if step.keep:
            answer = list(map(step.keep, answer))
    return step[0]


async def arun(saver: BaseCheckpointSaver[Any], steps: Steps[T]) -> T:
    answer = None
    while isinstance(step := _advance(steps, answer), InnerCall):
        pending = getattr(saver, "a" + step.method)(*step.args, **step.options)
        answer = [step.keep(saved) async for saved in pending] if step.keep else await pending
    return step[0]


def _advance(steps: Steps[T], answer: Any) -> InnerCall | list[T]:
    try:
        return steps.send(answer)
    except StopIteration as finished:
        return [finished.value]
