"""Graphs, messages and inner savers for the tests of `PagedSaver`."""

import os
from collections import Counter

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.graph import START, MessagesState, StateGraph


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

    async def acopy_thread(self, source_thread_id, target_thread_id):
        self.copy_thread(source_thread_id, target_thread_id)

    async def adelete_for_runs(self, run_ids):
        self.delete_for_runs(run_ids)
