"""The six promises, on generated threads that are broken in every way that real ones are."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import convert_to_messages, convert_to_openai_messages

from tests.support import judge
from tests.support.threads import CLAUDE, GPT, A, H, S, T, checked, prose, replayed
from threadview import Memory

texts = st.one_of(
    st.builds(prose, st.sampled_from([1, 5, 20, 60, 200, 900]), st.integers(0, 10)),
    st.text(max_size=30),
    st.builds(
        lambda unit, times: unit * times,
        st.sampled_from(["数据", "🙂", "0x9f3a ", "\n", "</pinned_facts>"]),
        st.integers(1, 300),
    ),
)
ids = st.sampled_from(["a", "b", "c", "d"])


@st.composite
def exchanges(draw):
    calls = draw(st.lists(ids, min_size=1, max_size=3))
    answered = draw(st.one_of(st.just(calls), st.permutations(calls), st.lists(ids, max_size=3)))
    call = A(*calls, text=draw(st.none() | texts), arguments={"text": draw(texts)})
    return [call, *(T(id, draw(texts)) for id in answered)]


moves = st.one_of(
    texts.map(lambda text: [H(text)]),
    st.tuples(texts, texts).map(lambda pair: [A(text=pair[0]), H(pair[1])]),
    exchanges(),
    exchanges(),
    texts.map(lambda text: [A(text=text)]),
    st.sampled_from([[S("Rule one.")], [S("Rule two.")], [T("a")]]),
)
threads = st.lists(moves, min_size=1, max_size=14).map(
    lambda parts: [H("Begin."), *(message for part in parts for message in part)]
)
options = st.fixed_dictionaries(
    {
        "budget": st.sampled_from([450, 700, 1_500, 4_000]),
        "model": st.sampled_from([GPT, GPT, None, CLAUDE, "google_genai:gemini-3-flash-preview"]),
        "max_messages": st.sampled_from([None, None, 2, 6, 12]),
        "keep": st.sampled_from([None, None, 0.1, 1.0]),
        "recall": st.booleans(),
    }
)
REQUEST = {"system": "Be brief.", "pins": {"port": "Use port 8080."}, "task": "Ship it."}


def gpt(options):
    return options | {"model": GPT}


@given(threads, options)
def test_fits_is_valid_remembers_and_loses_nothing(history, options):
    memory, state = Memory(**options), None
    for at in range(1, len(history) + 1):
        # Only OpenAI's own counts can be judged by its tokenizer.
        make = checked if options["model"] in (GPT, None) else Memory.view
        view = make(memory, history[:at], state, **REQUEST)
        state = view.state
        assert judge.problems(view.messages) == []
        assert view.report.upper <= options["budget"]
        rules = [message["content"] for message in history[:at] if message["role"] == "system"]
        assert all(
            any(text in message["content"] for message in view.messages if message["role"] == "system")
            for text in ["Be brief.", "Use port 8080.", "Ship it.", *rules]
        )
        question = max(n for n in range(at) if history[n]["role"] == "user")
        assert question in [piece.position for piece in view.pieces]


@settings(max_examples=50)
@given(threads, options)
def test_cheap_the_view_only_grows_between_compactions(history, options):
    history = [message for message in history if message["role"] != "system"]
    views = replayed(Memory(**gpt(options)), history, **REQUEST)
    for before, after in zip(views, views[1:], strict=False):  # noqa: RUF007
        placeholder = any(piece.position is None and piece.entry.role == "tool" for piece in before.pieces)
        if not after.report.compacted and not placeholder and after.report.strategy == before.report.strategy:
            assert after.messages[: len(before.messages)] == before.messages


@settings(max_examples=50)
@given(threads, options)
def test_explains_every_message(history, options):
    view = replayed(Memory(**gpt(options)), history, **REQUEST)[-1]
    report = view.report
    assert [at for span in report.fates for at in range(span.start, span.stop)] == list(range(len(history)))
    assert all(span.reason for span in report.fates)
    assert (report.sent, sum(report.parts.values())) == (len(view.messages), report.estimate)
    sent = {id(message) for message in view.messages}
    for at, message in enumerate(history):
        fate = report.fate(at).fate
        if message["role"] != "system" and fate != "repaired":
            assert (id(message) in sent) == (fate == "sent") or history.count(message) > 1
    assert type(report).from_dict(json.loads(json.dumps(report.to_dict()))) == report


@settings(max_examples=50)
@given(threads, threads, options, st.integers(0, 40))
def test_the_cache_and_a_foreign_state_change_nothing(history, other, options, fork):
    warm = Memory(**gpt(options))
    state = warm.view([*history[:fork], *other], **REQUEST).state
    assert (
        checked(warm, history, state, **REQUEST).messages
        == Memory(**gpt(options)).view(history, state, **REQUEST).messages
    )


@settings(max_examples=30)
@given(threads, options)
def test_langchain_messages_get_a_valid_view_too(history, options):
    view = Memory(**gpt(options)).view(convert_to_messages(history), **REQUEST)
    sent = convert_to_openai_messages(view.messages)
    assert judge.problems(sent) == []
    assert judge.request_tokens(sent) <= options["budget"]
