from threadview.thread.entry import Entry, Reasoning
from threadview.thread.thread import Thread


def test_a_threads_size_includes_its_reasoning():
    thread = Thread()
    thread.append(Entry("assistant", "Yes.", reasoning=Reasoning("x" * 50_000, signature=50_000)))
    assert thread.size > 100_000
