import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from threadview.background import run
from threadview.recall import Index, Shown, render
from threadview.thread.entry import Entry

WORDS = [
    "cat",
    "cats",
    "vault",
    "17",
    "PAY-17",
    "the",
    "my",
    "?",
    "\n",
    "Ann",
    "猫",
    "é",
    "\ud800",
    "May 3",
    "did I",
]
texts = st.one_of(
    st.lists(st.sampled_from(WORDS), max_size=8).map(" ".join),
    st.lists(st.sampled_from(WORDS), max_size=8).map(lambda words: " ".join(words * 60)),
    st.text(max_size=20),
)
entries = st.builds(
    Entry,
    st.sampled_from(["system", "user", "assistant", "tool"]),
    texts,
    name=st.sampled_from(["", "Ann", "?"]),
    timestamp=st.sampled_from(["", "2024-05-03T10:00:00Z", "0001-01-01", "9999-12-31T23:59", "soon"]),
)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(entries, max_size=8), st.lists(entries, max_size=8), texts, st.integers(0, 400))
def test_the_result_fits_and_does_not_depend_on_how_the_index_was_built(thread, other, query, tokens):
    def measure(text):
        return len(text) / 3

    def result(index, entries, before):
        ranking = run(index.search(entries, query, before=before))
        return ranking.demand(Shown((), ())), ranking.select(Shown((), ()), tokens, measure)

    index, shared = Index(), len(thread) // 2
    result(index, fork := thread[:shared] + other, len(fork))
    index.truncate(shared)
    for before in (*range(len(thread) + 1), shared):
        demand, quotes = result(index, thread, before)
        assert (demand, quotes) == result(Index(), thread, before)
        assert 0 <= demand <= 1
        assert list(quotes) == sorted(quotes) and all(quote.message < before for quote in quotes)
        assert not quotes or measure(render(quotes, thread)) <= tokens


def test_a_long_thread_built_in_steps_and_cut_back_ranks_as_a_new_one(rank, filler):
    thread, index = filler(1500), Index()
    for before in range(0, 3001, 250):
        run(index.search(thread, "ticket", before=before))
    index.truncate(1100)
    edited = [*thread[:1100], Entry("user", "PAY-1200 is cancelled.")]
    old, new = (rank(edited, "What about module 7 and PAY-1200?", each).signals for each in (index, Index()))
    assert old.keys() == new.keys() and all(np.array_equal(old[name], new[name]) for name in new)


def test_an_edited_text_is_not_found(rank, measure):
    index = Index()
    assert rank([Entry("user", "The code is heron.")], "heron?", index).select(Shown((), ()), 99, measure)
    index.truncate(0)
    assert not rank([Entry("user", "The code is 4729.")], "heron?", index).select(Shown((), ()), 99, measure)


def test_size_follows_the_text(filler):
    thread, index = filler(1000), Index()
    run(index.search(thread, "", before=len(thread)))
    assert 1 < index.size / sum(len(entry.text) for entry in thread) < 4
