"""Request bodies: from bytes and back, with nothing changed on the way."""

import json
from typing import NoReturn

import orjson
import pydantic_core

from threadview import compression
from threadview.errors import UnreadableBody
from threadview.formats.objects import JsonObject
from threadview.proxy.refusals import Refusal

LARGEST = 128 * 2**20
DEEPEST = 200
"""The limit of pydantic's parser."""


def too_large() -> Refusal:
    return Refusal(
        413,
        f"The request is larger than {LARGEST // 2**20} MiB. Upload large files to the provider, and refer "
        "to them by id.",
    )


def decompress(raw: bytes, encoding: str) -> bytes:
    """`encoding` is the request's `Content-Encoding`. The limit on size holds for what comes out."""
    if encoding == "identity":
        return raw
    if encoding not in compression.PACKERS:
        raise UnreadableBody("The body is compressed, but not with gzip or zstd. Set the client to use one.")
    try:
        plain = compression.unpack(raw, encoding, LARGEST)
    except compression.DAMAGED:
        raise UnreadableBody(f"The body is not valid {encoding}.") from None
    if len(plain) > LARGEST:
        raise too_large()
    return plain


def parse_object(raw: bytes) -> JsonObject:
    if not isinstance(body := parse(raw), dict):
        raise UnreadableBody("The body is not a JSON object.")
    return body


def parse(raw: bytes) -> object:
    try:
        # Not orjson, which rounds integers beyond 64 bits: a tool's arguments must go on as they came.
        return pydantic_core.from_json(raw, allow_inf_nan=False, cache_strings="keys")
    except ValueError as error:
        if "recursion limit" in str(error):
            raise _too_deep() from None
        return _parse_leniently(raw)


def encode(body: JsonObject) -> bytes:
    try:
        return orjson.dumps(body)
    except orjson.JSONEncodeError:  # A huge integer or a lone surrogate.
        return json.dumps(body, separators=(",", ":")).encode()


def _parse_leniently(raw: bytes) -> object:
    """JavaScript clients cut long text in the middle of a character, which only this parser accepts."""
    try:
        return json.loads(raw, parse_constant=_not_json)
    except RecursionError:
        raise _too_deep() from None
    except ValueError:
        raise UnreadableBody("The body is not JSON.") from None


def _not_json(constant: str) -> NoReturn:
    raise ValueError(constant)


def _too_deep() -> Refusal:
    return Refusal(400, f"The request is nested more than {DEEPEST} levels deep. Flatten it.")
