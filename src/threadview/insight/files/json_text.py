"""Reading JSON and JSON Lines, with errors that give the place."""

import codecs
import json
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast

from threadview import compression
from threadview.errors import InvalidInput

MOST_BYTES = 256 * 2**20
MOST_DEPTH = 100
MOST_BROKEN_LINES = 20

_NOT_BLANK = re.compile(r"[^\s\ufeff\0]")  # `cat` leaves a BOM at each seam, and a power cut leaves zeros.
_WHOLE_LINE = re.compile(r'\{ *"[^\n]*[\r\n]+(\{|\Z)')
_RECORD_LINE = re.compile(r"\{[^\r\n]*+(?=[\r\n\0]*+(?:\{|\Z))")
_DECODER = json.JSONDecoder()
_ZIP = b"PK\3\4"
_EXPORTED = re.compile(r"(?:.*/)?conversations[-\d]*\.json")
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_LAST_COMMA = re.compile(r",\s*([]}])")
_CUT_SHORT = "the JSON stops before it is complete. It may have been cut short; save it again."
_TOO_DEEP = f"it is nested more than {MOST_DEPTH} levels deep. Flatten or remove that part."


class JsonValue(NamedTuple):
    """One value in a file, and the line on which it starts."""

    line: int
    data: Any


class BrokenLine(NamedTuple):
    """A line of JSON Lines that was not written to its end."""

    line: int
    error: InvalidInput


def without_packing(path: Path) -> Path:
    """The path that a compressed file has once it is unpacked. Any other path stays as it is."""
    return path.with_suffix("") if path.suffix.lower() in (".gz", ".zst") else path


def read_text(source: Path | BinaryIO, name: str) -> str:
    """The text of a file in UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    return _decoded(_read_bytes(source, name), name, final=True)


def read_json_text(source: Path | BinaryIO, name: str) -> str:
    """`read_text` for a file that may be compressed, be a zipped export, or stop within a character."""
    if isinstance(source, Path) and source.suffix.lower() == ".zip":  # Its pictures may be over the limit.
        return _unzipped(source, name)
    data = _read_bytes(source, name)
    if data.startswith(_ZIP):
        return _unzipped(BytesIO(data), name)
    if data.startswith((_GZIP, _ZSTD)):
        data = _unpacked(data, name)
    return _decoded(data, name, final=False)


def _too_large(name: str) -> InvalidInput:
    return InvalidInput(f"{name} is over the limit of {MOST_BYTES // 2**20} MB. Split it into smaller files.")


def _read_bytes(source: Path | BinaryIO, name: str) -> bytes:
    try:
        if isinstance(source, Path) and source.stat().st_size > MOST_BYTES:
            raise _too_large(name)
        with source.open("rb") if isinstance(source, Path) else source as stream:
            data = stream.read(MOST_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"Cannot read {name}: {error.strerror}. Check the path.") from None
    if len(data) > MOST_BYTES:
        raise _too_large(name)
    return data


def _decoded(data: bytes, name: str, *, final: bool) -> str:
    try:
        return codecs.getincrementaldecoder(json.detect_encoding(data))().decode(data, final)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidInput(
            f"{name}, line {line}: the byte {error.object[error.start]:#04x} is not {error.encoding.upper()} "
            "text. Save the file as UTF-8."
        ) from None


def _unpacked(data: bytes, name: str) -> bytes:
    """Codex can compress its older sessions with zstd."""
    try:
        unpacked = compression.unpack(data, "gzip" if data.startswith(_GZIP) else "zstd", MOST_BYTES)
    except compression.DAMAGED as error:
        raise InvalidInput(f"Cannot unpack {name}: {error}. Copy it again from its source.") from None
    if len(unpacked) > MOST_BYTES:
        raise _too_large(f"What {name} holds")
    return unpacked


def _unzipped(source: Path | BinaryIO, name: str) -> str:
    """An export has its conversations in one file or in several numbered ones, beside its pictures."""
    try:
        with zipfile.ZipFile(source) as archive:
            members = [member for member in archive.infolist() if _EXPORTED.fullmatch(member.filename)]
            if sum(member.file_size for member in members) > MOST_BYTES:
                raise _too_large(f"What {name} holds")
            texts = [read_text(cast(BinaryIO, archive.open(member)), name) for member in members]
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InvalidInput(f"Cannot unzip {name}: {error}. Check the path, or download it again.") from None
    if not texts:
        raise InvalidInput(f"{name} has no conversations.json. Unzip it, and name a file or the folder.")
    return "\n".join(texts)


def parse(text: str, name: str) -> Iterator[JsonValue]:
    """Each JSON value in `text`: the only one, or one a line."""
    return unbroken(scan(text, name))


def unbroken(scanned: Iterable[JsonValue | BrokenLine]) -> Iterator[JsonValue]:
    for value in scanned:
        if isinstance(value, BrokenLine):
            raise value.error
        yield value


def scan(text: str, name: str) -> Iterator[JsonValue | BrokenLine]:
    """`parse`, but going on after a broken line, which a program that is stopped leaves in its log."""
    start, end, line, broken = 0, 0, 1, 0
    while found := _NOT_BLANK.search(text, end):
        start, line = found.start(), line + text.count("\n", start, found.start())
        try:
            data, end = _value_at(text, start, name, line)
        except json.JSONDecodeError as error:
            explained = _explained(error, start, name, line)
            broken += 1
            if broken > MOST_BROKEN_LINES or not (record := _RECORD_LINE.match(text, start)):
                raise explained from None
            end = record.end()
            yield BrokenLine(line, explained)
        else:
            yield JsonValue(line, data)
    if not end:
        raise InvalidInput(f"{name} is empty. It should hold JSON or JSON Lines.")


def _value_at(text: str, start: int, name: str, line: int) -> tuple[Any, int]:
    try:
        data, end = _DECODER.raw_decode(text, start)
    except json.JSONDecodeError:
        raise
    except RecursionError:
        raise InvalidInput(f"{name}, line {line}: {_TOO_DEEP}") from None
    except ValueError:
        raise InvalidInput(f"{name}, line {line}: a number has too many digits. Quote it.") from None
    if _is_too_deep(data):
        raise InvalidInput(f"{name}, line {line}: {_TOO_DEEP}")
    return data, end


def _explained(error: json.JSONDecodeError, start: int, name: str, line: int) -> InvalidInput:
    # The decoder reads on past a line that was cut short, and would blame the next.
    if error.lineno > line and _WHOLE_LINE.match(error.doc, start):
        return InvalidInput(f"{name}, line {line}: {_CUT_SHORT}")
    return InvalidInput(f"{name}, line {error.lineno}, column {error.colno}: {_fault(error)}")


def _fault(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos : error.pos + 20]
    if not _NOT_BLANK.search(error.doc, error.pos) or error.msg.startswith("Unterminated"):
        return _CUT_SHORT
    if rest[0] in "\r\n":
        return "a string is still open at the end of the line. Close it, or write the line break as \\n."
    # Python 3.13 points at the comma, and earlier ones at the bracket.
    comma = _LAST_COMMA.match(error.doc, error.doc.rfind(",", 0, error.pos + 1))
    if comma and comma.end() > error.pos:
        return f"JSON allows no comma before {comma[1]!r}. Remove it."
    if rest.startswith(("//", "/*")):
        return "JSON allows no comments. Remove it."
    if rest.startswith("```"):
        return "a Markdown fence is not JSON. Remove the lines that start with ```."
    cause = error.msg.removesuffix(" at")
    return f"not valid JSON: {cause[0].lower()}{cause[1:]} at {rest!r}. Correct it there."


def _is_too_deep(data: object) -> bool:
    level = [data] if isinstance(data, dict | list) else []
    for _ in range(MOST_DEPTH):
        if not level:
            break
        children = (item for each in level for item in (each.values() if type(each) is dict else each))
        level = [item for item in children if type(item) in (dict, list)]
    return bool(level)
