"""Read what a file's price depends on, with bounded work, whatever the file holds."""

import base64
import re
import threading
import zipfile
from collections.abc import Collection

import cachetools

from threadview.thread import caches
from threadview.thread.entry import Media, digest
from threadview.tokens.media.found import Contents, TextSample
from threadview.tokens.media.timed import OutOfTime, TimedFile

_TEXT_FORMATS = ("csv", "html", "json", "md", "txt", "xml", "yaml")
_LONGEST_SIDE = 1_000_000
_LEAST_BYTES_A_SECOND = 20
"""A header that claims a longer duration than this allows is a placeholder, or is damaged."""
_OFFICE_TEXT = re.compile(
    r"word/(document|footnotes)\.xml|xl/(sharedStrings|worksheets/\w+)\.xml|ppt/slides/\w+\.xml|content\.xml"
)
_OFFICE_BYTES = 1_000_000
_TAGS = re.compile(r"(?:<[^<>]*>)+")


class _Inspected:
    """What the latest files were found to hold. That includes text, so deleting any thread empties it."""

    def __init__(self) -> None:
        self.files: cachetools.LRUCache[object, Contents] = cachetools.LRUCache(128)
        self.lock = threading.Lock()
        caches.register(self)

    def forget(self, threads: Collection[str]) -> None:
        with self.lock:
            self.files.clear()


_INSPECTED = _Inspected()


def is_text(media: Media) -> bool:
    """Whether this is an inline file of plain text."""
    is_plain = media.mime.startswith("text/") or media.mime.endswith(_TEXT_FORMATS)
    return is_plain and media.kind == "file" and bool(media.data)


def bytes_of(media: Media) -> bytes:
    try:
        return base64.b64decode(media.data + "==", "-_") if isinstance(media.data, str) else media.data
    except ValueError:
        return bytes(len(media.data) * 3 // 4)


@cachetools.cached(_INSPECTED.files, lambda media: (media.kind, digest(media.data)), _INSPECTED.lock)
def inspect(media: Media) -> Contents:
    """What can be read of an inline file. Of a damaged one, that is only its size."""
    data = bytes_of(media)
    try:
        return _read(media.kind, data)._replace(size=len(data))
    except (Exception, OutOfTime):  # The parsers raise many kinds of error on a damaged file.
        return Contents(len(data))


@cachetools.cached(cachetools.LRUCache(4_096), lambda media: hash(media.data), threading.Lock())
def longest_side(media: Media) -> int:
    """Of an inline image, in pixels; 0 if it cannot be read."""
    return max(inspect(media).pixels or (0,)) if media.data else 0


@cachetools.cached(cachetools.LRUCache(4_096), lambda media: hash(media.data), threading.Lock())
def pages_of(media: Media) -> int:
    """Of an inline PDF; 0 for any other file."""
    return inspect(media).pages if media.data else 0


def _read(kind: str, data: bytes) -> Contents:
    file = TimedFile(data)
    if kind in ("audio", "video"):
        return Contents(seconds=_seconds(file, data))
    if data.startswith(b"PK\x03\x04"):
        return Contents(text=_office_text(file))
    if b"%PDF" in data[:1024]:
        from threadview.tokens.media.pdf import read_pdf

        return read_pdf(file)
    import imagesize  # type: ignore[import-untyped]

    width, height = imagesize.get(file)
    return Contents(pixels=(width, height) if all(1 <= n <= _LONGEST_SIDE for n in (width, height)) else None)


def _seconds(file: TimedFile, data: bytes) -> float | None:
    from tinytag import TinyTag

    tag = TinyTag.get(file_obj=file, tags=False)
    if data.startswith(b"RIFF") and tag.samplerate and tag.channels and (tag.bitdepth or 0) >= 8:
        # A WAV that was written as a stream gives its length as 0 or as the largest number that fits.
        by_size = len(data) / (tag.samplerate * tag.channels * (tag.bitdepth or 0) / 8)
        return min(tag.duration or by_size, by_size)
    return tag.duration if tag.duration and 0 < tag.duration <= len(data) / _LEAST_BYTES_A_SECOND else None


def _office_text(file: TimedFile) -> TextSample | None:
    """The text of a Word, Excel, PowerPoint or OpenDocument file, which is a zip archive of XML."""
    with zipfile.ZipFile(file) as archive:
        parts = [part for part in archive.infolist() if _OFFICE_TEXT.fullmatch(part.filename)]
        xml = b""
        for part in parts:
            # Office files use no other method, and Python unpacks the others without a limit.
            if len(xml) < _OFFICE_BYTES and part.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                with archive.open(part) as stream:
                    xml += stream.read(min(_OFFICE_BYTES - len(xml), _OFFICE_BYTES // min(len(parts), 20)))
    if not xml:
        return None
    whole_size = sum(part.file_size for part in parts)
    return TextSample(_TAGS.sub(" ", xml.decode(errors="replace")), scale=whole_size / len(xml))
