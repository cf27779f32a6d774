"""Price images, PDFs, audio and video by what their headers say. Nothing is ever fetched."""

import base64
import io
import math
import threading
from collections.abc import Callable
from typing import NamedTuple

import cachetools

from threadview.providers.facts import Images, Rates
from threadview.thread.entry import Media, digest
from threadview.tokens.text import Count

FRAMING = 12
MARGIN = 1.05
SAMPLED_PAGES = 12
# What is assumed of content that cannot be read, as (estimate, upper).
UNSEEN_IMAGE = ((1024, 1024), (2048, 3072))
UNSEEN_PAGES = (1, 2)
UNSEEN_SECONDS = (30, 60)
PAGE_TEXT = (800, 1500)
BYTES_A_PAGE = (100_000, 30_000)
BYTES_A_SECOND = {"audio": (16_000, 2_000), "video": (250_000, 30_000)}
TEXT_FORMATS = ("csv", "html", "json", "md", "txt", "xml", "yaml")
LETTER_PAGE = (1275, 1650)


class Contents(NamedTuple):
    size: int = 0
    pixels: tuple[int, int] | None = None
    seconds: float | None = None
    pages: int = 0
    texts: tuple[str, ...] = ()
    """Of some pages, spread through the document."""


def count_media(media: Media, rates: Rates, count: Callable[[str], Count]) -> Count:
    if media.kind == "file" and (text := _plain_text(media)) is not None:
        estimate, upper = count(text)
    else:
        found = _inspect(media) if media.data else Contents()
        estimate, upper = (_price(media, found, rates, count, bound) for bound in (0, 1))
        upper *= MARGIN
    return Count(estimate, upper + FRAMING)


@cachetools.cached(cachetools.LRUCache(4_096), lambda media: hash(media.data), threading.Lock())
def longest_side(media: Media) -> int:
    """Of an inline image, in pixels; 0 if it cannot be read."""
    return max(_inspect(media).pixels or (0,)) if media.data else 0


def _price(media: Media, found: Contents, rates: Rates, count: Callable[[str], Count], bound: int) -> float:
    if media.kind == "image" or found.pixels:
        return _image(rates.images, *(found.pixels or UNSEEN_IMAGE[bound]), media.detail)
    if media.kind != "file":
        guess = found.size / BYTES_A_SECOND[media.kind][bound] or UNSEEN_SECONDS[bound]
        return math.ceil(found.seconds or guess) * (rates.audio if media.kind == "audio" else rates.video)
    pages = found.pages or max(found.size / BYTES_A_PAGE[bound], UNSEEN_PAGES[bound])
    texts = [count(text)[bound] for text in found.texts] or [PAGE_TEXT[bound]]
    text = max(texts) if bound and pages > len(texts) else sum(texts) / len(texts)
    # A provider's own extraction keeps more of the layout than ours.
    return pages * (text * (1 + bound / 4) + (rates.page or _image(rates.images, *LETTER_PAGE, "")))


def _image(rule: Images, width: float, height: float, detail: str) -> float:
    if rule.scaled:
        if detail == "low":
            return rule.base
        scale = min(1, 2048 / max(width, height), 768 / min(width, height))
        width, height = max(1, round(width * scale)), max(1, round(height * scale))
    side: float = rule.side
    if side == 768 and max(width, height) > 384:  # Gemini's tiles shrink with the image.
        side = min(768, max(256, min(width, height) / 1.5))
    most = max(rule.most, 10_000) if detail == "original" and side == 32 else rule.most
    return rule.base + rule.each * min(most, math.ceil(width / side) * math.ceil(height / side))


def _bytes(media: Media) -> bytes:
    try:
        return base64.b64decode(media.data + "==", "-_") if isinstance(media.data, str) else media.data
    except ValueError:
        return bytes(len(media.data) * 3 // 4)


def _plain_text(media: Media) -> str | None:
    if media.data and (media.mime.startswith("text/") or media.mime.endswith(TEXT_FORMATS)):
        return _bytes(media).decode(errors="replace")
    return None


@cachetools.cached(cachetools.LRUCache(128), lambda media: (media.kind, digest(media.data)), threading.Lock())
def _inspect(media: Media) -> Contents:
    data = _bytes(media)
    try:
        return _read(media.kind, io.BytesIO(data))._replace(size=len(data))
    except Exception:  # The parsers raise many kinds on a damaged file, which is then priced by its size.
        return Contents(len(data))


def _read(kind: str, file: io.BytesIO) -> Contents:
    if kind in ("audio", "video"):
        from tinytag import TinyTag

        return Contents(seconds=TinyTag.get(file_obj=file, tags=False).duration)
    if b"%PDF" in file.getvalue()[:1024]:
        from pypdf import PdfReader

        pages = PdfReader(file).pages
        sample = range(0, len(pages), math.ceil(len(pages) / SAMPLED_PAGES))
        return Contents(pages=len(pages), texts=tuple(pages[at].extract_text()[:20_000] for at in sample))
    import imagesize  # type: ignore[import-untyped]

    width, height = imagesize.get(file)
    return Contents(pixels=(width, height) if min(width, height) > 0 else None)
