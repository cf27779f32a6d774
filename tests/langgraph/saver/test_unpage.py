import pytest
from langgraph.checkpoint.memory import InMemorySaver

from tests.support.savers import graph, history_of, on, said
from threadview.errors import InvalidInput
from threadview.langgraph.saver import DamagedThread, PagedSaver, format, unpage


class Fragile(InMemorySaver):
    """Fails at the write numbered `fail_at`."""

    fail_at = -1

    def _count(self):
        self.fail_at -= 1
        if self.fail_at == 0:
            raise OSError("killed")

    def put(self, *arguments):
        self._count()
        return super().put(*arguments)

    def put_writes(self, config, writes, task_id, task_path=""):
        self._count()
        return super().put_writes(config, writes, task_id, task_path)

    def delete_thread(self, thread_id):
        self._count()
        return super().delete_thread(thread_id)


def paged(inner, thread="t"):
    compiled = graph(PagedSaver(inner))
    compiled.invoke({"messages": said(12)}, on(thread))
    return history_of(compiled, thread)


@pytest.mark.parametrize("fail_at", range(1, 15))
def test_cut_short_at_any_write_it_finishes_when_called_again(fail_at):
    inner = Fragile()
    expected = paged(inner)
    inner.fail_at = fail_at
    with pytest.raises(OSError, match="killed"):
        unpage(inner)
    assert unpage(inner) == ["t"]
    assert history_of(graph(inner)) == expected
    assert [saved.config["configurable"]["thread_id"] for saved in inner.list(None)] == ["t"] * 3


def test_only_the_named_threads_are_turned_back_and_only_once(inner):
    expected = paged(inner)
    paged(inner, "other")
    assert unpage(PagedSaver(inner), ["t", "unknown"]) == ["t"]
    assert unpage(inner, ["t"]) == []
    assert history_of(graph(inner)) == expected
    assert format.is_reference(inner.get(on("other"))["channel_values"]["messages"])
    with pytest.raises(InvalidInput, match="Give a list"):
        unpage(inner, "other")


def test_a_damaged_thread_is_left_as_it_is():
    inner = InMemorySaver()
    paged(inner)
    key = format.keys_in(inner.get(on())["channel_values"]["messages"])[0]
    del inner.storage["t"][format.PREFIX + key.hex()]
    before = list(inner.list(None))
    with pytest.raises(DamagedThread, match="thread 't':"):
        unpage(inner)
    assert list(inner.list(None)) == before
