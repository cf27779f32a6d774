"""The six promises, on generated threads that are broken in every way that real ones are.

Size and validity are judged by the strict server or by `judge`, which share no code with threadview.
"""

import copy
import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import convert_to_messages, convert_to_openai_messages

from tests.support import judge
from tests.support.native import LIST_FIELDS, body_of
from tests.support.provider_server import PROTOCOLS, check
from tests.support.threads import GPT, A, H, S, T, checked, prose, replayed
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
        "model": st.sampled_from([GPT, None]),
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
        view = checked(memory, history[:at], state, **REQUEST)
        state = view.state
        rules = [message["content"] for message in history[:at] if message["role"] == "system"]
        assert all(
            any(text in message["content"] for message in view.messages if message["role"] == "system")
            for text in ["Be brief.", "Use port 8080.", "Ship it.", *rules]
        )
        question = max(n for n in range(at) if history[n]["role"] == "user")
        assert question in [piece.position for piece in view.pieces]


NATIVE = [
    ("openai", "gpt-4.1"),
    ("openai", "gemma-3"),
    ("openai", "mistral-large"),
    ("openai-responses", "gpt-5.4"),
    ("anthropic", "claude-haiku-4-5"),
    ("anthropic", "claude-opus-5-5"),
    ("gemini", "gemini-2.5-flash"),
]


def native_views(history, format, model, options):
    """Each call's body and view, with the server's bill, which it gives only if it accepts the view."""
    memory, state = Memory(**options | {"model": None}), None
    for at in range(1, len(history) + 1):
        if at == len(history) or history[at]["role"] == "assistant":
            body = body_of(format, [S(), *history[:at]], model=model)
            before = copy.deepcopy(body)
            view = memory.view_request(body, state, format=format, pins=REQUEST["pins"])
            assert body == before
            state = json.loads(json.dumps(view.state))
            yield body, view, check(PROTOCOLS[format], view.request).tokens


@pytest.mark.parametrize(("format", "model"), NATIVE)
@settings(max_examples=25)
@given(history=threads, options=options)
def test_a_native_body_fits_is_valid_remembers_and_loses_nothing(history, options, format, model):
    for body, view, billed in native_views([*history, H("The last question.")], format, model, options):
        assert billed <= options["budget"]
        assert all(text in json.dumps(view.request) for text in ("Be brief.", "Use port 8080."))
        fated = [at for span in view.report.fates for at in range(span.start, span.stop)]
        assert fated == list(range(len(body[LIST_FIELDS[format]])))
    assert "The last question." in json.dumps(view.request[LIST_FIELDS[format]][-1])


@st.composite
def sound_threads(draw):
    """Turns in which every call has its result, so that nothing that was sent has to be repaired later."""
    history, words = [], st.builds(prose, st.sampled_from([5, 20, 60, 200]), st.integers(0, 10))
    for turn in range(draw(st.integers(2, 12))):
        history.append(H(draw(words)))
        for step in range(draw(st.integers(0, 3))):
            call_id = f"call{turn:03}x{step}"
            history += [A(call_id), T(call_id, draw(words))]
        history.append(A(text=draw(words)))
    return history[:-1]


@pytest.mark.parametrize(("format", "model"), NATIVE)
@settings(max_examples=10)
@given(history=sound_threads(), budget=st.sampled_from([1_500, 4_000]))
def test_cheap_the_view_grows_at_its_end_until_it_is_full(history, budget, format, model):
    """Whether a view was full is judged by the server's bill, and not by what the report says."""
    field = LIST_FIELDS[format]
    # The server counts every model with OpenAI's tokenizer, and others need up to twice its tokens.
    full = 0.7 if model.startswith("gpt") else 0.4
    calls = native_views(history, format, model, {"budget": budget, "recall": False})
    for (old_body, before, _), (body, after, billed) in pairwise(calls):
        sent = before.request[field]
        if after.request[field][: len(sent)] != sent:
            grown = sent + body[field][len(old_body[field]) :]
            assert billed < check(PROTOCOLS[format], before.request | {field: grown}).tokens > full * budget


@settings(max_examples=50)
@given(threads, options)
def test_cheap_the_report_owns_up_to_each_change_of_the_prefix(history, options):
    views = replayed(Memory(**gpt(options)), history, **REQUEST)
    for before, after in pairwise(views):
        shared = 0
        while shared < len(before.messages) and after.messages[shared : shared + 1] == [
            before.messages[shared]
        ]:
            shared += 1
        assert after.report.reused <= 1.25 * judge.request_tokens(after.messages[:shared]) + 10
        has_placeholder = any("(No result was recorded.)" in judge.text_of(sent) for sent in before.messages)
        is_explained = after.report.compacted or after.report.strategy != before.report.strategy
        assert shared == len(before.messages) or is_explained or has_placeholder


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
