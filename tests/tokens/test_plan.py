import pytest
from langchain_openai import ChatOpenAI

from threadview import count_tokens, plan_budget
from threadview.errors import ContextTooLarge, InvalidInput
from threadview.tokens.meter import meter_for
from threadview.tokens.plan import default_budget


def test_numbers_are_subtracted_as_given():
    plan = plan_budget(window=8000, system=500, tools=1200, question=300, reply=1000, margin=400)
    assert (plan.history, plan.budget) == (4600, 6600)
    assert sum(plan[1:]) == plan.window


def test_text_and_tools_are_counted():
    tools, model = [{"name": "look", "description": "word " * 50, "input_schema": {}}], "claude-haiku-4-5"
    plan = plan_budget(model, system="Be brief.", question="Why?", tools=tools)
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why?"}]
    assert plan.window == 200_000
    assert 0 <= plan.budget - plan.history - count_tokens(messages, model=model, tools=tools).upper <= 2


@pytest.mark.parametrize("model", ["gpt-4", "gpt-4o", "ollama:qwen3"])
def test_the_default_budget_is_the_plans(model):
    meter = meter_for(model)
    assert (
        meter.window / 2
        < default_budget(meter)
        == plan_budget(model).budget
        < (meter.hard_limit or meter.window)
    )


def test_the_models_own_reply_limit_is_reserved():
    assert plan_budget(ChatOpenAI(model="gpt-4o", api_key="none", max_tokens=700)).reply == 700


def test_no_room_names_the_largest_part():
    with pytest.raises(ContextTooLarge, match=r"instructions 900.*largest part: instructions"):
        plan_budget(window=1000, system=900)


def test_an_unknown_window_is_asked_for():
    with pytest.raises(InvalidInput, match=r"acme:one is not known\. Pass `window`"):
        plan_budget("acme:one")
    with pytest.raises(InvalidInput, match="Pass `budget`"):
        default_budget(meter_for(None))


@pytest.mark.parametrize("options", [{"window": "8k"}, {"reply": -1}, {"margin": 0.1}, {"system": ["Hi"]}])
def test_bad_numbers_are_refused(options):
    with pytest.raises(InvalidInput, match=f"`{next(iter(options))}` is"):
        plan_budget(**{"window": 8000} | options)
