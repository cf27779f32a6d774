import subprocess
import sys

import pytest
from langchain.agents import create_agent
from langchain_core.callbacks import BaseCallbackHandler
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.support.models import Scripted
from tests.support.served import FACT, chat
from threadview import Memory, Monitor, Prices, Report
from threadview.langgraph import MemoryMiddleware
from threadview.providers.prices import prices_for

CLAUDE = "anthropic:claude-sonnet-4-5"
THREAD = chat(220)


def cached_bill(report):
    rest = report.estimate - report.reused
    return {"input_tokens": 0, "cache_read_input_tokens": report.reused, "cache_creation_input_tokens": rest}


def uncached_bill(report):
    return {"input_tokens": report.estimate, "cache_read_input_tokens": 0, "output_tokens": 10}


def served(bill, budget=4_000, first=300, **options):
    """The reports of the last turns of a long chat, each billed as `bill(report)`."""
    memory, state, reports = Memory(budget=budget, model=CLAUDE, recall=False, **options), None, []
    for point in range(first, len(THREAD) + 1, 2):
        view = memory.view(THREAD[:point], state)
        state = view.record(bill(view.report))
        reports.append(view.report)
    return reports


@pytest.mark.parametrize("bill", [cached_bill, uncached_bill])
def test_spent_and_saved_add_up_to_the_bill_for_sending_everything(bill):
    small, whole = served(bill, first=2), served(bill, budget=150_000, first=2)
    spent, saved = (sum(column) for column in zip(*(report.dollars for report in small), strict=True))
    assert saved > 0 and all(report.dollars.saved == 0 for report in whole)
    assert spent + saved == pytest.approx(sum(report.dollars.spent for report in whole), rel=0.05)


def test_a_report_carries_the_billed_cache_and_its_dollars():
    report = served(cached_bill)[1]
    prices = prices_for(CLAUDE)
    assert (report.cached, report.cache_written) == (report.reused, report.billed - report.reused)
    spent = (report.cached * prices.cache_read + report.cache_written * prices.cache_write) / 1e6
    assert report.to_dict()["dollars"]["spent"] == pytest.approx(spent)
    assert Report.from_dict(report.to_dict()) == report


def test_dollars_are_unknown_without_a_bill_or_a_price():
    assert Memory(budget=400, model=CLAUDE).view(chat()).report.dollars is None
    view = Memory(budget=400).view(chat())
    view.record({"prompt_tokens": 300})
    assert view.report.dollars is view.report.cached is None


def test_reuse_that_is_never_billed_as_cached_is_explained_once():
    monitor = Monitor()
    warnings = [each for report in served(uncached_bill, monitor=monitor) for each in report.warnings]
    assert len(warnings) == 1 and "cache_control" in warnings[0]
    assert "cache_control" in monitor.to_dict()["cache"]["advice"] and "cache_control" in str(monitor)


@pytest.mark.parametrize(
    ("bill", "budget"),
    [(cached_bill, 4_000), (lambda report: {"prompt_tokens": report.estimate}, 4_000), (uncached_bill, 900)],
    ids=["hits", "the bill does not say", "too short to cache"],
)
def test_a_cache_that_is_not_at_fault_is_not_blamed(bill, budget):
    monitor = Monitor()
    assert not any(report.warnings for report in served(bill, budget, monitor=monitor))
    assert monitor.to_dict()["cache"]["advice"] is None


def test_the_monitor_adds_up_the_cache_and_the_dollars_at_its_own_prices():
    monitor = Monitor(prices=Prices(input=1_000_000, cache_read=0))
    reports, figures = served(cached_bill, monitor=monitor), monitor.to_dict()
    assert figures["cache"]["read"] == figures["cache"]["predicted"] == sum(each.cached for each in reports)
    assert figures["dollars"]["spent"] == figures["cache"]["written"] > 0
    assert f"${figures['dollars']['spent']:,.2f}" in str(monitor)


def test_a_plain_view_and_its_bill_load_neither_prices_nor_tracing():
    program = (
        "import sys, threadview\n"
        "view = threadview.Memory(model='openai:gpt-4o').view([{'role': 'user', 'content': 'Hi'}])\n"
        "view.record({'prompt_tokens': 8}), str(view.report)\n"
        "assert not {'genai_prices', 'opentelemetry'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


class Listener(BaseCallbackHandler):
    def __init__(self):
        self.events = []

    def on_custom_event(self, name, data, **_):
        self.events.append((name, data))


@pytest.mark.parametrize("is_async", [False, True])
async def test_figures_reach_callbacks_and_spans_without_any_text(is_async, monkeypatch):
    exporter, provider, listener, model = InMemorySpanExporter(), TracerProvider(), Listener(), Scripted()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer", provider.get_tracer)
    agent = create_agent(model, middleware=[MemoryMiddleware(budget=400, model="openai:gpt-4o")])
    arguments = {"messages": chat()}, {"callbacks": [listener]}
    with provider.get_tracer("application").start_as_current_span("turn"):
        await agent.ainvoke(*arguments) if is_async else agent.invoke(*arguments)
    ((name, figures),) = listener.events
    view, bill, turn = exporter.get_finished_spans()
    assert (name, view.name, bill.name) == ("threadview", "threadview.view", "threadview.bill")
    assert view.parent.span_id == bill.parent.span_id == turn.context.span_id
    assert figures["billed"] == bill.attributes["threadview.billed"] == model.bills[0]
    assert figures["dollars_spent"] > 0 and figures["recalled"] == view.attributes["threadview.recalled"] > 0
    assert {value for value in figures.values() if isinstance(value, str)} == {"openai:gpt-4o", "trim"}
    assert FACT not in view.to_json() + bill.to_json()
