import itertools
import json
import re

import pytest

from tests.support.talk import FILLER, REPLY, Talk, facts
from threadview.view.recorded import recorded

FIRST = ("FACT: my dog is Biscuit.", "Always answer in French.", "FACT: we must move the billing service.")
NAMES = ("Biscuit", "French", "billing service")


def wordy():
    """Keeps the facts, and fills the length that it is asked for with sentences that are all new."""
    topics = map("".join, itertools.product("abcdefghij", repeat=5))

    def write(prompt):
        words = int(re.search(r"at most (\d+) words", prompt)[1])
        return facts(prompt) + "".join(f" They spoke of {next(topics)}." for _ in range(words // 4))

    return write


SUMMARISERS = {
    "prose": lambda: facts,
    "json": lambda: lambda prompt: json.dumps({"summary": facts(prompt), "preferences": [], "tasks": []}),
    "echo": lambda: lambda prompt: prompt,
    "wordy": wordy,
}
SETTINGS = {
    "small": {"budget": 400},
    "window": {"budget": 4_000, "max_messages": 12, "keep": 0.5},
    "large": {"budget": 4_000},
}


@pytest.mark.parametrize(
    ("setting", "turns"),
    [("small", 40), ("window", 20), *(pytest.param(name, 500, marks=pytest.mark.slow) for name in SETTINGS)],
)
@pytest.mark.parametrize("kind", SUMMARISERS)
def test_the_first_turns_are_still_there(kind, setting, turns):
    talk = Talk(SUMMARISERS[kind](), **SETTINGS[setting])
    talk.say(*FIRST)
    talk.say(*(f"On ticket T-{n}: {FILLER}" for n in range(turns)))
    assert [name for name in NAMES if name not in talk.summary] == []
    assert len(json.dumps(talk.state)) < 1_500 + 2 * talk.budget


@pytest.mark.parametrize("budget", [400, 2_000])
def test_a_tool_loop_is_summarised_with_its_masked_results(budget):
    talk = Talk(budget=budget)
    talk.say(*FIRST)
    talk.history.append({"role": "user", "content": "Go ahead."})
    for step in range(60):
        talk.step(("FACT: the port is closed. " if step == 2 else "") + REPLY * 12)
    assert [name for name in (*NAMES, "port is closed") if name not in talk.summary] == []
    assert talk.report.strategy == "summarise"
    assert "<working_on>\nGo ahead.\n" in talk.prompts[-1]


def test_a_thread_that_fits_costs_nothing():
    talk = Talk()
    talk.chat(5)
    assert (talk.prompts, talk.report.strategy, talk.views[-1].messages) == ([], "none", talk.history[:-1])


def test_twelve_messages_keep_six():
    talk = Talk(budget=4_000, max_messages=12, keep=0.5)
    talk.say(FIRST[0])
    talk.chat(5)
    assert talk.report.strategy == "none"
    talk.chat(1)
    assert talk.report.strategy == "summarise"
    assert talk.views[-1].messages[2:] == talk.history[8:13]  # After the summary and the record.
    assert [talk.report.fate(at).fate for at in (0, 1)] == ["recorded", "summarised"]
    assert "Biscuit" in talk.summary


def test_no_text_is_summarised_more_than_three_times():
    write = wordy()

    def copy(prompt):
        copies = max(map(int, re.findall(r"Copy(\d+)", prompt)), default=0)
        return f"Copy{copies + 1}. {write(prompt)}"

    talk = Talk(copy, budget=2_000, max_messages=4)
    talk.say(FIRST[0])
    talk.chat(120)
    assert set(re.findall(r"Copy(\d+)", "".join(talk.prompts))) == {"1", "2"}
    assert "Copy3" in talk.summary
    assert "Biscuit" in talk.summary
    assert max(view.report.parts["summary"] for view in talk.views) < talk.budget / 4


def test_the_prefix_moves_only_at_a_compaction():
    talk = Talk(wordy())
    talk.chat(100)
    pairs = list(itertools.pairwise(talk.views))
    moved = [after for before, after in pairs if after.messages[: len(before.messages)] != before.messages]
    assert len(moved) > 2
    assert all(view.report.compacted for view in moved)


@pytest.mark.parametrize("change", ["edit", "delete", "fork"])
def test_what_came_from_a_changed_message_is_dropped(change):
    talk = Talk(budget=600)
    talk.say(FIRST[0])
    talk.chat(30)
    at = len(talk.history)
    talk.say("FACT: the code is swordfish. Never use emoji. My account is AC-99812.")
    talk.chat(30)
    secrets = ("swordfish", "emoji", "AC-99812")
    assert all(secret in talk.summary for secret in secrets)
    if change == "edit":
        talk.history[at]["content"] = "Hello."
    else:
        del talk.history[at : at + 2 if change == "delete" else None]
    talk.prompts.clear()
    talk.chat(1)
    assert not any(secret in f"{talk.views[-1].messages}{talk.state}{talk.prompts}" for secret in secrets)
    assert "Biscuit" in talk.summary


def test_a_fork_brings_back_the_preference_that_was_replaced():
    talk = Talk(budget=600)
    talk.say("Always answer in French.")
    talk.chat(30)
    at = len(talk.history)
    talk.say("From now on, answer in German.")
    talk.chat(30)
    assert ("French" in talk.summary, "German" in talk.summary) == (False, True)
    del talk.history[at:]
    talk.restart()
    talk.chat(1)
    assert ("French" in talk.summary, "German" in talk.summary) == (True, False)


@pytest.mark.parametrize("damage", [None, "text", 7, [], [[], 1], {"a": 1}, "edited"])
def test_a_damaged_state_is_only_a_lost_hint(damage):
    talk = Talk(budget=600)
    talk.say(FIRST[0])
    talk.chat(30)
    edited = json.loads(json.dumps(talk.state["summary"]).replace("Biscuit", "Rex"))
    talk.state["summary"] = edited if damage == "edited" else damage
    talk.restart()
    talk.chat(1)
    assert "Biscuit" in talk.summary


def test_the_summary_gives_way_to_a_long_question_and_comes_back():
    talk = Talk(wordy(), budget=600, oversize="refuse")
    talk.say(FIRST[0])
    talk.chat(60)
    talk.say(REPLY * 48)
    assert talk.views[-1].messages[-1]["content"] == REPLY * 48
    talk.chat(1)
    assert "Biscuit" in talk.summary


def test_a_budget_with_no_room_for_a_summary_says_so():
    talk = Talk(budget=100)
    talk.chat(8)
    assert talk.prompts == []
    assert "Raise `budget`" in talk.report.summary.error


def test_a_past_call_is_rebuilt_with_its_summary():
    talk = Talk(budget=600)
    talk.say(FIRST[0])
    talk.chat(30)
    past = recorded(talk.history, talk.state)
    assert [piece.entry.text for piece in past.pieces] == [
        each["content"] for each in talk.views[-1].messages
    ]
    assert past.report.fates == talk.report.fates
