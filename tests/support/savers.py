"""Graphs, messages and inner savers for the tests of `PagedSaver`."""

import os
from collections import Counter
from typing import Annotated, TypedDict

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.types import Command, Overwrite, Send, interrupt


def on(thread="t", **more):
    return {"configurable": {"thread_id": thread, **more}}


def said(count, start=0, size=600):
    """Messages in which `<N>` stands once."""
    return [
        (AIMessage if number % 2 else HumanMessage)(f"<{number}>".ljust(size, "."), id=f"m{number}")
        for number in range(start, start + count)
    ]


def reply(state):
    return {"messages": [AIMessage("Noted.", id=f"re-{state['messages'][-1].id}")]}


def graph(saver, node=reply, state=MessagesState):
    return StateGraph(state).add_node("node", node).add_edge(START, "node").compile(checkpointer=saver)


def dict_graph(saver):
    return graph(saver, lambda state: state, dict)


def with_subgraph(saver):
    def ask(state):
        interrupt("Go on?")
        return reply(state)

    return graph(saver, graph(None, ask))


def with_sends(saver):
    builder = StateGraph(MessagesState).add_node("node", reply)
    builder.add_conditional_edges(START, lambda state: [Send("node", state), Send("node", {**state})])
    return builder.compile(checkpointer=saver)


def with_overwrite(saver):
    return graph(
        saver, lambda state: {"messages": Overwrite([*state["messages"], *reply(state)["messages"]])}
    )


def with_deltas(saver):
    def extend(messages, writes):
        return add_messages(messages, [message for write in writes for message in write])

    class State(TypedDict):
        messages: Annotated[list, DeltaChannel(extend, snapshot_frequency=3)]

    return graph(saver, state=State)


def converse(compiled, thread="t", turns=4, first=0):
    for turn in range(first, turns):
        state = compiled.invoke({"messages": said(10, turn * 10)}, on(thread))
        if "__interrupt__" in state:
            compiled.invoke(Command(resume=True), on(thread))


GRAPHS = [graph, with_subgraph, with_sends, with_overwrite, with_deltas]


def messages_in(saver, thread="t"):
    return graph(saver).get_state(on(thread)).values.get("messages", [])


def history_of(compiled, thread="t"):
    """What a graph can see of a thread, without the ids and times that differ from run to run."""
    return [
        (state.values, state.next, state.metadata["step"], [task.result for task in state.tasks])
        for state in compiled.get_state_history(on(thread))
    ]


def stored(inner: InMemorySaver) -> bytes:
    blobs = [blob for _, blob in inner.blobs.values()]
    writes = [write[2][1] for task in inner.writes.values() for write in task.values()]
    return b"".join(blobs + writes)


def everything_in(inner) -> bytes:
    """Every column of every row, read without the code under test."""
    if isinstance(inner, InMemorySaver):
        return repr((inner.storage, inner.blobs, inner.writes)).encode()
    tables = ["writes"] if isinstance(inner, SqliteSaver) else ["checkpoint_blobs", "checkpoint_writes"]
    rows = [inner.conn.execute(f"SELECT * FROM {table}").fetchall() for table in ("checkpoints", *tables)]
    return repr(rows).encode()


class Cipher:
    def __init__(self):
        self.aes = AESGCM(os.urandom(16))

    def encrypt(self, plaintext):
        nonce = os.urandom(12)
        return "aes", nonce + self.aes.encrypt(nonce, plaintext, None)

    def decrypt(self, ciphername, ciphertext):
        return self.aes.decrypt(ciphertext[:12], ciphertext[12:], None)


def encrypting():
    return EncryptedSerializer(Cipher())


class FullSaver(InMemorySaver):
    """Has the optional methods that none of LangGraph's three savers has, and counts its calls."""

    def __init__(self, **options):
        super().__init__(**options)
        self.calls = Counter()

    def get_tuple(self, config):
        self.calls["get_tuple"] += 1
        return super().get_tuple(config)

    def put(self, config, checkpoint, metadata, new_versions):
        self.calls["put"] += 1
        return super().put(config, checkpoint, metadata, new_versions)

    def copy_thread(self, source_thread_id, target_thread_id):
        for namespace, checkpoints in self.storage[source_thread_id].items():
            self.storage[target_thread_id][namespace].update(checkpoints)
        for table in (self.blobs, self.writes):
            for key in [key for key in table if key[0] == source_thread_id]:
                table[target_thread_id, *key[1:]] = table[key].copy() if table is self.writes else table[key]

    def delete_for_runs(self, run_ids):
        for saved in list(self.list(None)):
            if saved.metadata.get("run_id") in run_ids:
                thread, namespace, checkpoint = saved.config["configurable"].values()
                del self.storage[thread][namespace][checkpoint]
                self.writes.pop((thread, namespace, checkpoint), None)
        used = {item for saved in self.list(None) for item in saved.checkpoint["channel_versions"].items()}
        for key in [key for key in self.blobs if key[2:] not in used]:
            del self.blobs[key]

    async def acopy_thread(self, source_thread_id, target_thread_id):
        self.copy_thread(source_thread_id, target_thread_id)

    async def adelete_for_runs(self, run_ids):
        self.delete_for_runs(run_ids)
