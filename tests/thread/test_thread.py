from hypothesis import given
from hypothesis import strategies as st

from tests.support.threads import A, H, S, T
from threadview.thread.thread import Thread

messages = st.lists(
    st.sampled_from([H(), H("Other"), S(), A(), A(text=""), A("a"), A("a", "b"), T("a"), T("b")]), max_size=12
)


@given(messages, messages, messages)
def test_an_updated_thread_equals_one_read_afresh(shared, old, new):
    updated, fresh = Thread(), Thread()
    updated.update(shared + old)
    assert updated.update(shared + new) >= len(shared)
    fresh.update(shared + new)
    assert vars(updated) == vars(fresh)


def test_a_change_deep_inside_an_old_message_is_noticed():
    history, thread = [A(f"c{n}") for n in range(600)], Thread()
    thread.update(history)
    history[300]["tool_calls"][0]["function"]["arguments"] = "{}"
    assert thread.update(history) == 300
