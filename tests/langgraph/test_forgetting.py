"""Deleting a thread reaches the caches that do not know whose text they hold."""

from langchain.agents import create_agent
from langchain_core.embeddings import DeterministicFakeEmbedding
from langgraph.checkpoint.memory import InMemorySaver

from tests.support.models import Scripted
from tests.support.served import config
from tests.support.threads import A, H, chat
from threadview.langgraph import MemoryMiddleware, PagedSaver

FACT = "My locker code is 4471."


def test_vectors_go_with_a_deleted_thread():
    embedded = []

    class Counting(DeterministicFakeEmbedding):
        def embed_documents(self, texts):
            embedded.extend(texts)
            return super().embed_documents(texts)

    saver, middleware = PagedSaver(InMemorySaver()), MemoryMiddleware(budget=800, embeddings=Counting(size=8))
    graph = create_agent(Scripted(), middleware=[middleware], checkpointer=saver)

    def times_embedded(thread):
        graph.invoke({"messages": [H(FACT), A(), *chat(40), H("What is my locker code?")]}, config(thread))
        return sum(FACT in text for text in embedded)

    assert (times_embedded("first"), times_embedded("second")) == (1, 1)
    saver.delete_thread("first")
    saver.delete_thread("second")
    assert times_embedded("third") == 2
