"""Unpack gzip or zstd, up to a limit, for the proxy's requests and for saved sessions."""

import gzip
import io
import zlib
from collections.abc import Callable
from typing import Any

import zstandard

PACKERS: dict[str, Callable[[io.BytesIO], Any]] = {
    "gzip": gzip.open,
    "zstd": lambda file: zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True),
}
DAMAGED = (OSError, EOFError, zlib.error, zstandard.ZstdError)
"""What `unpack` raises for data that is not valid."""


def unpack(data: bytes, packer: str, most: int) -> bytes:
    """It stops one byte past `most`, so that the caller can tell what is too large without holding it."""
    with PACKERS[packer](io.BytesIO(data)) as file:
        plain: bytes = file.read(most + 1)
    return plain
