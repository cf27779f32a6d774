"""Reading a thread from a LangGraph checkpointer, whichever application wrote it."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple, PendingWrite

from threadview.errors import InvalidInput, ThreadviewError
from threadview.formats.as_chat import Message
from threadview.formats.chat_messages import ROLES
from threadview.insight.conversation import CheckpointedCall, Conversation
from threadview.insight.files.dialects import is_message, messages_of, unwrap
from threadview.insight.plain_serializer import PlainSerializer
from threadview.private_names import OVERWRITE
from threadview.view.graph_state import OLD_STATE_KEY, PASSED_OVER, REQUEST_KEY, STATE_KEY, state_in

_CALL_CHANNELS = (STATE_KEY, OLD_STATE_KEY, "pins", "task", "model_notes")
_PAGE = 50
"""How many checkpoints one query lists. Each may hold the whole thread, and PostgreSQL sends them at once."""


class StoredThreads:
    """The threads of a sync checkpointer. It takes over `saver`, which can no longer write."""

    def __init__(self, saver: BaseCheckpointSaver[Any]) -> None:
        self._saver = saver
        saver.serde = PlainSerializer()
        # The states of past calls need no messages, so they are read beneath `PagedSaver`.
        self._skimming = copy.copy(getattr(saver, "inner", saver))
        self._skimming.serde = PlainSerializer(skim=True)

    def __contains__(self, thread: str) -> bool:
        with _reading(thread):
            return self._skimming.get_tuple(_config(thread)) is not None

    def read(self, thread: str) -> Conversation:
        """The thread as its latest checkpoint has it. Keep the saver open while you use it."""
        with _reading(thread):
            saved = self._saver.get_tuple(_config(thread))
            if saved is None:
                raise InvalidInput("there is no such thread. `threadview threads list` shows those there are")
            messages = self._messages(saved, saved.pending_writes or ())
        channels = saved.checkpoint["channel_values"]
        last, request = _call(channels), self._request(thread, channels.get(REQUEST_KEY))
        return Conversation(
            messages,
            thread,
            model=request.get("model"),
            system=request.get("system"),
            tools=request.get("tools"),
            pins=last.pins,
            task=last.task,
            notes=last.notes,
            state=last.state or None,
            updated=saved.checkpoint.get("ts"),
            load_served=partial(self._calls, thread, saved.checkpoint["id"]) if last.state else tuple,
        )

    def _request(self, thread: str, checkpoint: str | None) -> Mapping[str, Any]:
        """The model, the instructions and the tools, which only the proxy's recordings have."""
        if not checkpoint:
            return {}
        where = {"thread_id": thread, "checkpoint_ns": REQUEST_KEY, "checkpoint_id": checkpoint}
        with _reading(thread):
            saved = self._saver.get_tuple({"configurable": where})
        return saved.checkpoint["channel_values"] if saved else {}

    def _messages(self, saved: CheckpointTuple, pending: Iterable[PendingWrite] = ()) -> list[Message]:
        channels = saved.checkpoint["channel_values"]
        found = channels.get("messages")
        if found is None and "messages" in saved.checkpoint["channel_versions"]:
            history = self._saver.get_delta_channel_history(config=saved.config, channels=["messages"])
            deltas = history["messages"]
            found = _folded(deltas.get("seed"), (value for _, _, value in deltas["writes"]))
        if found is None:
            found = max(filter(_is_thread, channels.values()), key=len, default=[])
        if not isinstance(found, list):
            raise InvalidInput(f"its `messages` channel holds {type(found).__name__}, not a list of messages")
        # As in `get_state`: the tasks that had finished when another paused the run.
        if writes := [value for _, channel, value in pending if channel == "messages"]:
            found = _folded(found, writes)
        return messages_of(map(_as_message, found), "in its checkpoint")

    def _messages_at(self, thread: str, checkpoint: str) -> list[Message]:
        with _reading(thread):
            saved = self._saver.get_tuple(_config(thread, checkpoint))
            return self._messages(saved) if saved else []

    def _calls(self, thread: str, latest: str) -> list[CheckpointedCall]:
        calls: list[CheckpointedCall] = []
        with _reading(thread):
            for saved in self._ancestors(thread, latest):
                call = _call(self._beside_messages(saved))
                if not call.state:
                    break
                # A state stays in later checkpoints. The earliest has the pins that the call was sent.
                if calls and calls[-1].state == call.state:
                    calls.pop()
                calls.append(
                    call._replace(messages=partial(self._messages_at, thread, saved.checkpoint["id"]))
                )
        return calls[::-1]

    def _beside_messages(self, skimmed: CheckpointTuple) -> dict[str, Any]:
        """The channels that describe a call. `PagedSaver` keeps the large ones outside the checkpoint."""
        stored = skimmed.checkpoint["channel_values"]
        channels = {name: stored[name] for name in _CALL_CHANNELS if name in stored}
        if not hasattr(self._saver, "resolve"):
            return channels
        return dict(zip(channels, self._saver.resolve(skimmed.config, list(channels.values())), strict=True))

    def _ancestors(self, thread: str, wanted: str | None) -> Iterator[CheckpointTuple]:
        """A checkpoint and those that it came from, without the branches of any fork."""
        before = None
        while wanted and (page := list(self._skimming.list(_config(thread), before=before, limit=_PAGE))):
            for saved in page:
                if saved.checkpoint["id"] == wanted:
                    yield saved
                    parent = saved.parent_config
                    wanted = parent["configurable"]["checkpoint_id"] if parent else None
            before = page[-1].config


@contextmanager
def _reading(thread: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"Cannot read thread {thread!r}: {str(error).rstrip('.')}.") from None
    except ThreadviewError:
        raise
    except Exception as error:  # Each saver's driver has errors of its own.
        raise ThreadviewError(
            f"Cannot read thread {thread!r}: {error!r}. The database may be damaged, or out of reach."
        ) from error


def _config(thread: str, checkpoint: str | None = None) -> RunnableConfig:
    at = {"checkpoint_id": checkpoint} if checkpoint else {}
    return {"configurable": {"thread_id": thread, "checkpoint_ns": "", **at}}


def _call(channels: Mapping[str, Any]) -> CheckpointedCall:
    """The call that a checkpoint describes. Values of other shapes are another application's, and ignored."""

    def texts(value: object) -> dict[str, str]:
        pairs = value.items() if isinstance(value, dict) else ()
        return {key: text for key, text in pairs if isinstance(key, str) and isinstance(text, str)}

    state = state_in(channels)
    channels = {key: value for key, value in channels.items() if key not in state.get(PASSED_OVER, ())}
    task = channels.get("task")
    return CheckpointedCall(
        state,
        texts(channels.get("pins")),
        task if isinstance(task, str) else None,
        texts(channels.get("model_notes")),
    )


def _is_thread(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(is_message(m) and "content" in m for m in value)


def _as_message(value: object) -> object:
    return {"role": "user", "content": value} if isinstance(value, str) else value


def _items_of(write: object) -> list[object]:
    """A write is one message or a list of them."""
    if not isinstance(write, list):
        return [write] if write else []
    is_role_and_text = len(write) == 2 and write[0] in list(ROLES)  # ("user", "Hi") is stored as a list.
    return [write] if is_role_and_text else write


def _folded(seed: object, writes: Iterable[object]) -> list[Message]:
    """Apply writes as `add_messages` would. A `DeltaChannel` stores nothing else."""
    messages: dict[object, Message] = {}
    for write in (seed, *writes):
        if isinstance(write, dict) and (OVERWRITE in write or write.get("type") == OVERWRITE):
            messages, write = {}, write.get(OVERWRITE, write.get("value"))
        for item in _items_of(write):
            message = unwrap(_as_message(item))
            if message.get("type") != "remove":
                messages[message.get("id") or object()] = message
            elif message["id"] == "__remove_all__":
                messages.clear()
            else:
                messages.pop(message["id"], None)
    return list(messages.values())
