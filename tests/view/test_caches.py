"""What a `Memory` keeps between views only saves time: a new one gives the same view."""

import asyncio
import copy
import threading
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.native import MODELS, body_of
from tests.support.threads import A, H, T, prose
from tests.view.test_promises import threads
from threadview import Memory
from threadview.background import arun_eagerly
from threadview.view.shorten import Shortener


@settings(max_examples=40)
@given(
    threads,
    st.sampled_from(list(MODELS)),
    st.sampled_from([None, "ollama:gemma3"]),
    st.sampled_from([700, 1_500, 20_000]),
    st.data(),
)
def test_a_warm_memory_gives_the_view_that_a_new_one_does(history, format, model, budget, data):
    history, warm, state = copy.deepcopy(history), Memory(budget=budget, model=model), None
    edited_at = data.draw(st.integers(1, len(history)))
    with mock.patch("threadview.formats.encoder._PIECES_PER_CHUNK", 2):
        for length in range(1, len(history) + 1):
            if length == edited_at:
                history[data.draw(st.integers(0, length - 1))]["content"] = "Edited."
            body = body_of(format, history[:length])
            view = warm.view_request(body, state, format=format)
            new = Memory(budget=budget, model=model).view_request(body, state, format=format)
            assert (view.request, view.report, view.pieces) == (new.request, new.report, new.pieces)
            state = view.state


def test_an_eager_view_leaves_the_event_loop_only_to_read_a_new_thread_or_to_compact():
    class Watcher:
        def observe(self, report):
            self.on_loop = threading.current_thread() is threading.main_thread()

    async def calls(watcher):
        memory = Memory(budget=2_000, model="openai:gpt-4o", monitor=watcher)
        history, state = [H("Fix the build.")], None
        for number in range(30):
            view = await arun_eagerly(memory.maker.view(history, state, {}))
            state = view.state
            history += [A(f"call{number}"), T(f"call{number}", prose(100, number))]
            yield watcher.on_loop, view.report.compacted

    async def collect():
        return [call async for call in calls(Watcher())]

    first, *later = asyncio.run(collect())
    assert first == (False, False)
    assert set(later[3:]) == {(True, False), (False, True)}


def test_a_large_result_is_excerpted_once_as_it_ages():
    memory = Memory(budget=2_000, model="openai:gpt-4o", recall=False)
    history = [H("Read the log."), A("a"), T("a", prose(9_000, 1)), A(text="It is long."), H("Thanks.")]
    with mock.patch.object(Shortener, "fit", autospec=True, side_effect=Shortener.fit) as fit:
        state = memory.view(history[:3]).state
        assert fit.called
        fit.reset_mock()
        view = memory.view(history, state)
    assert view.report.fate(2).fate == "excerpted" and not fit.called
