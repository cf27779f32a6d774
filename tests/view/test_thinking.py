"""Claude's thinking blocks are signed over everything before them."""

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from tests.support.threads import CLAUDE, prose
from threadview import Memory


def thinking(n, calls=False):
    blocks = [
        {"type": "thinking", "thinking": f"Step {n}.", "signature": f"sig{n}"},
        {"type": "text", "text": "On it."},
    ]
    return AIMessage(blocks, tool_calls=[{"name": "run", "args": {}, "id": f"c{n}"}] if calls else [])


def signatures(view):
    blocks = [
        block for message in view.messages if isinstance(message.content, list) for block in message.content
    ]
    return [block["signature"] for block in blocks if block["type"] == "thinking"]


def test_thinking_stays_while_the_prefix_does_then_goes_for_good():
    memory, history, state, seen = Memory(budget=2_000, model=CLAUDE), [], None, []
    for n, pin in enumerate("aaabba"):
        history.append(HumanMessage(f"Question {n}"))
        view = memory.view(history, state, pins={"port": pin})
        state = view.state
        seen.append(signatures(view))
        history.append(thinking(n))
    assert seen == [[], ["sig0"], ["sig0", "sig1"], [], ["sig3"], []]


def test_changed_tools_remove_it():
    memory, history = Memory(budget=2_000, model=CLAUDE), [HumanMessage("Go")]

    def tools(name):
        return [{"type": "function", "function": {"name": name, "parameters": {"type": "object"}}}]

    state = memory.view(history, tools=tools("cat")).state
    history += [thinking(0), HumanMessage("More")]
    assert signatures(memory.view(history, state, tools=tools("cat"))) == ["sig0"]
    assert signatures(memory.view(history, state, tools=tools("dog"))) == []


def test_with_no_state_it_stays_only_in_an_unchanged_thread():
    history = [HumanMessage(prose(900)), thinking(0), HumanMessage("More"), thinking(1), HumanMessage("More")]
    assert signatures(Memory(budget=9_000, model=CLAUDE).view(history)) == ["sig0", "sig1"]
    assert signatures(Memory(budget=9_000, model=CLAUDE).view(history, pins=["new"])) == []
    assert signatures(Memory(budget=500, model=CLAUDE).view(history)) == []


def test_in_manual_mode_the_turn_still_opens_with_its_thinking():
    memory, state = Memory(budget=1_500, model="anthropic:claude-sonnet-4-5"), None
    history = [HumanMessage("Go"), thinking(0, calls=True), ToolMessage(prose(100), tool_call_id="c0")]
    for n in range(1, 40):
        history += [
            AIMessage("", tool_calls=[{"name": "run", "args": {}, "id": f"c{n}"}]),
            ToolMessage(prose(100, n), tool_call_id=f"c{n}"),
        ]
        view = memory.view(history, state)
        state = view.state
        assert next(message for message in view.messages if message.type == "ai") is history[1]
    assert view.report.fate(3).fate == "left out"


def test_thinking_alone_can_be_what_does_not_fit():
    memory, history = Memory(budget=1_000, model=CLAUDE), [HumanMessage("Go")]
    state = memory.view(history).state
    reply = thinking(0)
    reply.content[0]["thinking"] = prose(2_000)
    view = memory.view([*history, reply, HumanMessage("More")], state)
    assert (signatures(view), len(view.messages)) == ([], 3)
