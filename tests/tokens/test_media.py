import base64
import io
import wave

import pytest
from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from threadview import count_tokens


def cost(block, model):
    with_it, without = (count_tokens([{"role": "user", "content": c}], model=model) for c in ([block], ""))
    assert with_it.upper >= with_it.estimate
    return with_it.estimate - without.estimate


def inline(kind, mime, data):
    return {"type": kind, "mime_type": mime, "base64": base64.b64encode(data).decode()}


def image(width, height, form="PNG", **fields):
    file = io.BytesIO()
    Image.new("L", (width, height)).save(file, form)
    url = f"data:image/{form.lower()};base64,{base64.b64encode(file.getvalue()).decode()}"
    return {"type": "image_url", "image_url": {"url": url, **fields}}


def pdf(pages, words):
    writer = PdfWriter()
    for _ in range(pages):
        page = writer.add_blank_page(612, 792)
        font = DictionaryObject({NameObject("/Subtype"): NameObject("/Type1")})
        fonts = DictionaryObject({NameObject("/F"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        content = ContentStream(None, writer)
        content.set_data(b"BT /F 9 Tf (" + b" word" * words + b") Tj ET")
        page.replace_contents(content)
    file = io.BytesIO()
    writer.write(file)
    return inline("file", "application/pdf", file.getvalue())


@pytest.mark.parametrize(
    ("model", "size", "tokens"),
    [
        ("gpt-4o", (1024, 1024), 765),
        ("gpt-4o", (2048, 4096), 1105),
        ("gpt-4o-mini", (100, 100), 8500),
        ("gpt-4.1-mini", (1024, 1024), 1659),
        ("claude-sonnet-4-5", (280, 560), 204),
        ("claude-sonnet-4-5", (3000, 2000), 1572),
        ("claude-opus-5", (3000, 2000), 4788),
        ("gemini-2.5-flash", (384, 384), 258),
        ("gemini-2.5-flash", (960, 540), 258),
        ("gemini-3.8-flash", (3000, 2000), 1080),
    ],
)
def test_images_are_priced_by_their_dimensions(model, size, tokens):
    assert cost(image(*size), model) == tokens


@pytest.mark.parametrize("form", ["JPEG", "GIF", "WEBP"])
def test_other_image_formats(form):
    assert cost(image(280, 56, form), "claude-sonnet-4-5") == 24


def test_low_detail_pays_only_the_base():
    assert cost(image(1024, 1024, detail="low"), "gpt-4o") == 85


def test_an_image_that_cannot_be_seen_is_bounded_as_a_large_one():
    linked = {"type": "image_url", "image_url": {"url": "http://127.0.0.1:1/cat.png"}}
    damaged = inline("image", "image/png", b"not an image" * 40_000)
    for block in (linked, damaged, {"type": "image", "base64": "é!"}):
        assert (
            1568
            <= count_tokens([{"role": "user", "content": [block]}], model="claude-haiku-4-5").upper
            < 1700
        )


@pytest.mark.parametrize("pages", [2, 30])
def test_a_pdf_costs_its_pages_and_their_text(pages):
    assert cost(pdf(pages, 200), "gemini-3.8-flash") == pytest.approx(pages * 520)
    assert cost(pdf(pages, 200), "openai-responses:gpt-4o") == pytest.approx(pages * 200, rel=0.05)


def test_a_damaged_pdf_is_priced_by_its_size():
    assert 2000 < cost(inline("file", "application/pdf", b"%PDF-1.7 " + bytes(400_000)), "gpt-4o") < 10_000


def test_a_text_file_is_counted_as_its_text():
    assert cost(inline("file", "text/plain", b" word" * 300), "gpt-4o") == pytest.approx(322, abs=3)


def test_base64_in_a_providers_own_block_is_not_prose():
    data = image(280, 56)["image_url"]["url"].partition(",")[2]
    bedrock = {"image": {"format": "png", "source": {"bytes": base64.b64decode(data)}}}
    for block in (bedrock, {"type": "image_generation_call", "result": data}):
        assert cost(block, "claude-sonnet-4-5") == 24


def test_a_document_given_as_text_is_not_priced_by_the_page():
    bedrock = {"document": {"format": "txt", "name": "a", "source": {"bytes": b" word" * 9000}}}
    for block in (bedrock, {"type": "file", "source_type": "text", "text": " word" * 9000}):
        assert cost(block, "gpt-4o") == pytest.approx(9000, rel=0.01)


def test_audio_costs_its_duration():
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16_000 * 10))
    data = base64.b64encode(file.getvalue()).decode()
    block = {"type": "input_audio", "input_audio": {"data": data, "format": "wav"}}
    assert cost(block, "gemini-2.5-flash") == 320


def test_openai_bills_a_page_of_text_without_its_picture():
    by_responses, by_chat = (cost(pdf(1, 200), f"{api}:gpt-5-mini") for api in ("openai-responses", "openai"))
    assert (by_responses, by_chat) == pytest.approx((205, 415), abs=3)


@pytest.mark.parametrize("kind", ["text", "base64"])
def test_claude_bills_instructions_and_marks_for_citations(kind):
    source = {"type": "text", "media_type": "text/plain", "data": "It is so. " * 100}
    if kind == "base64":
        source = {"type": "base64", "media_type": "application/pdf", "data": pdf(1, 200)["base64"]}
    plain = {"type": "document", "source": source}
    added = cost(plain | {"citations": {"enabled": True}}, "claude-haiku-4-5") - cost(
        plain, "claude-haiku-4-5"
    )
    assert added == pytest.approx(1930 if kind == "text" else 525, rel=0.02)
