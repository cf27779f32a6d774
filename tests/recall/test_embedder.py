import threading
from collections import Counter

import pytest

from threadview.errors import InvalidInput
from threadview.recall import Embedder, Index, Shown, embedder
from threadview.thread.entry import Entry

FACT, QUESTION = "Zorblat lives in Oslo.", "Where is Quuxly?"


class Embeddings:
    """Knows that Zorblat is Quuxly, which no word list does."""

    def __init__(self):
        self.seen = Counter()

    def embed_documents(self, texts):
        self.seen.update(texts)
        return [[float("Zorblat" in text), 1.0] for text in texts]

    def embed_query(self, text):
        return [1.0, 0.0]


@pytest.fixture
def thread(filler):
    return [*filler(40), Entry("user", FACT), Entry("assistant", ""), *filler(40)]


def test_embeddings_find_what_words_cannot(rank, thread, measure):
    assert not rank(thread, QUESTION).select(Shown((), ()), 200, measure)
    ranking = rank(thread, QUESTION, embedder=Embedder(Embeddings()))
    assert ranking.demand(Shown((), ())) == 1
    assert ranking.select(Shown((), ()), 200, measure)[0].message == 80


def test_each_passage_is_embedded_once_across_edits_and_indexes(rank, thread, measure):
    shared, index = Embedder(model := Embeddings()), Index()
    rank(thread, QUESTION, index, shared)
    index.truncate(80)
    edited = [*thread[:80], Entry("user", "Never mind."), *thread[81:]]
    for each in (index, Index()):
        assert not rank(edited, QUESTION, each, shared).select(Shown((), ()), 200, measure)
    assert set(model.seen.values()) == {1} and "" not in model.seen


@pytest.mark.parametrize("fault", ["raises", "hangs", "short", "nan"])
def test_recall_goes_on_by_words_and_the_embedder_gets_a_rest(rank, thread, measure, monkeypatch, fault):
    calls, release = [], threading.Event()

    class Broken(Embeddings):
        def embed_documents(self, texts):
            calls.append(texts)
            if fault == "raises":
                raise ConnectionError("refused")
            if fault == "hangs":
                release.wait()
            return [[float("nan"), 1.0]] * len(texts) if fault == "nan" else [[1.0, 0.0]]

    shared = Embedder(Broken())
    rank([Entry("user", "")], "Who lives in Oslo?", embedder=shared)
    if fault == "hangs":
        monkeypatch.setattr(embedder, "CALL_SECONDS", 0.05)
    for _ in range(2):
        ranking = rank(thread, "Who lives in Oslo?", embedder=shared)
        assert ranking.warning.startswith("Recall went by words alone: the embedder failed")
        assert 80 in [quote.message for quote in ranking.select(Shown((), ()), 200, measure)]
    release.set()
    assert len(calls) <= 1


def test_a_backlog_is_left_for_the_next_question(rank, thread, monkeypatch):
    shared, index = Embedder(Embeddings()), Index()
    with monkeypatch.context() as patch:
        patch.setattr(embedder, "TURN_SECONDS", -1)
        assert "still to be embedded" in rank(thread, QUESTION, index, shared).warning
    assert rank(thread, QUESTION, index, shared).warning is None


def test_a_model_name_is_refused():
    with pytest.raises(InvalidInput, match="init_embeddings"):
        Embedder("openai:text-embedding-3-small")
