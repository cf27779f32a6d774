import json

import pytest

from tests.support.served import filler, run, run_json
from threadview import Memory, count_tokens
from threadview.errors import InvalidInput
from threadview.insight.advice import Verdict, advise
from threadview.insight.calls import replayed
from threadview.insight.comparison import Comparison
from threadview.insight.conversation import Conversation
from threadview.insight.replay import replay
from threadview.insight.scoring.billing import Pricing
from threadview.providers.prices import Prices, prices_for

CLAUDE = "claude-sonnet-4-5"
OWN = Prices(input=10, output=50, cache_read=1, cache_write=20)


def session(steps=12, *, unseen=8_000, minutes=lambda step: step, hit=lambda step: True, model=CLAUDE):
    """An agent's run, billed as if `unseen` tokens were sent before it and the cache was `hit`."""
    messages, before = [{"role": "user", "content": "Check each of the jobs."}], 0
    for step in range(steps):
        messages[-1]["timestamp"] = f"2026-03-01T{10 + minutes(step) // 60}:{minutes(step) % 60:02}:00Z"
        billed = unseen + count_tokens(messages, model=model).estimate
        usage = {"prompt_tokens": billed, "cached_tokens": before * hit(step), "completion_tokens": 100}
        call = {"id": f"c{step}", "function": {"name": "check", "arguments": json.dumps({"step": step})}}
        text = " ".join(filler(10 * step + part) for part in range(10))
        messages += [
            {"role": "assistant", "content": "", "tool_calls": [call], "usage": usage, "model": model},
            {"role": "tool", "tool_call_id": f"c{step}", "content": text},
        ]
        before = billed
    return Conversation(messages[:-1], "run", model)


def tried(conversation, budget=2_000, **pricing):
    memory = Memory(budget=budget, model=conversation.model)
    return replay(conversation, replayed(conversation, memory), pricing=Pricing(**pricing))


def saved(tmp_path, conversation):
    file = tmp_path / "run.json"
    file.write_text(json.dumps({"model": conversation.model, "messages": conversation.messages}))
    return file


def test_prices_come_from_the_table_by_host_size_and_cache_lifetime():
    usual = prices_for(f"anthropic:{CLAUDE}")
    assert usual.cache_read < usual.input < usual.cache_write < usual.output
    assert prices_for(f"anthropic:{CLAUDE}", 300_000).input > usual.input
    assert prices_for(f"anthropic:{CLAUDE}", hour_cache=True).cache_write > usual.cache_write
    assert prices_for(f"openai:{CLAUDE}") == usual
    assert prices_for("openai-responses:gpt-4o") == prices_for("openai:gpt-4o") is not None
    assert prices_for("bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0") is not None
    assert prices_for("ollama:gpt-oss") is prices_for("openai:my-own-model") is prices_for("general") is None


def test_a_call_is_priced_by_the_kind_of_each_token():
    assert OWN.dollars(1_000_000, cached=600_000, written=300_000, output=100_000) == pytest.approx(12.6)
    assert Prices(2).dollars(1_000_000, cached=500_000, written=100_000) == 2
    with pytest.raises(InvalidInput, match="input price"):
        Prices(float("nan"))


def test_the_recorded_bill_is_summed_from_the_replies():
    conversation = session(2)
    first, second = (conversation.usage(at).input for at in (1, 3))
    expected = (first * 20 + first * 1 + (second - first) * 20 + 200 * 50) / 1e6
    assert tried(conversation, prices=OWN).recorded.dollars == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "caching", "seconds"),
    [
        ({}, True, 300),
        ({"minutes": lambda step: 20 * step, "hit": lambda step: False}, False, 300),
        ({"minutes": lambda step: step + 20 * (step > 5), "hit": lambda step: step != 6}, True, 300),
        ({"minutes": lambda step: 20 * step}, True, 3_600),
    ],
    ids=["warm", "no cache", "a pause", "an hour's cache"],
)
def test_sending_everything_costs_what_was_billed_for_it(options, caching, seconds):
    result = tried(session(**options))
    assert result.scores["everything"].dollars == pytest.approx(result.recorded.dollars, rel=0.01)
    assert result.billing.terms.unseen == pytest.approx(8_000, abs=50)
    assert (result.billing.terms.caching, result.billing.terms.cache_seconds) == (caching, seconds)


def test_without_bills_a_pause_or_another_model_empties_the_cache():
    conversation = session(5, minutes=lambda step: step + 20 * (step > 1))
    for message in conversation.messages:
        message.pop("usage", None)
    conversation.messages[-1]["model"] = "claude-opus-4-5"
    assert tried(conversation).billing.terms.warm[1:] == [True, False, True, False]
    assert tried(conversation, cache_seconds=3_600).billing.terms.warm[1:] == [True, True, True, False]
    assert tried(conversation).recorded.dollars is None


def test_bills_that_say_nothing_of_the_cache_do_not_show_that_it_was_off():
    conversation = session()
    for message in conversation.messages:
        message.get("usage", {}).pop("cached_tokens", None)
    assert tried(conversation).billing.terms.caching
    assert not Comparison([conversation]).trial(2_000).is_against_bill


def test_a_long_run_gets_a_budget_and_a_short_one_is_too_short():
    comparison = Comparison([session(40, unseen=0)])
    trials = [comparison.trial(budget) for budget in comparison.budgets()]
    advice = advise(trials)
    assert len(trials) > 2 and advice.trial.scores["threadview"].dollars < advice.trial.recorded.dollars
    short = Comparison([session(1)])
    assert advise([short.trial(budget) for budget in short.budgets()]).verdict == Verdict.TOO_SHORT


def test_no_budget_is_recommended_to_an_agent_whose_own_trimming_costs_less():
    conversation = session(40, unseen=0)
    for message in conversation.messages[5::2]:
        message["usage"] = {"prompt_tokens": 500, "completion_tokens": 100}
    comparison = Comparison([conversation])
    assert advise([comparison.trial(budget) for budget in (8_000, 12_000)]).verdict == Verdict.NO_GAIN


def test_advice_on_a_chat_does_not_speak_of_steps():
    messages = [{"role": ("user", "assistant")[turn % 2], "content": filler(turn)} for turn in range(121)]
    sentence = advise([Comparison([Conversation(messages, "chat")]).trial(300)]).sentence
    assert "of the user's words" in sentence and "grounded" not in sentence


def test_advice_names_only_the_measures_that_had_something_to_count():
    conversation = session(40, unseen=0)
    conversation.messages[0]["content"] = "Go."
    sentence = advise([Comparison([conversation]).trial(4_000)]).sentence
    assert sentence.startswith("Use a budget of 4,000") and "could be measured" in sentence
    assert "%" not in sentence.partition("costs")[0]


def test_a_last_reply_that_no_call_is_sent_does_not_make_a_thread_long():
    long_reply = {"role": "assistant", "content": " ".join(map(filler, range(400)))}
    conversation = Conversation([{"role": "user", "content": "Write it all down."}, long_reply])
    assert Comparison([conversation]).budgets() == [1_000]


def test_a_bill_for_only_a_few_replies_is_called_partial(tmp_path):
    conversation = session()
    for message in conversation.messages[4:]:
        message.pop("usage", None)
    shown = run("replay", saved(tmp_path, conversation), "--budget", 2_000).stdout
    assert "partial bill covers only 2 of the 12 replies" in shown and "recorded bill" not in shown


def test_no_cache_price_is_mentioned_where_there_are_no_prices(tmp_path):
    file = saved(tmp_path, session(model="unheard-of"))
    assert "an hour" not in run("replay", file, "--budget", 2_000, "--cache-seconds", 3_600).stdout


def test_a_trial_adds_up_its_conversations():
    one, two = session(6), session(9, model="gpt-4o")
    trial = Comparison([one, two]).trial(2_000)
    apart = [tried(each) for each in (one, two)]
    assert trial.recorded.calls == 15
    assert trial.scores["threadview"].dollars == sum(each.scores["threadview"].dollars for each in apart)


def test_one_command_gives_the_bill_the_saving_and_the_budget(tmp_path):
    file = saved(tmp_path, session(40, hit=lambda step: False))
    shown, found = " ".join(run("replay", file).stdout.split()), run_json("replay", file)
    assert f"recorded bill ${found['budgets'][0]['recorded']['dollars']:.2f}" in shown
    assert found["advice"]["live_budget"] >= found["advice"]["budget"] + 8_000
    assert f"in the agent, set {found['advice']['live_budget']:,}" in shown
    assert "no use of the prompt cache" in shown and "cache_control" in shown
    assert "does not measure task success" in shown


def test_another_model_reprices_the_replay_and_not_the_recorded_bill(tmp_path):
    conversation = session(hit=lambda step: False)
    for message in conversation.messages:
        message.pop("model", None)
    replaying = ["replay", saved(tmp_path, conversation), "--budget", 2_000]
    own, other = (run_json(*replaying, *more)["replays"][0] for more in ([], ["--model", "gpt-4o-mini"]))
    assert other["recorded"] == own["recorded"]
    assert other["methods"]["everything"]["dollars"] < own["methods"]["everything"]["dollars"] / 10
    assert other["billing"]["caching"] and not own["billing"]["caching"]


def test_own_prices_replace_the_table_s(tmp_path):
    file = saved(tmp_path, session(model="openai:my-own-model"))
    assert "$" not in run("replay", file).stdout
    assert "at your prices" in run("replay", file, "--prices", "input=$3, cache-read=0.3").stdout
    for wrong in ("3", "inptu=3", "input=-1", "output=3"):
        assert "is not like input=3" in run("replay", file, "--prices", wrong).stderr


def test_a_step_that_lacked_something_is_named(tmp_path):
    conversation = session(30)
    conversation.messages[2]["content"] += " " + " ".join(f"job_{number}" for number in range(1_000, 3_000))
    wanted = [f"job_{number}" for number in range(1_000, 3_000, 50)]
    conversation.messages[-1]["tool_calls"][0]["function"]["arguments"] = json.dumps({"jobs": wanted})
    file = saved(tmp_path, conversation)
    (step,) = run_json("replay", file, "--budget", 1_000)["replays"][0]["ungrounded"]
    assert (step["call"], step["missing"][0]["kind"], step["missing"][0]["source"]) == (30, "id", 2)
    assert step["missing"][0]["text"] in run("replay", file, "--budget", 1_000).stdout


def test_expect_can_demand_a_text_in_every_call_after_it_is_written(tmp_path):
    conversation = session(30)
    for at in (4, -2):
        conversation.messages[at]["content"] = "the tide is turning"
    expecting = ["replay", saved(tmp_path, conversation), "--expect", "the tide is turning", "--no-recall"]
    expecting.append("--no-working-memory")
    assert run(*expecting, "--budget", 600).exit_code == 0
    assert run(*expecting, "--budget", 90_000, "--every-call").exit_code == 0
    failed = run(*expecting, "--budget", 600, "--every-call")
    assert failed.exit_code == 1 and "first in call" in failed.stderr


def test_a_folder_is_replayed_as_one_bill(tmp_path):
    for name, conversation in {"a": session(6), "b": session(9, model="openai:my-own-model")}.items():
        (tmp_path / name).mkdir()
        saved(tmp_path / name, conversation)
    found = run_json("replay", tmp_path, "--budget", 2_000)
    assert (len(found["replays"]), found["budgets"][0]["recorded"]["calls"]) == (2, 15)
    shown = run("replay", tmp_path).stdout
    assert "2 conversations" in shown and "leaves out 1 of the conversations" in shown


@pytest.mark.parametrize("details", ["cache_creation", "input_token_details"])
def test_bills_that_name_the_hour_long_cache_are_priced_for_it(details):
    conversation = session(2)
    usage = {"input_tokens": 10_000, details: {"ephemeral_1h_input_tokens": 10_000}, "output_tokens": 1}
    if details == "cache_creation":
        usage |= {"input_tokens": 0, "cache_creation_input_tokens": 10_000}
    conversation.messages[1]["usage"] = usage
    billing, prices = tried(conversation).billing, prices_for(CLAUDE, hour_cache=True)
    assert billing.terms.cache_seconds == 3_600
    assert billing.recorded(0).dollars == pytest.approx(prices.dollars(10_000, written=10_000, output=1))


def test_a_miss_counts_though_the_bill_shrank_a_little():
    conversation = session(hit=lambda step: step != 6)
    conversation.messages[13]["usage"]["prompt_tokens"] = conversation.bill(11) - 50
    assert not tried(conversation).billing.terms.warm[6]


def test_no_budget_is_tried_above_what_the_agent_compacts_at():
    conversation = session(120, unseen=0)
    assert max(Comparison([conversation]).budgets()) > 8_000
    for message in conversation.messages[1::2]:
        message["usage"] = {"prompt_tokens": message["usage"]["prompt_tokens"] % 12_000 + 1}
    assert Comparison([conversation]).budgets() == [1_000, 2_000, 4_000, 8_000]


def test_a_thread_that_outgrows_the_window_is_tried_within_it_and_says_so(tmp_path):
    conversation = session(120, model="gpt-4")
    for message in conversation.messages:
        message.pop("usage", None)
    assert max(Comparison([conversation]).budgets()) < 8_192
    assert "only a yardstick" in run("replay", saved(tmp_path, conversation), "--budget", 2_000).stdout


def test_prices_that_were_not_given_are_named(tmp_path):
    replaying = ["replay", saved(tmp_path, session(3)), "--prices"]
    shown = run(*replaying, "input=3").stdout
    assert "no output price" in shown and "no cache_read price" in shown
    assert "--prices has no" not in run(*replaying, "input=3,output=15,cache_read=0.3").stdout
