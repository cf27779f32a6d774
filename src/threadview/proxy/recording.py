"""`--record`: each call becomes a checkpoint of its thread, which `threads`, `explain` and `replay` read."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver, ChannelVersions, empty_checkpoint

from threadview.formats import Request
from threadview.langgraph.database import open_database
from threadview.proxy.log import logger
from threadview.relay.call import Body, Call
from threadview.view.graph_state import REQUEST_KEY, STATE_KEY, TOOLS_KEY
from threadview.view.state import State
from threadview.view.workspace import Workspaces


@contextmanager
def recording(location: str | None) -> Iterator[Callable[[Call, Body], None]]:
    """A function that records a call in the background. Leaving the block waits for the last of them."""
    with open_database(location) as saver, ThreadPoolExecutor(1, "threadview") as worker:
        recorder = _Recorder(saver)

        def record(call: Call, body: Body) -> None:
            worker.submit(recorder.record, call, body)

        yield record


class _Recorder:
    def __init__(self, saver: BaseCheckpointSaver[Any]) -> None:
        self._saver, self._workspaces = saver, Workspaces()

    def record(self, call: Call, body: Body) -> None:
        try:
            self._put(call, self._channels(call, call.format.request(body)))
        except Exception as error:  # Its text is left out, since it may quote the conversation.
            logger.warning(
                "Call %d of %s was not recorded (%s).", call.number, call.thread, type(error).__name__
            )

    def _channels(self, call: Call, request: Request) -> dict[str, Any]:
        """The commands read chat messages, so the thread is converted, and its state is signed anew."""
        assert call.saved
        assert call.view
        format, given = call.format, request.messages
        with self._workspaces.borrow(given, call.thread, format, call.thread) as native:
            state = State.load(call.saved.state, native.thread)
            messages = [format.as_chat(given, source) for source in native.decoder.sources]
        with self._workspaces.borrow(messages, call.thread, owner=call.thread) as converted:
            signed = state.dump(converted.thread)
        instructions = request.system and format.decode([request.system], 0, 1)[0].entry.text
        return {
            "messages": messages,
            STATE_KEY: signed,
            TOOLS_KEY: list(request.tools or ()),
            REQUEST_KEY: {"model": call.view.report.model, "system": instructions},
        }

    def _put(self, call: Call, channels: dict[str, Any]) -> None:
        assert call.saved
        where = {"thread_id": call.thread, "checkpoint_ns": ""}
        if call.previous and call.previous.thread == call.thread:
            where["checkpoint_id"] = call.previous.id
        versions: ChannelVersions = dict.fromkeys(channels, call.saved.id)
        checkpoint = empty_checkpoint()
        checkpoint.update({"id": call.saved.id, "channel_values": channels, "channel_versions": versions})
        self._saver.put(
            {"configurable": where}, checkpoint, {"source": "loop", "step": call.number}, versions
        )
