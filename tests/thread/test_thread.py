from hypothesis import given
from hypothesis import strategies as st

from tests.support.threads import A, H, S, T
from threadview.formats import Decoder, decode_thread

messages = st.lists(
    st.sampled_from([H(), H("Other"), S(), A(), A(text=""), A("a"), A("a", "b"), T("a"), T("b")]), max_size=12
)


@given(messages, messages, messages)
def test_an_updated_thread_equals_one_read_afresh(shared, old, new):
    updated, fresh = Decoder(), Decoder()
    updated.update(shared + old)
    assert updated.update(shared + new) >= len(shared)
    fresh.update(shared + new)
    assert vars(updated.thread) == vars(fresh.thread)


def test_a_change_deep_inside_an_old_message_is_noticed():
    history, thread = [A(f"c{n}") for n in range(600)], Decoder()
    thread.update(history)
    history[300]["tool_calls"][0]["function"]["arguments"] = "{}"
    assert thread.update(history) == 300


def answered(*history):
    return decode_thread(history).results


def test_results_find_their_calls_in_any_order():
    assert answered(A("a", "b", "c"), T("c"), T("a"), T("b")) == {0: {2: 1, 0: 2, 1: 3}}


def test_parallel_calls_with_one_id_are_answered_in_order():
    assert answered(A("a"), A("a", "b", "a"), T("a"), T("a"), T("a")) == {0: {}, 1: {0: 2, 2: 3}}


def test_a_second_result_does_not_answer_an_older_call_with_that_id():
    assert answered(A("a"), H(), A("a"), T("a"), T("a")) == {0: {}, 2: {0: 3}}


def test_a_result_knows_its_call():
    thread = decode_thread([A("a", "b"), T("b"), T("lost")])
    assert [entry.answers for entry in thread.entries] == [None, thread.entries[0].calls[1], None]
