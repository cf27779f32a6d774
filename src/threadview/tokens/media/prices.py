"""Turn what is known of a file into tokens, at a provider's rates."""

import math
from collections.abc import Callable

from threadview.providers.facts import ImageRates, MediaRates, Tiling
from threadview.thread.entry import Media
from threadview.tokens import citations
from threadview.tokens.media.contents import bytes_of, inspect, is_text
from threadview.tokens.media.found import Contents, PdfPage, TextSample
from threadview.tokens.units import NOTHING, Count

CountText = Callable[[str], Count]

MARGIN = Count(1, 1.05)
FRAMING = Count(0, 12)
EXTRACTED = Count(1, 1.25)
"""A provider's own extraction of a document's text keeps more of the layout than ours."""
LETTER_PAGE = (1275, 1650)

# What is assumed of content that cannot be read.
LIKELY_IMAGE, LARGE_IMAGE = (1024, 1024), (2048, 3072)
UNSEEN_PAGES = Count(1, 2)
UNSEEN_SECONDS = Count(30, 60)
PAGE_TEXT = Count(800, 1500)
PAGES_A_BYTE = Count(1 / 100_000, 1 / 30_000)
SECONDS_A_BYTE = {"audio": Count(1 / 16_000, 1 / 2_000), "video": Count(1 / 250_000, 1 / 30_000)}

_GRID_BY_DETAIL = {"low": 280, "medium": 560, "high": 1120, "ultra_high": 2240}


def count_media(media: Media, rates: MediaRates, count: CountText, *, in_result: bool = False) -> Count:
    """One attachment. `count` counts text, and `in_result` says that a tool returned the attachment."""
    if media.cited:
        count = _with_marks(count)
    if is_text(media):
        return count(bytes_of(media).decode(errors="replace")) + Count(*rates.text_file) + FRAMING
    found = inspect(media) if media.data else Contents()
    if media.kind == "image" or found.pixels:
        price = _image(rates.images, found.pixels, media.detail)
    elif found.text is not None:
        price = _sampled_text(found.text, count).at(EXTRACTED) + Count(*rates.text_file)
    elif media.kind == "file":
        usual_detail = rates.pages.in_result if in_result else "medium"
        price = _pdf(found, rates, count, media.detail or usual_detail)
    else:
        price = _seconds(found, media.kind) * (rates.audio if media.kind == "audio" else rates.video)
    return price.at(MARGIN) + FRAMING


def _with_marks(count: CountText) -> CountText:
    return lambda text: count(text) + citations.marks(text)


def _seconds(found: Contents, kind: str) -> Count:
    if found.seconds:
        return Count(found.seconds, math.ceil(found.seconds))
    return SECONDS_A_BYTE[kind] * found.size if found.size else UNSEEN_SECONDS


def _sampled_text(sample: TextSample, count: CountText) -> Count:
    return count(sample.text) * sample.scale


def _pdf(found: Contents, rates: MediaRates, count: CountText, detail: str) -> Count:
    """By its pages. A file that could not be read is priced as a PDF of its size."""
    rule = rates.pages
    picture = Count(*rule.picture) if rule.picture else _image(rates.images, LETTER_PAGE, detail)

    def price(page: PdfPage) -> Count:
        text = sum((_sampled_text(sample, count) for sample in page.texts), NOTHING)
        shown = page.has_pictures or rule.always_pictured
        return text.at(Count(*rule.text)) + (picture if shown else NOTHING)

    if found.pages:
        pages = Count(found.pages, found.pages)
    else:
        pages = Count(*map(max, PAGES_A_BYTE * found.size, UNSEEN_PAGES))
    prices = [price(page) for page in found.sample] or [PAGE_TEXT.at(Count(*rule.text)) + picture]
    each = sum(prices, NOTHING) * (1 / len(prices))
    if found.pages > len(prices):  # Any page that was not read may be like the fullest that was.
        each = Count(each.estimate, max(price.upper for price in prices))
    return pages.at(each + Count(*rule.each)) + Count(*rule.once)


def _image(rule: ImageRates, pixels: tuple[int, int] | None, detail: str) -> Count:
    detail = detail.lower().removeprefix("media_resolution_")
    if pixels:
        return _image_of_size(rule, *pixels, detail)
    likely, large = _image_of_size(rule, *LIKELY_IMAGE, detail), _image_of_size(rule, *LARGE_IMAGE, detail)
    return Count(likely.estimate, large.upper)


def _image_of_size(rule: ImageRates, width: float, height: float, detail: str) -> Count:
    if rule.tiling is Tiling.GRID:
        cells = _GRID_BY_DETAIL.get(detail, rule.most)
        across, down = math.sqrt(cells * width / height), math.sqrt(cells * height / width)
        return Count(min(cells, max(1, int(across)) * max(1, int(down))), cells)
    if rule.tiling is Tiling.CROPS:
        # Google documents a price for each crop, but the recorded bills are for one.
        side = rule.side if max(width, height) <= 384 else min(rule.side, max(256, min(width, height) / 1.5))
        return Count(rule.each, rule.each * min(rule.most, _squares(width, height, side)))
    if rule.tiling is Tiling.TILES:
        scale = min(1, 2048 / max(width, height), 768 / min(width, height))
        width, height = max(1, round(width * scale)), max(1, round(height * scale))
        most = 0 if detail == "low" else rule.most
    else:
        most = max(rule.most, 10_000) if detail == "original" and rule.side == 32 else rule.most
    tokens = rule.base + rule.each * min(most, _squares(width, height, rule.side))
    return Count(tokens, tokens)


def _squares(width: float, height: float, side: float) -> int:
    return math.ceil(width / side) * math.ceil(height / side)
