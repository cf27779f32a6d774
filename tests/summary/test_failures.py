import asyncio
import threading

import pytest

from tests.support.talk import FILLER, REPLY, Talk, facts, finish_background_calls
from threadview import Memory, Summarizer
from threadview.background import wait
from threadview.errors import InvalidInput


def raises(prompt):
    raise RuntimeError("the provider is down")


@pytest.fixture
def gate():
    event = threading.Event()
    yield event
    event.set()
    finish_background_calls()


@pytest.fixture
def waits(monkeypatch):
    """The seconds that views were prepared to wait, one for each wait."""
    found = []

    def counted(future, seconds):
        found.append(seconds)
        return wait(future, seconds)

    monkeypatch.setattr("threadview.summary.progress.wait", counted)
    return found


@pytest.mark.parametrize(
    ("summarise", "error"),
    [
        (raises, "raised RuntimeError('the provider is down')"),
        (lambda _: " \n", "nothing"),
        (lambda _: None, "nothing"),
        (lambda _: '{"summary": "", "preferences": [], "tasks": []}', "nothing"),
        (lambda _: "<think>Let me see", "nothing"),
        (lambda _: 7, "not a string"),
        (lambda _: "word " * 600, "over the limit"),
        (lambda _: "word " * 100_000, "over the limit"),
        (lambda prompt: prompt[-900:], "repeated its prompt"),
    ],
)
def test_a_failure_keeps_the_last_good_summary_and_loses_nothing(summarise, error):
    talk = Talk(budget=600)
    talk.history += [
        {"role": "user", "content": "Hello."},
        {"role": "assistant", "content": "FACT: it is blue."},
    ]
    talk.until_compacted()
    talk.summarise = summarise
    talk.history += [
        {"role": "user", "content": "And?"},
        {"role": "assistant", "content": "FACT: it is round."},
    ]
    talk.chat(30)
    assert error in talk.report.summary.error
    assert "it is blue" in talk.summary
    talk.summarise = facts
    talk.chat(18)
    assert talk.report.summary.error is None
    assert "it is blue" in talk.summary
    assert "it is round" in talk.summary


def test_retries_back_off_even_across_processes():
    talk = Talk(raises, budget=600)
    for _ in range(100):
        talk.restart()
        talk.chat(1)
    assert 3 <= len(talk.prompts) <= 20
    assert talk.report.strategy == "trim"
    assert talk.report.fate(1).fate == "left out"
    talk.summarise = facts
    for _ in range(30):
        talk.restart()
        talk.chat(1)
    assert (talk.report.strategy, talk.report.summary.error) == ("summarise", None)


@pytest.mark.parametrize("failures", range(1, 8))
def test_an_outage_of_any_length_loses_nothing(failures):
    talk = Talk(lambda prompt: (facts if len(talk.prompts) > failures else raises)(prompt), budget=400)
    talk.history += [
        {"role": "user", "content": "Hello."},
        {"role": "assistant", "content": "FACT: it is blue."},
    ]
    talk.chat(70)
    assert "it is blue" in talk.summary


def test_messages_that_are_always_refused_do_not_jam_the_summary():
    talk = Talk(lambda prompt: (raises if "forbidden" in prompt else facts)(prompt), budget=600)
    talk.history += [{"role": "user", "content": "I am Ana."}, {"role": "assistant", "content": "forbidden"}]
    talk.chat(20)
    talk.history += [
        {"role": "user", "content": "And?"},
        {"role": "assistant", "content": "FACT: it is round."},
    ]
    talk.chat(50)
    assert talk.report.summary.error is None
    assert "it is round" in talk.summary
    assert "I am Ana." in talk.summary


def test_a_hanging_summariser_is_waited_for_once_and_tried_again(gate, waits):
    talk = Talk(lambda prompt: gate.wait(), budget=600, seconds=0.05)
    talk.hurried = talk.stateless = True
    talk.chat(60)
    assert len(waits) == 1
    assert waits[0] <= 0.05
    assert 1 < len(talk.prompts) < 6
    assert talk.report.summary.error == "The summarizer has not answered within 0.05 s."


def test_a_late_answer_is_used_and_paid_for_once(gate):
    talk = Talk(lambda prompt: gate.wait() and "A late summary.", budget=600, seconds=0.02)
    talk.hurried = True
    talk.until_compacted()
    talk.chat(2)
    assert "has not answered" in talk.report.summary.error
    gate.set()
    finish_background_calls()
    talk.chat(1)
    assert "A late summary." in talk.summary
    assert (len(talk.prompts), talk.report.summary.error) == (1, None)


@pytest.mark.parametrize("summarise", [facts, raises])
def test_a_retried_model_call_pays_once(summarise):
    talk = Talk(summarise, budget=600)
    talk.history += [{"role": "user", "content": FILLER}, {"role": "assistant", "content": REPLY}] * 30
    talk.history.append({"role": "user", "content": FILLER})
    first, second = (talk.memory.view(talk.history) for _ in range(2))
    assert len(talk.prompts) == first.report.summary.calls == 1
    assert second.report.summary.calls == 0
    assert first.messages == second.messages


@pytest.mark.parametrize("options", [{}, {"max_messages": 12, "keep": 0.5}])
def test_folds_start_early_and_cost_no_more_calls(options, waits, monkeypatch):
    early = Talk(**options)
    early.chat(120)
    assert not waits
    assert not any(view.report.summary.calls for view in early.views if view.report.compacted)
    assert sum(view.report.summary.calls for view in early.views) == len(early.prompts) > 3
    monkeypatch.setattr("threadview.view.policies.summary_timing.next_cut", lambda *_: 0)
    late = Talk(**options)
    late.chat(120)
    assert len(early.prompts) <= len(late.prompts) + 1  # The last may be for a compaction still to come.


def test_a_caller_with_no_state_or_no_lasting_process_pays_no_more():
    kept, stateless, restarted = (Talk(working_memory=False) for _ in range(3))
    stateless.stateless = True
    for _ in range(120):
        restarted.restart()
        for talk in (kept, stateless, restarted):
            talk.chat(1)
    assert len(restarted.prompts) <= len(kept.prompts) + 1
    assert len(stateless.prompts) <= len(kept.prompts) * 1.5


def test_recall_does_not_cost_a_call_a_turn():
    talk = Talk(recall=True)
    talk.say(*(f"What did we say about crate{n % 23} and shelf{n % 7}?" for n in range(90)))
    assert sum(view.report.compacted for view in talk.views) > 2 * len(talk.prompts) > 0


def test_a_huge_thread_is_caught_up_with_over_several_views():
    talk = Talk(window=2_000)
    for n in range(400):
        reply = f"FACT: crate {n} is full." if n in (0, 200) else REPLY
        talk.history += [{"role": "user", "content": FILLER}, {"role": "assistant", "content": reply}]
    talk.chat(1)
    assert len(talk.prompts) == 4
    assert "crate 0" in talk.summary
    assert "still working" in talk.report.summary.error
    talk.chat(6)
    assert "crate 200" in talk.summary
    assert talk.report.summary.error is None


async def test_an_async_function_works_from_sync_and_async_callers():
    async def summarise(prompt):
        await asyncio.sleep(0)
        return "From a coroutine."

    history = [{"role": "user", "content": FILLER}, {"role": "assistant", "content": REPLY}] * 30
    history.append({"role": "user", "content": FILLER})
    views = [
        await Memory(budget=600, summarizer=summarise).aview(history),
        Memory(budget=600, summarizer=summarise).view(history),
    ]
    assert all("From a coroutine." in view.messages[0]["content"] for view in views)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": True}, "`summarizer` is a bool"),
        ({"model": "no such model"}, "could not be loaded"),
        ({"model": facts, "seconds": 0}, "`seconds` is 0"),
        ({"model": facts, "window": 10}, "`window` is 10"),
    ],
)
def test_bad_options_are_refused_at_once(arguments, message):
    with pytest.raises(InvalidInput, match=message):
        Summarizer(**arguments)
