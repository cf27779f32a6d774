import pytest

from threadview.background import run
from threadview.recall import Index
from threadview.thread.entry import Entry


@pytest.fixture
def measure():
    return lambda text: len(text.encode(errors="surrogatepass")) / 4 + 1


@pytest.fixture
def filler():
    def turns(count):
        return [
            entry
            for n in range(100, 100 + count)
            for entry in (
                Entry("user", f"Please look at ticket PAY-{n} about module {n % 50}."),
                Entry("assistant", f"Ticket PAY-{n} is handled, and module {n % 50} builds."),
            )
        ]

    return turns


@pytest.fixture
def rank():
    def ranking(entries, question, index=None, embedder=None):
        asked = [*entries, Entry("user", question)]
        return run((index or Index()).search(asked, question, before=len(entries), embedder=embedder))

    return ranking
