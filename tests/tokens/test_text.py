import random

import pytest
from huggingface_hub import try_to_load_from_cache
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from benchmarks.counting_texts import KINDS, LANGUAGES, generate, speak
from tests.support.o200k import tokens
from threadview.agents.local.weights import CHECKPOINTS
from threadview.tokens.text import CHUNK, vocabulary

NAMES = ["o200k", "cl100k", "gemma", "claude", "claude-4.7", "general"]
PROSE = "Thanks! I can't fly on Tuesday, so please move my reservation to May 24 and keep the seat.\n\n"


def samples():
    rng = random.Random(7)
    for size in (40, 400, 4000):
        # A period of a few letters is the one known way past the bound; docs/counting.md says so.
        yield from (generate(kind, rng, size) for kind in KINDS if kind != "short period" for _ in range(3))
        yield from (speak(language, rng, size) for language in LANGUAGES)
    for unit in (
        "数据",
        "的",
        "😀",
        "👨‍👩‍👧‍👦",
        "x",
        "x ",
        "ha",
        "=",
        " ",
        "\n",
        "\xa0",
        "0",
        "\0",
        "данные ",
        "𠮷",
    ):
        yield unit * 500


@pytest.mark.parametrize("name", ["o200k", "general"])
def test_the_bound_covers_o200k(name):
    # Each message has a token of slack.
    short = [text[:40] for text in samples() if vocabulary(name).count(text).upper + 1 < tokens(text)]
    assert short == []


@pytest.mark.model
def test_the_general_bound_covers_the_embedded_model():
    checkpoint = CHECKPOINTS["135m"]
    path = try_to_load_from_cache(checkpoint.repository, "tokenizer.json", revision=checkpoint.revision)
    count, encode = vocabulary("general").count, Tokenizer.from_file(path).encode
    assert [text[:40] for text in samples() if count(text).upper + 1 < len(encode(text))] == []


def test_ordinary_text_is_counted_closely():
    estimate, upper = vocabulary("o200k").count(PROSE * 20)
    assert estimate == pytest.approx(tokens(PROSE * 20), rel=0.02)
    assert upper <= tokens(PROSE * 20) * 1.05


def test_vocabularies_differ_as_their_tokenizers_do():
    def estimate(name, text):
        return vocabulary(name).count(text).estimate

    assert estimate("o200k", "123456789") == pytest.approx(3, abs=0.3)
    assert estimate("gemma", "123456789") == pytest.approx(9, abs=0.3)
    assert estimate("claude-4.7", PROSE) > estimate("claude", PROSE) * 1.15


@pytest.mark.parametrize("unit", [PROSE, "a", "中", "9f86d081 "])
def test_long_text_costs_in_proportion(unit):
    text = unit * (CHUNK // len(unit) + 1)
    count = vocabulary("general").count
    assert count(text * 5).upper == pytest.approx(count(text).upper * 5, rel=0.02)


@given(st.text(st.characters(), max_size=60), st.sampled_from(NAMES))
def test_any_string_has_an_ordered_count(text, name):
    estimate, upper = vocabulary(name).count(text)
    assert 0 <= estimate <= upper
    assert (upper > 0) == bool(text)
