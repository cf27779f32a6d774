"""Calls to the inner saver as data, so that each operation is written once for sync and async savers."""

from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeAlias, TypeVar

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple

T = TypeVar("T")


class InnerCall(NamedTuple):
    """A call for `run` or `arun` to make. `method` is the sync method's name."""

    method: str
    args: tuple[Any, ...]
    options: dict[str, Any]
    keep: Callable[[CheckpointTuple], Any] | None = None
    """For `list`: what to keep of each row. All rows are read at once, since savers hold a lock meanwhile."""


Operation: TypeAlias = Generator[InnerCall, Any, T]
"""A generator that yields calls, is sent each one's answer, and returns its result."""


def call(method: str, *args: Any, **options: Any) -> InnerCall:
    return InnerCall(method, args, options)


def listing(keep: Callable[[CheckpointTuple], Any], config: Any, **options: Any) -> InnerCall:
    """A call of `list`, whose answer is a list of what `keep` returns for each row."""
    return InnerCall("list", (config,), options, keep)


def run(saver: BaseCheckpointSaver[Any], operation: Operation[T]) -> T:
    answer = None
    while True:
        try:
            step = operation.send(answer)
        except StopIteration as finished:
            result: T = finished.value
            return result
        answer = getattr(saver, step.method)(*_arguments(step, saver), **step.options)
        if step.keep:
            answer = list(map(step.keep, answer))


async def arun(saver: BaseCheckpointSaver[Any], operation: Operation[T]) -> T:
    answer = None
    while True:
        try:
            step = operation.send(answer)
        except StopIteration as finished:
            result: T = finished.value
            return result
        pending = getattr(saver, "a" + step.method)(*_arguments(step, saver), **step.options)
        answer = [step.keep(saved) async for saved in pending] if step.keep else await pending


def _arguments(step: InnerCall, saver: BaseCheckpointSaver[Any]) -> tuple[Any, ...]:
    """A shallow saver fails to list by a checkpoint's id. It keeps no history, so the id is left out."""
    if step.method == "list" and step.args[0] and type(saver).__name__.endswith("ShallowPostgresSaver"):
        return ({"configurable": step.args[0]["configurable"] | {"checkpoint_id": None}},)
    return step.args
