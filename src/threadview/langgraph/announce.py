"""Tell a graph's listeners about a call: its report on the `custom` stream, and its figures to callbacks."""

import asyncio

from langchain_core.callbacks import BaseCallbackManager, adispatch_custom_event, dispatch_custom_event
from langgraph.config import get_config
from langgraph.runtime import get_runtime

from threadview.providers import prices
from threadview.view.report import Report

EVENT = "threadview"


def announce(report: Report) -> None:
    _stream(report)
    if _has_callbacks():
        dispatch_custom_event(EVENT, report.figures())


async def aannounce(report: Report) -> None:
    if report.billed is not None and prices.needs_loading(report.model):
        await asyncio.to_thread(prices.load_table)
    _stream(report)
    if _has_callbacks():
        await adispatch_custom_event(EVENT, report.figures())


def _stream(report: Report) -> None:
    """A node that is called by itself, as in a unit test, has no stream."""
    if get_config().get("configurable") and (runtime := get_runtime()):
        runtime.stream_writer({EVENT: report.to_dict()})


def _has_callbacks() -> bool:
    manager = get_config().get("callbacks")
    return isinstance(manager, BaseCallbackManager) and bool(manager.handlers and manager.parent_run_id)
