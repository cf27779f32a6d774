"""The edge of the library: each provider's way of writing a request, read into entries and written back."""

from threadview.formats.decoder import MESSAGES, Decoder, decode_thread, read
from threadview.formats.encoder import Encoder
from threadview.formats.format import BodyFormat, Format, Outgoing, RequestParts, Source
from threadview.formats.known import FORMATS, format_named, format_of, held_history, is_overflow, read_usage
from threadview.formats.objects import fields_of, is_langchain
from threadview.formats.usage import Usage

__all__ = [
    "FORMATS",
    "MESSAGES",
    "BodyFormat",
    "Decoder",
    "Encoder",
    "Format",
    "Outgoing",
    "RequestParts",
    "Source",
    "Usage",
    "decode_thread",
    "fields_of",
    "format_named",
    "format_of",
    "held_history",
    "is_langchain",
    "is_overflow",
    "read",
    "read_usage",
]
