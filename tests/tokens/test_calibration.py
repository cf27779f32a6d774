import json
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import judge
from threadview import Memory
from threadview.formats import read_usage
from threadview.tokens.calibration import Calibration
from threadview.tokens.meter import Count, meter_for

METER = meter_for(None)
FRESH = Calibration.load(None, METER)
RAW, LONGER = Count(1000, 1100), Count(1100, 1210)


def learn(billed, raw=RAW, start=FRESH):
    return start.learn(raw, billed, meter=METER)


def test_an_extended_request_is_anchored_on_the_bill():
    assert learn(1000).count(LONGER, extends=True) == (1100, 1110)
    assert learn(1000).count(LONGER, extends=False) == (1100, 1210)


def test_a_low_bill_narrows_the_bound_once_a_second_follows_the_request():
    assert learn(700).count(RAW, extends=True) == (700, 1000)
    assert learn(770, LONGER, learn(700)).count(LONGER, extends=True) == (770, 770)
    truncated = learn(700, LONGER, learn(700))
    assert truncated.count(LONGER, extends=True)[1] == 1100


def test_a_high_bill_widens_the_bound_at_once_and_later_bills_take_that_back():
    widened = learn(1650)
    assert widened.count(Count(2000, 2200), extends=False)[1] > 3300
    for _ in range(20):
        widened = learn(1000, start=widened)
    assert widened.allowance(1000) == pytest.approx(1000, rel=0.01)


def test_a_hidden_prompt_on_a_tiny_request_is_not_taken_for_a_costly_tokenizer():
    learned = learn(520, Count(15, 20))
    assert learned.count(Count(15, 20), extends=False)[1] >= 520
    assert learned.allowance(8000) > 4500


@pytest.mark.parametrize("billed", [None, 1, 200, 50_000])
def test_an_unusable_bill_only_clears_the_anchor(billed):
    assert learn(billed, start=learn(1000)).count(LONGER, extends=True) == (1100, 1210)


def test_a_bill_at_ollamas_context_is_taken_as_truncated():
    meter = meter_for("ollama:qwen3")
    assert Calibration.load(None, meter).learn(Count(5000, 5500), 4096, meter=meter).billed == 0


def test_the_anchor_is_not_used_once_reasoning_has_left_the_bill():
    assert learn(1000, Count(1000, 1400)).count(LONGER, extends=True) == (1100, 1210)


def test_a_refusal_lowers_the_allowance():
    refused = learn(700, Count(700, 770), FRESH.overflowed(RAW))
    assert refused.allowance(100_000) == 825
    assert not refused.fits(RAW, 100_000, extends=True)


def test_it_survives_json_but_not_a_change_of_model_or_counter():
    stored = json.loads(json.dumps(learn(1650).dump()))
    assert Calibration.load(stored, METER) == learn(1650)
    for other in (meter_for("gpt-4o"), meter_for(None, len)):
        assert Calibration.load(stored, other) == Calibration.load(None, other)


@pytest.mark.parametrize(
    "junk", ["x", {}, [], *(["general", *[bad] * 8] for bad in (0, -1, "1", None, 1e400))]
)
def test_junk_loads_as_fresh(junk):
    assert Calibration.load(junk, METER) == FRESH


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.integers(1, 5000), st.integers(1, 20_000)), max_size=5), st.integers(1000, 10**6)
)
def test_the_allowance_fits_and_the_state_loads_whatever_was_billed(bills, budget):
    learned = FRESH
    for size, billed in bills:
        learned = learn(billed, Count(size, size * 1.1), learned)
    allowed = learned.allowance(budget)
    assert learned.count(Count(allowed, allowed), extends=False)[1] <= budget
    assert Calibration.load(learned.dump(), METER) == learned


@pytest.mark.parametrize(
    ("usage", "tokens"),
    [
        (SimpleNamespace(prompt_tokens=90), 90),
        ({"input_tokens": 90, "input_token_details": {"cache_read": 80}}, 90),
        ({"input_tokens": 0, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 10}, 90),
        ({"input_tokens": 90, "cache_read_input_tokens": None}, 90),
        ({"prompt_tokens": 90, "cache_read_input_tokens": 80}, 90),
        *(({"input_tokens": bad}, None) for bad in (0, -5, "90", True, float("nan"), 10**30)),
        (None, None),
        ("90", None),
    ],
)
def test_usage_in_every_spelling(usage, tokens):
    assert getattr(read_usage(usage), "input", None) == tokens


def converse(bill, turns=60, budget=1000):
    """The true size of each view of a thread whose usage is reported as `bill(size, turn)`."""
    memory, history, state, sizes = Memory(budget=budget, model="gpt-4o"), [], None, []
    for turn in range(turns):
        history.append({"role": "user", "content": f"Step {turn}: " + "please check the next order. " * 8})
        view = memory.view(history, state)
        sizes.append(judge.request_tokens(view.messages))
        state = view.record({"prompt_tokens": bill(sizes[-1], turn)})
        history.append({"role": "assistant", "content": "It has been checked."})
    return sizes


@pytest.mark.parametrize(("factor", "hidden"), [(1, 0), (0.7, 0), (1.5, 0), (2.5, 0), (1, 300)])
def test_a_thread_learns_to_fill_its_budget_and_no_more(factor, hidden):
    sizes = converse(lambda size, _: round(size * factor + hidden))
    assert 850 < max(sizes) * factor + hidden <= 1000


def test_a_server_that_truncates_does_not_let_the_view_grow():
    assert max(converse(lambda size, _: min(size, 700))) <= 1000


@pytest.mark.parametrize("odd", [0, 3, 10**8])
def test_one_absurd_bill_changes_nothing_for_long(odd):
    assert 850 < max(converse(lambda size, turn: odd if turn == 9 else size)[-30:]) <= 1000
