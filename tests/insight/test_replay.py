import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import convert_to_messages, convert_to_openai_messages, trim_messages
from langchain_core.messages.utils import count_tokens_approximately

from tests.support import judge
from tests.support.served import FACT, chat, filler, tool_step
from threadview import Memory, count_tokens
from threadview.formats import read
from threadview.insight import page
from threadview.insight.calls import call_points, replayed
from threadview.insight.conversation import Conversation
from threadview.insight.formats import example
from threadview.insight.replay import replay
from threadview.insight.scoring.baselines import Baselines
from threadview.insight.scoring.validity import Validity
from threadview.tokens.meter import meter_for

ASK = {"role": "user", "content": "Go on."}
LOOP = [*chat(3), *(message for step in range(8) for message in tool_step(f"c{step}", filler(step)))]


def tried(messages, budget, **options):
    conversation = Conversation(messages)
    return conversation, replay(conversation, replayed(conversation, Memory(budget=budget)), **options)


def test_a_call_comes_before_each_reply_and_after_an_open_question():
    greeting = {"role": "assistant", "content": "Hello."}
    assert call_points(Conversation([greeting, ASK, *tool_step("c", "x"), greeting])) == [2, 4]
    assert call_points(Conversation([ASK, greeting, ASK])) == [1, 3]


def test_a_replay_makes_the_views_that_a_live_memory_would():
    messages, memory, state, live = chat(), Memory(budget=400), None, []
    for point in range(2, len(messages) + 1, 2):
        view = memory.view(messages[:point], state)
        state = view.state
        live.append(view.report)
    assert tried(messages, 400)[1].reports == live


@pytest.mark.parametrize("budget", [40, 250, 900, 50_000])
@pytest.mark.parametrize(
    "messages", [example().messages, LOOP, LOOP[1:]], ids=["example", "loop", "no system"]
)
def test_the_baselines_match_doing_it_the_slow_way(messages, budget):
    conversation = Conversation(messages)
    points, baselines = call_points(conversation), Baselines(conversation, None)
    framing = meter_for(None).request(has_system=messages[0]["role"] == "system").estimate
    trimmed = baselines.trimmed(points, [budget] * len(points))
    for point, whole, trim in zip(points, baselines.everything(points), trimmed, strict=True):
        originals = convert_to_messages([m | {"id": str(at)} for at, m in enumerate(messages[:point])])
        kept = trim_messages(
            originals,
            max_tokens=budget - round(framing),
            token_counter=count_tokens_approximately,
            strategy="last",
            include_system=True,
            start_on="human",
            end_on=("human", "tool"),
        )
        request = [messages[int(message.id)] for message in kept]
        assert trim.tokens == pytest.approx(count_tokens(request).estimate, abs=2)
        assert trim.valid == (not judge.problems(convert_to_openai_messages(kept)))
        assert whole.tokens == pytest.approx(count_tokens(messages[:point]).estimate, abs=2)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.sampled_from(["system", "user", "assistant", "tool"]), st.integers(0, 200))),
    st.integers(1, 300),
)
def test_the_trimming_baseline_keeps_what_langchain_does(shapes, budget):
    messages = [
        {"role": role, "content": "x" * size} | ({"tool_call_id": "c"} if role == "tool" else {})
        for role, size in [*shapes, ("user", 10), *shapes]
    ]
    has_system = messages[0]["role"] == "system"
    kept = trim_messages(
        convert_to_messages([message | {"id": str(at)} for at, message in enumerate(messages)]),
        max_tokens=budget - round(meter_for(None).request(has_system=has_system).estimate),
        token_counter=count_tokens_approximately,
        strategy="last",
        include_system=True,
        start_on="human",
        end_on=("human", "tool"),
    )
    (ours,) = Baselines(Conversation(messages), None).trimmed([len(messages)], [budget])
    assert list(ours.kept) == [int(message.id) for message in kept[has_system:]]


def test_the_scores_show_what_each_method_gets_wrong():
    _, result = tried(LOOP, 300)
    own, trim, whole = (result.scores[name] for name in ("threadview", "trim_messages", "everything"))
    assert own.peak <= 300 and own.over_budget == own.invalid == own.no_question == 0
    assert trim.no_question > 0 and trim.invalid > 0
    assert whole.over_budget > 0 and whole.relative_cost == 1 and whole.prefix_reuse > trim.prefix_reuse


def test_a_broken_history_is_invalid_only_when_sent_as_it_is():
    _, result = tried(
        [ASK, tool_step("c", "x")[0], ASK, {"role": "assistant", "content": "Fine."}, ASK], 5_000
    )
    assert {name: score.invalid for name, score in result.scores.items()} == {
        "threadview": 0,
        "everything": 2,
        "trim_messages": 2,
    }


@pytest.mark.parametrize(
    ("messages", "strict", "lenient"),
    [
        ([ASK, *tool_step("c", "x")], True, True),
        ([ASK, tool_step("c", "x")[1]], False, False),
        ([ASK, tool_step("c", "x")[0]], False, False),
        ([{"role": "assistant", "content": "Hi"}, ASK], False, True),
        ([{"role": "user", "content": " "}], False, True),
        ([{"role": "system", "content": "Be brief."}], False, False),
    ],
)
def test_validity(messages, strict, lenient):
    verdicts = [Validity(lenient=each).extend(map(read, messages)) for each in (False, True)]
    assert verdicts == [strict, lenient]


@pytest.mark.parametrize("budget", [400, 1_000_000])
def test_the_page_grows_with_the_thread_and_not_with_its_square(budget):
    def size(turns):
        conversation, result = tried(chat(turns), budget, page=True)
        return len(page.render(conversation, [result]))

    empty = size(0)
    assert size(120) - empty < 6 * (size(30) - empty)


def test_no_message_can_end_the_page_s_script():
    hostile = "</script><!--<script><img src=x onerror=alert(1)> $data \u2028 \ud800"
    conversation, result = tried([{"role": "user", "content": hostile + FACT}], 400, page=True)
    conversation.name = hostile
    html = page.render(conversation, [result])
    assert html.count("<script") == html.count("</script>") == 2
    assert "<img" not in html and "<!--" not in html
    assert FACT.encode() in html.encode()
