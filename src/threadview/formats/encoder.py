"""Turn the pieces of a view back into messages of the caller's format."""

from collections.abc import Sequence
from typing import Any

from threadview.formats import markers
from threadview.formats.decoder import Decoder
from threadview.formats.format import Outgoing
from threadview.thread.piece import Piece


def encode(
    decoder: Decoder, messages: Sequence[Any], pieces: Sequence[Piece], beside: Sequence[Any]
) -> list[Any]:
    """`decoder` has read `messages`. `beside` is whatever else in the request may hold cache markers."""
    sources = decoder.sources
    outgoing = [
        (piece.entry, None if piece.position is None else sources[piece.position]) for piece in pieces
    ]
    encoded = decoder.format.encode(messages, outgoing)
    if not decoder.markers:
        return encoded
    if (lost := _lost_marker(decoder, messages, outgoing)) is not None:
        encoded = markers.with_last_marked(encoded, lost, decoder.format.text_type)
    spare = markers.MOST_MARKERS - markers.count_limited(beside)
    if sum(map(len, decoder.markers.values())) > spare:
        encoded = markers.without_oldest_markers(encoded, markers.count_limited(encoded) - spare)
    return encoded


def _lost_marker(
    decoder: Decoder, messages: Sequence[Any], outgoing: list[Outgoing]
) -> markers.Marker | None:
    """The thread's last cache marker, if the view lacks it and so would go uncached."""
    last = max(decoder.markers)
    if decoder.sources[decoder.entries_of(last).start].entry.role == "system":
        return None
    own: list[Outgoing] = []
    for entry, source in reversed(outgoing):
        if source is not None and source.start <= last < source.stop:
            own.insert(0, (entry, source))
        elif own:
            break
    is_sent = any(map(markers.markers_in, decoder.format.encode(messages, own)))
    return None if is_sent else decoder.markers[last][-1]
