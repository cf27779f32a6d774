import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from threadview.recall import excerpt

BLURB = "A sturdy thing for the garden, which weathers well and needs little care. " * 20


def products(count):
    return [
        {
            "about": f"{n}: {BLURB}",
            "stock": n % 7,
            "sku": f"P-{n:04}",
            "title": f"Größe {n}",
            "url": f"/p/{n}",
        }
        for n in range(count)
    ]


def in_a_string(text):
    return json.dumps({"content": [{"type": "text", "text": text}]})


@pytest.mark.parametrize(
    "written",
    [
        json.dumps,
        lambda records: json.dumps({"data": {"items": records}}, indent=2),
        lambda records: "\n".join(map(json.dumps, records)),
        lambda records: f"Found these [2 pages]:\n```json\n{json.dumps(records)}\n```",
        lambda records: json.dumps({"edges": [{"node": record} for record in records]}),
        lambda records: json.dumps({f"k{n}": record for n, record in enumerate(records)}),
        lambda records: in_a_string(in_a_string(json.dumps(records, indent=1))),
        lambda records: f"content=[TextContent(text={in_a_string(json.dumps(records))!r})]",
        lambda records: json.dumps([*records, {"about": BLURB}])[:-200],
        lambda records: in_a_string(json.dumps([*records, {"about": BLURB}]))[:-200],
    ],
)
def test_every_record_keeps_its_id_name_and_link_together(measure, written):
    shown = excerpt(written(products(30)), 800, measure).text
    assert measure(shown) <= 800
    for n in range(30):
        assert f'"sku":"P-{n:04}","title":"Größe {n}","url":"/p/{n}"' in shown


def test_spare_room_goes_to_details_and_descriptions(measure):
    shown = excerpt(json.dumps(products(10)), 1500, measure).text
    assert shown.count('"stock"') == 10 and all(f'"about":"{n}: A sturdy' in shown for n in range(10))
    assert measure(shown) > 1000


def test_records_in_another_language_keep_their_short_values(measure):
    text = json.dumps([{"说明": BLURB, "编号": n, "名称": f"商品{n}"} for n in range(20)])
    shown = excerpt(text, 400, measure).text
    assert all(f'"编号":{n},"名称":"商品{n}"' in shown for n in range(20))


def test_too_many_records_are_counted_and_say_where_to_read_on(measure):
    text = json.dumps({"items": products(900), "next_cursor": "c_81"})
    shown = excerpt(text, 600, measure, reference=4).text
    missing, start = map(int, re.search(r"… (\d+) more from character (\d+)", shown).groups())
    assert missing + shown.count('"sku"') == 900 and '"next_cursor":"c_81"' in shown
    assert f"P-{899 - missing:04}" in text[start : start + len(BLURB) + 200]


def test_the_one_record_that_failed_is_shown(measure):
    text = json.dumps([{"id": n, "state": "stuck" if n == 1507 else "done"} for n in range(3000)])
    assert '{"id":1507,"state":"stuck"}' in excerpt(text, 200, measure).text


def test_numbers_are_not_rounded(measure):
    text = f'[{{"id": 1, "total": 19.90, "rate": 0.12345678901234567890}}, {json.dumps(products(9))[1:]}'
    assert '"total":19.90,"rate":0.12345678901234567890' in excerpt(text, 500, measure).text


def test_a_result_that_was_cut_short_says_so(measure):
    assert "breaks off" in excerpt(json.dumps(products(30))[:-900], 800, measure).text


@pytest.mark.parametrize("depth", [100, 100_000])
def test_deep_nesting_is_no_error(measure, depth):
    assert measure(excerpt("[" * depth + json.dumps(BLURB) + "]" * depth, 100, measure).text) <= 100


scalars = st.none() | st.integers() | st.floats() | st.text(max_size=9) | st.sampled_from([BLURB, "\ud800"])
keys = st.sampled_from(["id", "name", "url", "", "a", "b"])
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner) | st.dictionaries(keys, inner) | inner.map(json.dumps),
    max_leaves=20,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(values, st.integers(1, 40), st.integers(24, 900), st.integers(0, 30))
def test_any_json_fits(value, repeats, tokens, cut):
    def measure(text):
        return len(text.encode(errors="surrogatepass")) / 2

    text = json.dumps([value] * repeats)
    assert (
        measure(excerpt(text[: len(text) - cut], tokens, measure, question="id 3", reference=1).text)
        <= tokens
    )
