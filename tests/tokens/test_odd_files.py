"""Files that are damaged, streamed, or made to be slow."""

import io
import struct
import time
import wave
import zipfile
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tokens.test_media import cost, inline
from threadview.thread import caches
from threadview.thread.entry import Media
from threadview.tokens.media import timed
from threadview.tokens.media.contents import inspect

TEXT_ONLY = "openai-responses:gpt-4o"
FONT = b"/Font<</F<</Subtype/Type1/BaseFont/Helvetica%s>>>>"


def stream(data, fields=b""):
    packed = zlib.compress(data)
    return b"<</Length %d/Filter/FlateDecode%s>>stream\n%s\nendstream" % (len(packed), fields, packed)


def pdf(*objects):
    """A PDF whose second object is its tree of pages."""
    file, offsets = b"%PDF-1.4\n", []
    for number, body in enumerate([b"<</Type/Catalog/Pages 2 0 R>>", *objects], 1):
        offsets.append(b"%010d 00000 n \n" % len(file))
        file += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    size = len(offsets) + 1
    table = b"xref\n0 %d\n0000000000 65535 f \n%s" % (size, b"".join(offsets))
    end = b"trailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % (size, len(file))
    return inline("file", "application/pdf", file + table + end)


def one_page(content, resources=FONT % b"", *others):
    page = b"<</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<<%s>>>>" % resources
    return pdf(b"<</Type/Pages/Count 1/Kids[3 0 R]>>", page, stream(content), *others)


def words(count):
    return b"BT /F 9 Tf " + b"( word) Tj " * count + b"ET"


def test_a_long_page_is_priced_from_its_start():
    assert cost(one_page(words(100_000)), TEXT_ONLY) == pytest.approx(100_000, rel=0.02)


def test_text_after_a_large_drawing_is_found():
    assert cost(one_page(b"0 0 m 9 9 l S " * 100_000 + words(900)), TEXT_ONLY) == pytest.approx(900, rel=0.05)


def test_a_form_that_draws_itself_is_counted_once():
    resources = b"/XObject<</X 5 0 R>>" + FONT % b""
    form = stream(words(900) + b" /X Do" * 1000, b"/Subtype/Form/Resources<<%s>>" % resources)
    assert cost(one_page(b"/X Do", resources, form), TEXT_ONLY) == pytest.approx(900, rel=0.05)


def doubling_tree():
    nodes = [b"<</Type/Pages/Count 2/Kids[%d 0 R %d 0 R]>>" % (n, n) for n in range(3, 43)]
    return pdf(*nodes, b"<</Type/Page>>")


def huge_character_map():
    ranges = b"1 beginbfrange\n<0000> <FFFF> <0000>\nendbfrange\n" * 20_000
    return one_page(words(9), FONT % b"/ToUnicode 5 0 R", stream(ranges))


def office(xml, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr("word/document.xml", xml)
    return inline("file", "application/vnd.openxmlformats-officedocument", file.getvalue())


@pytest.mark.parametrize(
    "make",
    [
        lambda: one_page(words(2_000_000)),
        lambda: one_page(b"BT " * 500_000),
        lambda: one_page(b"BT (" + b"a" * 1_500_000 + b") Tj ET"),
        doubling_tree,
        huge_character_map,
        lambda: office("<" * 20_000_000),
        lambda: inline("audio", "audio/mpeg", b"\xff\xfb" + b"\xff" * 3_000_000),
    ],
)
def test_a_file_made_to_be_slow_is_given_up_on(make, monkeypatch):
    monkeypatch.setattr(timed, "SECONDS", 0.2)
    block, started = make(), time.process_time()
    assert cost(block, TEXT_ONLY) >= 0
    assert time.process_time() - started < 10, "Read in full, these take minutes."


def test_an_office_document_costs_its_text():
    assert cost(office("<w:r><w:t>word</w:t></w:r>" * 90_000), TEXT_ONLY) == pytest.approx(90_000, rel=0.02)


@pytest.mark.parametrize("width", ["9" * 400, "1e999", "nan", "0.001", "-4"])
@pytest.mark.parametrize("model", ["gpt-4o", "claude-sonnet-4-5", "gemini-3.8-flash"])
def test_an_impossible_size_is_priced_as_an_unseen_image(width, model):
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="10"/>'.encode()
    assert cost(inline("image", "image/svg+xml", svg), model) == cost(
        inline("image", "image/png", b"?"), model
    )


@pytest.mark.parametrize("declared", [0, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_streamed_wav_costs_its_real_length(declared):
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 24_000, 0, "NONE", ""))
        sound.writeframes(bytes(48_000 * 4))
    data, size = file.getvalue(), struct.pack("<I", declared)
    streamed = data[:4] + size + data[8:40] + size + data[44:]
    assert cost(inline("audio", "audio/wav", streamed), "gemini-2.5-flash") == 128


HEADERS = [
    b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    b"GIF89a",
    b"BM",
    b"\xff\xd8",
    b"%PDF-",
    b"PK\3\4",
    b"fLaC",
    b"ID3",
]


@settings(max_examples=80, deadline=None)
@given(st.sampled_from(["image", "audio", "file"]), st.sampled_from(HEADERS), st.binary(max_size=80))
def test_no_small_file_crashes_or_costs_a_fortune(kind, header, rest):
    assert 0 <= cost(inline(kind, "", header + rest), "gemini-3.8-flash") < 5000


def test_deleting_a_thread_forgets_the_text_that_was_read_from_files():
    media = Media("file", office("<w:t>secret</w:t>")["base64"])
    first = inspect(media)
    assert inspect(media) is first
    caches.forget(["any"])
    assert inspect(media) is not first
