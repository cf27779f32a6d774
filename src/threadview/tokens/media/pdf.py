"""Read a PDF's number of pages and a sample of its text, with bounded work.

A few kilobytes of PDF can unpack to a page that takes minutes to extract. So pypdf is never given a whole
page: it gets the start of the page's text instructions, and only the fonts that those use.
"""

import contextlib
import itertools
import math
import re
from collections.abc import Iterator
from typing import Any

import pypdf
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from threadview.tokens.media.found import Contents, PdfPage, TextSample
from threadview.tokens.media.timed import OutOfTime, TimedFile

SAMPLED_PAGES = 12
_TEXT_INSTRUCTIONS = 24_000
"""Bytes of a page's text instructions that are extracted. The rest is taken to be like them."""
_FONTS = 12
_OBJECTS = 50
"""Pictures and forms that are looked at on one page. A form is a part of a page that is stored apart."""
_LIMITS: dict[str, Any] = {
    "zlib_maximum_output_length": 2_000_000,
    "array_based_stream_maximum_output_length": 2_000_000,
    "brotli_maximum_output_length": 2_000_000,
    "lzw_maximum_output_length": 500_000,
    "run_length_maximum_output_length": 500_000,
    "zlib_maximum_recovery_input_length": 100_000,
    "stream_filters_maximum_length": 3,
    "page_tree_maximum_entries": 20_000,
    "jbig2dec_binary": None,
}
_TEXT_OBJECT = re.compile(rb"BT\b.*?(?:\bET\b|\Z)", re.DOTALL)
_NAME = re.compile(rb"/[^\s/\[<(]+")


def read_pdf(file: TimedFile) -> Contents:
    """As much as can be read in time. It raises if even the list of pages cannot."""
    with pypdf.apply_configuration(**_LIMITS):
        pages = pypdf.PdfReader(file).pages
        count, sample = len(pages), []
        with contextlib.suppress(OutOfTime):
            for number in range(0, count, math.ceil(count / SAMPLED_PAGES)):
                with contextlib.suppress(Exception):  # One damaged or huge page says nothing of the others.
                    sample.append(_read_page(pages[number], file))
    return Contents(pages=count, sample=tuple(sample))


def _read_page(page: pypdf.PageObject, file: TimedFile) -> PdfPage:
    file.check()
    contents = page.get_contents()
    texts = [_text(b"" if contents is None else contents.get_data(), page, file)]
    objects = list(itertools.islice(_objects(page), _OBJECTS))
    texts += [_text(form.get_data(), form, file) for form in objects if form.get("/Subtype") == "/Form"]
    return PdfPage(tuple(texts), any(picture.get("/Subtype") == "/Image" for picture in objects))


def _resources(owner: Any, kind: str) -> Any:
    resources = owner["/Resources"] if "/Resources" in owner else {}  # noqa: SIM401  `get` follows no reference.
    return resources[kind] if kind in resources else {}  # noqa: SIM401


def _objects(page: pypdf.PageObject) -> Iterator[Any]:
    """The pictures and forms that a page draws, and those inside the forms, each once."""
    owners: list[Any] = [page]
    seen = set()
    for owner in owners:
        available = _resources(owner, "/XObject")
        stream = (page.get_contents() if owner is page else owner) if available else None
        for name in () if stream is None else _names(stream.get_data()):
            if name in available and id(found := available[name]) not in seen:
                seen.add(id(found))
                yield found
                owners += [found] if found.get("/Subtype") == "/Form" else []


def _names(instructions: bytes) -> list[str]:
    return [name.decode("latin-1") for name in dict.fromkeys(_NAME.findall(instructions))]


def _text(instructions: bytes, owner: Any, file: TimedFile) -> TextSample:
    file.check()
    whole = b"\n".join(_TEXT_OBJECT.findall(instructions))
    start = whole
    if len(whole) > _TEXT_INSTRUCTIONS:
        # End on a complete instruction to show text.
        end = max(whole.rfind(operator, 0, _TEXT_INSTRUCTIONS) for operator in (b"Tj", b"TJ"))
        if end < 0:
            return TextSample(whole[:_TEXT_INSTRUCTIONS].decode("latin-1"), len(whole) / _TEXT_INSTRUCTIONS)
        start = whole[: end + 2] + b" ET"
    if not start:
        return TextSample("")
    available = _resources(owner, "/Font")
    used = [name for name in _names(start) if name in available][:_FONTS]
    fonts = DictionaryObject({NameObject(name): available[name] for name in used})
    stream = DecodedStreamObject()
    stream.set_data(start)
    page = pypdf.PageObject()
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    page[NameObject("/Contents")] = stream
    text = page.extract_text()
    kept = text[:_TEXT_INSTRUCTIONS]
    return TextSample(kept, len(whole) / len(start) * len(text) / (len(kept) or 1))
