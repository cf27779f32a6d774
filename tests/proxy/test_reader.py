"""Reading a body in parts must give what reading it whole gives."""

import json

from hypothesis import given
from hypothesis import strategies as st

from threadview.proxy import bodies, reader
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
