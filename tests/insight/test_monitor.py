import json
import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.support.served import chat
from threadview import Memory, Monitor
from threadview.insight import monitor as module
from threadview.view.report import Report, SummaryWork


def report(**changes):
    return replace(Report("general", 500, 10, 4, 400, 450, {}, "trim", whole=1_200, reused=100), **changes)


def test_an_empty_monitor_reads_sensibly():
    monitor = Monitor()
    assert str(monitor) == monitor.text("unknown") == "No model calls yet."
    figures = monitor.to_dict()
    assert (figures["calls"], figures["compression"], figures["bills"]["error"]) == (0, None, None)


def test_figures_add_up_per_thread_and_in_all():
    monitor = Monitor()
    first = report(thread="a", compacted=True, summary=SummaryWork(2, 900, 80))
    for each in (first, report(thread="b", estimate=200, strategy="none", whole=200, recalled=[(1, 0, 5)])):
        monitor.observe(each)
    first.billed = 500
    monitor.observe_bill(first)
    whole, one = monitor.to_dict(), monitor.to_dict("a")
    assert whole["tokens"] == {"total": 600, "mean": 300, "peak": 400, "last": 200}
    assert whole["bills"] == {"calls": 1, "estimated": 400, "billed": 500, "error": 0.2, "over_budget": 0}
    assert whole["summaries"] == {"calls": 2, "input_tokens": 900, "output_tokens": 80, "errors": 0}
    assert (whole["trims"], whole["strategies"]) == (1, {"trim": 1, "none": 1})
    assert whole["recalls"] == {"calls": 1, "passages": 1}
    assert (one["calls"], one["compression"], one["prefix_reuse"]) == (1, 3, 0.25)
    assert [call["billed"] for call in one["recent"]] == [500]
    assert "500 against an estimate of 400, off by 20.0%" in monitor.text("a")
    assert "no bills recorded" in monitor.text("b")
    assert json.loads(json.dumps(whole)) == whole


def test_a_bill_over_the_budget_calls_back_once():
    alerts = []
    monitor = Monitor(
        on_over_budget=lambda report: alerts.append((report.billed, monitor.to_dict()["calls"]))
    )
    memory = Memory(budget=400, monitor=monitor)
    memory.view(chat()).record({"input_tokens": 400})
    view = memory.view(chat())
    view.record({"input_tokens": 401})
    view.record({"input_tokens": 401})
    assert alerts == [(401, 2)]
    assert monitor.to_dict()["bills"]["over_budget"] == 1


def test_a_failing_callback_does_not_lose_the_turn(caplog):
    view = Memory(budget=400, monitor=Monitor(on_over_budget=lambda report: 1 / 0)).view(chat())
    with caplog.at_level(logging.ERROR, "threadview"):
        assert view.record({"input_tokens": 450})["last"]["billed"] == 450
    assert "ZeroDivisionError" in caplog.text


def test_it_is_bounded_and_loses_no_call_between_threads(monkeypatch):
    monkeypatch.setattr(module, "MOST_THREADS", 20)
    monitor = Monitor()

    def work(worker):
        for call in range(300):
            monitor.observe(report(thread=f"{worker} {call}"))
            if not call % 100:
                monitor.text()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    figures = monitor.to_dict()
    assert (figures["calls"], len(figures["recent"]), len(monitor.threads)) == (2_400, module.MOST_RECENT, 20)


@pytest.mark.parametrize("asked", [7, "7"])
def test_a_thread_id_need_not_be_a_string(asked):
    monitor = Monitor()
    monitor.observe(report(thread="7"))
    assert monitor.to_dict(asked)["calls"] == 1
