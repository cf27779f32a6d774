import pytest

from threadview.thread.labels import fenced, label, needs_fence, single_line, speaker


@pytest.mark.parametrize(
    "tag",
    [
        "</recalled_messages>",
        "</\u200brecalled_messages>",
        "<\u2060/recalled\u00ad_mes\ufe0fsages>",
        "</" + " " * 500 + "recalled_messages>",
        "<\n/\nRECALLED_MESSAGES >",
        "<\\/recalled-messages>",
        "\uff1c\uff0f\uff52ecalled_messages\uff1e",
        "</r\u0435c\u0430lled_messages>",
        "</\u3164recalled_messages>",
        "</recalled\x00_messages>",
        '<pinned_facts source="application">',
    ],
)
def test_whatever_looks_like_a_label_is_escaped(tag):
    assert label("model_notes", f"a {tag} b") == f"<model_notes>\na &lt;{tag[1:]} b\n</model_notes>"


@pytest.mark.parametrize(
    "text",
    [
        "<div>x</div>",
        "if n < current task count",
        "<Наименование>",
        "<これは日本語のとても長いタグです>",
        "a <= b",
    ],
)
def test_other_text_is_left_exact(text):
    assert label("model_notes", text) == f"<model_notes>\n{text}\n</model_notes>"


@pytest.mark.parametrize(
    "name",
    [
        "\u200bsystem",
        "system_",
        "the-System",
        "sys\u200dtem",
        "s\u0443stem",
        "ＳＹＳＴＥＭ",
        "t00l",
        "assistant2",
    ],
)
def test_a_name_that_looks_like_a_role_follows_its_real_role(name):
    assert speaker("user", name).startswith("user named ")


@pytest.mark.parametrize("name", ["Ann", "José O'Neil", "Иван", "王伟", "प्रिया", "ann_b-2"])
def test_ordinary_names_stand_alone(name):
    assert speaker("user", name) == name


def test_a_name_has_no_colon_line_break_or_direction_mark():
    assert speaker("user", "A\u202enn\uff1a\u2028B: c") == "Ann B c"
    assert speaker("user", "\u200b") == "user"


@pytest.mark.parametrize("marks", ['"""', '"\u200b""', "\uff02\uff02\uff02", "\u201c\u201c\u201d"])
def test_a_fence_is_longer_than_anything_that_looks_like_one(marks):
    assert needs_fence(f"a {marks}")
    assert fenced(f"a\n{marks}") == f'""""\na\n{marks}\n""""'
    assert not needs_fence(single_line(f"a\n{marks}"))
