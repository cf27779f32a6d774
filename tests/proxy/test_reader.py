"""Reading a body in parts must give what reading it whole gives."""

import json
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from threadview.proxy import bodies, openings, reader
from threadview.proxy.reader import BodyReader
from threadview.relay.fingerprints import digest_of

TEXT = st.text(st.characters(exclude_categories=()), max_size=5)
NUMBERS = st.integers(-(10**25), 10**25) | st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT | st.just("content"), inner, max_size=3),
    max_leaves=8,
)
BODIES = st.dictionaries(st.sampled_from(["messages", "input", "tools"]) | TEXT, VALUES | st.lists(VALUES))


@given(BODIES, st.sampled_from([None, 2]))
def test_a_body_comes_back_as_it_was(body, indent):
    text, bodies_reader = json.dumps(body, indent=indent), BodyReader()
    for _ in range(2):
        parsed = bodies_reader.read(text.encode(), "caller")
        assert json.loads(bodies.encode(parsed.body)) == json.loads(text)
        for part in parsed.body.values():
            assert parsed.digests.get(id(part), digest_of(part)) == digest_of(part)


def test_parts_are_shared_by_one_caller_only_and_not_for_ever(monkeypatch):
    monkeypatch.setattr(reader, "GENERATION_BYTES", 10_000)
    bodies_reader = BodyReader()

    def message(text, caller="a"):
        raw = json.dumps({"messages": [{"content": text}]}).encode()
        return bodies_reader.read(raw, caller).body["messages"][0]

    first = message("Hello")
    assert message("Hello") is first
    assert message("Hello", "b") is not first
    for number in range(30):
        message(number)
    assert message("Hello") is not first


def _long_thread(length, last="The end."):
    messages = [{"role": "user", "content": f"{number} " * 500} for number in range(length)]
    return {"model": "a", "messages": [*messages, {"role": "user", "content": last}], "tools": [{"n": 1}]}


def test_the_bytes_that_a_caller_sent_before_are_not_split_again(monkeypatch):
    split, sizes, bodies_reader = reader._split_object, [], BodyReader()
    monkeypatch.setattr(reader, "_split_object", lambda raw: sizes.append(len(raw)) or split(raw))
    for length in range(30, 200, 3):
        body = _long_thread(length, last=f"A reminder that moves, at {length}.")
        assert bodies_reader.read(json.dumps(body).encode(), "a").body == body
    assert max(sizes[1:]) < 20_000 < sizes[0]

    bodies_reader.read(raw := json.dumps(body).encode(), "b")
    assert sizes[-1] == len(raw)


@pytest.mark.parametrize("edited", [0, 1, 20, 50, 55, 56, 57, 60])
def test_an_edit_of_one_byte_is_noticed_anywhere(edited):
    bodies_reader, body = BodyReader(), _long_thread(60)
    bodies_reader.read(json.dumps(body).encode(), "a")
    body["messages"][edited]["content"] = body["messages"][edited]["content"][:-1] + "!"
    assert bodies_reader.read(json.dumps(body).encode(), "a").body == body


SMALL = st.sampled_from([1, 12, "1", [1], [1, 12], {"messages": [1, 12]}])
FIELDS = st.lists(
    st.tuples(st.sampled_from(["messages", "input", "a"]), st.lists(SMALL, max_size=9)), max_size=3
)


@given(FIELDS, FIELDS, st.lists(SMALL, max_size=3), st.sampled_from([None, 1]))
def test_an_opening_is_not_mistaken_for_text_that_looks_the_same(before, after, added, indent):
    def text(fields):
        return "{" + ",".join(f'"{name}":{json.dumps(items, indent=indent)}' for name, items in fields) + "}"

    grown = [*before[:-1], *((name, items + added) for name, items in before[-1:])]
    bodies_reader = BodyReader()
    with mock.patch.object(openings, "SHORTEST", 1), mock.patch.object(reader, "_UNSETTLED", 1):
        for raw in map(text, (before, grown, grown + after, before)):
            assert bodies_reader.read(raw.encode(), "a").body == json.loads(raw)
