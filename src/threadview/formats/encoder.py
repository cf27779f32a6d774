"""Turn the pieces of a view back into messages of the caller's format."""

import operator
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from threadview.formats import markers
from threadview.formats.decoder import Decoder
from threadview.formats.format import Outgoing, Source
from threadview.formats.objects import RawMessages
from threadview.thread.piece import Piece

_PIECES_PER_CHUNK = 16


class _Chunk(NamedTuple):
    """Some consecutive pieces of a view, and all that decides how they are written."""

    pieces: Sequence[Piece]
    sources: list[Source]


class Encoder:
    """Remembers which stretches of a view were the stored messages unchanged, to skip them next time."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._as_stored: dict[int, _Chunk] = {}
        """The last view's chunks that came out just as they are stored, by where in it they start."""

    def encode(self, messages: RawMessages, pieces: Sequence[Piece], beside: Sequence[Any] = ()) -> list[Any]:
        """The decoder has read `messages`. `beside` is whatever else may hold cache markers."""
        decoder, encoded = self._decoder, self._encode_chunks(messages, pieces)
        if not decoder.markers:
            return encoded
        if (lost := _lost_marker(decoder, messages, pieces)) is not None:
            encoded = markers.with_last_marked(encoded, lost, decoder.format.text_type)
        spare = markers.MOST_MARKERS - markers.count_limited(beside)
        if sum(map(len, decoder.markers.values())) > spare:
            encoded = markers.without_oldest_markers(encoded, markers.count_limited(encoded) - spare)
        return encoded

    def _encode_chunks(self, messages: RawMessages, pieces: Sequence[Piece]) -> list[Any]:
        if len(pieces) <= _PIECES_PER_CHUNK:
            self._as_stored = {}
            return self._write(messages, pieces)
        sources = self._decoder.sources
        encoded: list[Any] = []
        known, self._as_stored = self._as_stored, {}
        for start, own in _chunks(pieces):
            first, last = own[0].position, own[-1].position
            chunk = _Chunk(own, [] if first is None or last is None else sources[first : last + 1])
            stored = messages[chunk.sources[0].start : chunk.sources[-1].stop] if chunk.sources else ()
            written = stored if known.get(start) == chunk else self._write(messages, own)
            if written is stored or (len(written) == len(stored) and all(map(operator.is_, written, stored))):
                self._as_stored[start] = chunk
            encoded += written
        return encoded

    def _write(self, messages: RawMessages, pieces: Sequence[Piece]) -> list[Any]:
        sources = self._decoder.sources
        outgoing = [
            (piece.entry, None if piece.position is None else sources[piece.position]) for piece in pieces
        ]
        return self._decoder.format.encode(messages, outgoing)


def _chunks(pieces: Sequence[Piece]) -> Iterator[tuple[int, Sequence[Piece]]]:
    """Each chunk and its start. One ends before a reply, so that a call stays with its results."""
    start = 0
    while start < len(pieces):
        stop = start + _PIECES_PER_CHUNK
        while stop < len(pieces) and not _begins_reply(pieces[stop - 1], pieces[stop]):
            stop += 1
        yield start, pieces[start:stop]
        start = stop


def _begins_reply(before: Piece, piece: Piece) -> bool:
    return piece.entry.role == "assistant" and before.entry.role != "assistant"


def _lost_marker(decoder: Decoder, messages: RawMessages, pieces: Sequence[Piece]) -> markers.Marker | None:
    """The thread's last cache marker, if the view lacks it and so would go uncached."""
    last = max(decoder.markers)
    if decoder.sources[decoder.entries_of(last).start].entry.role == "system":
        return None
    own: list[Outgoing] = []
    for piece in reversed(pieces):
        source = None if piece.position is None else decoder.sources[piece.position]
        if source is not None and source.start <= last < source.stop:
            own.insert(0, (piece.entry, source))
        elif own:
            break
    is_sent = any(map(markers.markers_in, decoder.format.encode(messages, own)))
    return None if is_sent else decoder.markers[last][-1]
