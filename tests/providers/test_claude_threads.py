"""Generated threads that mix all that Anthropic has rules for. The strict server judges every view."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.providers.test_refusals import ADDITION, picture, said
from tests.support.provider_server import PROTOCOLS, Refused, check
from tests.support.threads import A, H, S, prose
from threadview import Memory

PICTURE = picture(8)
words = st.builds(prose, st.sampled_from([3, 30, 150, 900]), st.integers(0, 10))
MOVES = ("ask", "ask", "answer", "call", "call", "split", "pause", "compact", "system", "tools", "images")


def block(text):
    return {"type": "text", "text": text}


def messages_for(move, number, text):
    use = {"type": "tool_use", "id": f"t{number}", "name": "run", "input": {}}
    result = H([{"type": "tool_result", "tool_use_id": f"t{number}", "content": text}])
    search = {"type": "server_tool_use", "id": f"s{number}", "name": "web_search", "input": {}}
    found = {"type": "web_search_tool_result", "tool_use_id": f"s{number}", "content": text}
    return {
        "ask": [A(), H(text)],
        "answer": [A(text=text)],
        "call": [said(use), result],
        "split": [said(search, use), result, said(found, block("Found."))],
        "pause": [said(block("Searching."), search), said(found)],
        "compact": [said({"type": "compaction", "content": text[:600]}, *[use] * (number % 2)), result][
            : 1 + number % 2
        ],
        "system": [S(f"Rule {number}.")],
        "tools": [S([ADDITION])],
        "images": [H([block("Look."), *[PICTURE] * 40])],
    }[move]


@st.composite
def threads(draw):
    moves = draw(st.lists(st.sampled_from(MOVES), min_size=1, max_size=14))
    parts = (messages_for(move, number, draw(words)) for number, move in enumerate(moves))
    return [H("Begin."), *(message for part in parts for message in part)]


def is_accepted_within(body, tokens):
    try:
        return check(PROTOCOLS["anthropic"], body).tokens < tokens
    except Refused:
        return False


@pytest.mark.parametrize("model", ["claude-haiku-4-5", "claude-opus-5-5"])
@settings(max_examples=40)
@given(thread=threads(), budget=st.sampled_from([700, 2_000, 90_000]), keeps_state=st.booleans())
def test_every_view_is_accepted_and_an_accepted_thread_is_unchanged(thread, budget, keeps_state, model):
    memory, state = Memory(budget=budget), None
    for at in range(1, len(thread) + 1):
        body = {"model": model, "max_tokens": 100, "messages": thread[:at]}
        view = memory.view_request(body, state, format="anthropic")
        state = json.loads(json.dumps(view.state)) if keeps_state else None
        assert check(PROTOCOLS["anthropic"], view.request).tokens <= budget
        if budget == 90_000 and is_accepted_within(body, budget / 2):
            assert view.request == body
