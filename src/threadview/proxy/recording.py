"""`--record`: each call becomes a checkpoint of its thread, which `threads`, `explain` and `replay` read."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver, ChannelVersions, empty_checkpoint

from threadview.formats import BodyFormat, RequestParts, Source
from threadview.formats.as_chat import Message, entry_as_chat
from threadview.formats.objects import JsonObject, RawMessages
from threadview.langgraph.database import open_database
from threadview.proxy.log import logger
from threadview.relay.call import RelayedCall
from threadview.relay.fingerprints import digest_of
from threadview.relay.saved_call import SavedCall
from threadview.view.graph_state import REQUEST_KEY, STATE_KEY
from threadview.view.state import State
from threadview.view.workspace import CACHE_MB, Workspaces

MOST_WAITING = 200
"""Calls that wait to be recorded, each with its whole request. Beyond that, they would only pile up."""


@contextmanager
def recording(
    location: str | None, cache_mb: float = CACHE_MB
) -> Iterator[Callable[[RelayedCall, JsonObject], None]]:
    """A function that records a call in the background. Leaving the block waits for the last of them."""
    with open_database(location) as saver, ThreadPoolExecutor(1, "threadview") as worker:
        recorder, room = _Recorder(saver, cache_mb), threading.Semaphore(MOST_WAITING)

        def record(call: RelayedCall, body: JsonObject) -> None:
            if room.acquire(blocking=False):
                worker.submit(recorder.record, call, body).add_done_callback(lambda _: room.release())
            else:
                _warn(call, "the database is too far behind")

        yield record


class _Recorder:
    def __init__(self, saver: BaseCheckpointSaver[Any], cache_mb: float) -> None:
        self._saver, self._workspaces = saver, Workspaces(cache_mb)

    def record(self, call: RelayedCall, body: JsonObject) -> None:
        assert call.saved is not None
        try:
            request = call.format.request(body)
            setup = _setup(call, request)
            setup_id = digest_of(setup).hex()
            self._put({"thread_id": call.thread, "checkpoint_ns": REQUEST_KEY}, setup_id, setup)
            where = {"thread_id": call.thread, "checkpoint_ns": ""}
            if call.previous and call.previous.thread == call.thread:
                where["checkpoint_id"] = call.previous.id
            channels = self._channels(call, call.saved, request.messages) | {REQUEST_KEY: setup_id}
            self._put(where, call.saved.id, channels)
        except Exception as error:  # Its text is left out, since it may quote the conversation.
            _warn(call, type(error).__name__)

    def _channels(self, call: RelayedCall, saved: SavedCall, given: RawMessages) -> JsonObject:
        """The commands read chat messages, so the thread is converted, and its state is made to match."""
        with self._workspaces.borrow(given, call.thread, call.format, call.thread) as native:
            state = State.load(saved.state, native.thread)
            messages = [_as_chat(call.format, given, source) for source in native.decoder.sources]
        with self._workspaces.borrow(messages, call.thread, owner=call.thread) as converted:
            return {"messages": messages, STATE_KEY: state.dump(converted.thread)}

    def _put(self, where: dict[str, str], checkpoint_id: str, channels: JsonObject) -> None:
        versions: ChannelVersions = dict.fromkeys(channels, checkpoint_id)
        checkpoint = empty_checkpoint()
        checkpoint.update({"id": checkpoint_id, "channel_values": channels, "channel_versions": versions})
        self._saver.put({"configurable": where}, checkpoint, {"source": "loop"}, versions)


def _warn(call: RelayedCall, cause: str) -> None:
    logger.warning("Call %d of %s was not recorded (%s).", call.number, call.thread, cause)


def _as_chat(format: BodyFormat, messages: RawMessages, source: Source) -> Message:
    """A chat message has no field for the settings on Claude's system messages, so they go in as a block."""
    if source.entry.role == "system" and source.entry.opaque:
        return entry_as_chat(source.entry)
    return format.as_chat(messages, source)


def _setup(call: RelayedCall, request: RequestParts) -> JsonObject:
    return {
        "model": call.view and call.view.report.model,
        "system": request.system and call.format.decode([request.system], 0, 1)[0].entry.text,
        "tools": request.tools,
    }
