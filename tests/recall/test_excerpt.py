import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from threadview.recall import excerpt

RANDOM = random.Random(0)
WORDS = ["".join(RANDOM.choices("ghijklmnopqrstuvw", k=6)) for _ in range(100)]
PROSE = " ".join(" ".join(RANDOM.choices(WORDS, k=9)) + "." for _ in range(600))


def request(n):
    return f"10:{n // 60 % 60:02}:{n % 60:02} GET /items/{n * 2654435761 % 2**32:x} 200 {n % 900}ms"


def named(n):
    return f"tests/test_{WORDS[n % 97]}.py::test_{WORDS[n % 89]} PASSED"


@pytest.mark.parametrize(
    ("routine", "odd"),
    [
        (request, "10:25:07 ERROR connection refused"),
        (request, "10:25:07 GET /items/9f3a11 500 12ms"),
        (request, "switched to the standby volume"),
        (named, "tests/test_pay.py::test_refund FAILED"),
        (named, "quota reached on volume seven"),
        (lambda n: f"ERROR retrying job {n}", "FATAL out of memory"),
        (lambda n: f"step {n} ok, errors=0", "step 1507 ok, errors=3"),
    ],
)
@pytest.mark.parametrize("tokens", [80, 300])
def test_the_one_odd_line_of_3000_survives(measure, routine, odd, tokens):
    lines = [odd if n == 1507 else routine(n) for n in range(3000)]
    shown = excerpt("\n".join(lines), tokens, measure).text.splitlines()
    assert odd in shown and lines[0] in shown and lines[-1] in shown


def test_repeats_are_folded_and_gaps_say_where_to_read_on(measure):
    text = "start\n" + "the same line of output again\n" * 3000 + "end"
    assert excerpt(text, 1000, measure, reference=7).text.splitlines() == [
        "[Excerpt of stored message 7]",
        "start",
        "the same line of output again",
        "[... 2999 mostly similar lines from character 36 left out]",
        "end",
    ]


def test_the_question_picks_a_record_from_one_line_of_json(measure):
    records = [{"id": n, "name": WORDS[n % 100], "price": n * 7 % 1000} for n in range(2000)]
    shown = excerpt(json.dumps(records), 150, measure, question="What does item 1234 cost?").text
    assert json.dumps(records[1234], separators=(",", ":")) in shown


def test_chinese(measure):
    text = "今天天气很好，我们去公园散步。" * 500
    assert (
        "四七二九"
        in excerpt(f"{text}保险箱的密码是四七二九。{text}", 150, measure, question="密码是多少？").text
    )


@pytest.mark.parametrize("layout", ["{question}\n{paste}", "{paste}\n{question}"])
def test_a_paste_keeps_its_question_and_the_answer(measure, layout):
    question, answer = "When does the warranty expire?", "The warranty expires in March."
    text = layout.format(question=question, paste=f"{PROSE[:20000]} {answer} {PROSE[20000:]}")
    shown = excerpt(text, 300, measure).text
    assert question in shown and answer in shown


@pytest.mark.parametrize("tokens", [200, 3000])
def test_unrepeated_text_uses_the_room(measure, tokens):
    assert 0.75 * tokens < measure(excerpt(PROSE, tokens, measure).text) <= tokens


pieces = st.one_of(
    st.text(max_size=12), st.sampled_from(["\n", "\r\n", "error ", "},", "İ?", "x" * 400, "\ud800"])
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(pieces, max_size=8), st.integers(1, 80), st.integers(24, 600), pieces)
def test_it_fits_and_shows_exactly_what_it_says(parts, repeats, tokens, question):
    def measure(text):
        return len(text.encode(errors="surrogatepass")) / 2

    text = "".join(parts) * repeats
    result = excerpt(text, tokens, measure, question=question, reference=3)
    assert measure(result.text) <= tokens
    edges = [edge for span in result.kept for edge in span]
    assert edges == sorted(set(edges)) and all(0 <= edge <= len(text) for edge in edges)
    assert all(text[start:end].removesuffix("\n") in result.text for start, end in result.kept)


def test_a_log_inside_a_json_string_is_cut_between_its_lines(measure):
    lines = [f"test_case_{n} PASSED" for n in range(3000)]
    lines[1500] = "test_refund FAILED"
    text = json.dumps({"stdout": "\n".join(lines)})
    for tokens in (80, 150, 300):
        assert "test_refund FAILED" in excerpt(text, tokens, measure, question="Run the tests.").text


def test_a_question_matches_text_that_json_has_escaped(measure):
    names = ["佐藤", "鈴木", "高橋"]
    text = json.dumps([{"id": n, "name": "田中" if n == 700 else f"{names[n % 3]}{n}"} for n in range(2000)])
    assert '"id":700,"name":"田中"' in excerpt(text, 200, measure, question="田中のIDは").text


def test_a_link_stays_with_the_title_above_it(measure):
    page = "".join(f'- link "{WORDS[n % 100]} {WORDS[n % 97]}":\n  - /url: /wiki/{n}\n' for n in range(3000))
    shown = excerpt(page, 300, measure, question=f"Open {WORDS[1500 % 100]} {WORDS[1500 % 97]}").text
    assert f'{WORDS[1500 % 97]}":\n  - /url: /wiki/1500\n' in shown
    assert shown.count("- link") == shown.count("/url")


def test_a_markdown_link_is_not_cut_from_its_title(measure):
    page = " ".join(
        f"[The {WORDS[n % 100]}, part {n}](https://example.org/{n}) is next." for n in range(3000)
    )
    shown = excerpt(page, 2000, measure, question="Open part 1500").text
    assert (
        "part 1500](https://example.org/1500)" in shown and shown.count("[The") == shown.count("https") > 50
    )
