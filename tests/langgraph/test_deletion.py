import gc
import sys

from langchain.agents import create_agent
from langchain_core.language_models import FakeListChatModel
from langgraph.checkpoint.memory import InMemorySaver

from tests.support.talk import finish_background_calls
from tests.support.threads import prose
from threadview.langgraph import MemoryMiddleware, PagedSaver


def reachable_text(root):
    """Every string that `root` holds, short of going through modules, classes and functions."""
    seen, waiting, texts = set(), [root], []
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            texts.append(item)
        elif id(item) not in seen and not callable(item) and type(item).__name__ != "module":
            seen.add(id(item))
            waiting += gc.get_referents(item)
    return "\n".join(texts)


def test_deleting_a_thread_drops_its_text_from_the_memory_and_leaves_the_others():
    def summarise(prompt):
        return "The code is SECRET-A." if "SECRET-A" in prompt else "Nothing much."

    middleware, saver = MemoryMiddleware(budget=600, summarizer=summarise), PagedSaver(InMemorySaver())
    agent = create_agent(FakeListChatModel(responses=["Noted."]), middleware=[middleware], checkpointer=saver)
    for thread in "AB":
        for turn in range(8):
            text = f"I prefer SECRET-{thread}. {prose(60, turn)}"
            agent.invoke({"messages": [text]}, {"configurable": {"thread_id": thread}})
    finish_background_calls()
    assert "The code is SECRET-A." in reachable_text(middleware.memory)
    saver.delete_thread("A")
    held = reachable_text(middleware.memory)
    assert ("SECRET-A" in held, "SECRET-B" in held) == (False, True)


def test_erasing_a_message_drops_its_text_from_every_cache_in_the_process():
    word = "".join(["quag", "gasecret"])  # So that this function's own constants do not hold it.
    middleware, saver = (
        MemoryMiddleware(budget=600, summarizer=lambda prompt: "Talk."),
        PagedSaver(InMemorySaver()),
    )
    agent = create_agent(FakeListChatModel(responses=["Noted."]), middleware=[middleware], checkpointer=saver)
    config = {"configurable": {"thread_id": "t"}}
    for turn in range(8):
        text = prose(60, turn) if turn else f"I prefer {word}, or é{word}. {prose(60, turn)}"
        agent.invoke({"messages": [{"role": "user", "content": text, "id": f"m{turn}"}]}, config)
    finish_background_calls()
    modules = [vars(module) for name, module in sys.modules.items() if name.startswith("threadview")]
    cached = [value for each in modules for value in each.values() if hasattr(value, "cache_clear")]

    def held():
        keys = [part for part in gc.get_referents(*cached) if isinstance(part, str | tuple)]
        return reachable_text([middleware.memory, saver, keys])

    assert word in held()
    saver.erase_messages("t", ["m0"])
    assert word not in held()
