import pytest

from threadview.errors import InvalidInput
from threadview.formats import Decoder, snapshot
from threadview.formats.decoder import AppendOnly


def said(*texts):
    return [{"role": "user", "content": text} for text in texts]


def texts_in(decoder):
    return [entry.text for entry in decoder.thread.entries]


def test_an_append_only_list_is_read_as_it_grows_and_never_compared(monkeypatch):
    decoder, messages = Decoder(), AppendOnly(said("a", "b"))
    decoder.update(messages)
    monkeypatch.setattr(snapshot, "_equal", lambda *_: pytest.fail("Messages were compared."))
    messages += said("c")
    assert decoder.update(messages) == 2
    assert texts_in(decoder) == ["a", "b", "c"]


@pytest.mark.parametrize("kind", [list, AppendOnly])
def test_it_is_compared_again_once_another_list_has_been_read(kind):
    decoder, messages = Decoder(), AppendOnly(said("a", "b"))
    for read, expected in [(messages, "ab"), (kind(said("a", "x")), "ax"), (messages, "ab")]:
        decoder.update(read)
        assert texts_in(decoder) == list(expected)


def test_a_list_that_could_not_be_read_is_not_trusted():
    decoder, broken = Decoder(), AppendOnly([*said("x"), {"role": "nobody"}])
    decoder.update(said("a"))
    for _ in range(2):
        with pytest.raises(InvalidInput):
            decoder.update(broken)
    broken.pop()
    decoder.update(broken)
    assert texts_in(decoder) == ["x"]
