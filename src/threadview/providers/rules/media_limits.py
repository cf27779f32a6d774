"""Providers limit the bytes and the images of a request, and Anthropic the size of each image.

When a request would pass a limit, its oldest attachments go until it is at half of it. They then stay gone
while the thread grows, so that the prompt cache breaks once and not on every call. That needs no state: the
same messages always reach the limit at the same places.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from threadview.providers.traits import UNCAPPED, Caps
from threadview.thread.entry import Media
from threadview.thread.piece import Piece

_REASON = "its attachments would pass the provider's limit on images, pages or bytes"
_BYTES_PER_TOKEN = 6  # Of text in JSON, with room for escapes.


class _Size(NamedTuple):
    side: float
    """An image's longest side, in pixels."""
    bytes: int
    """As it is sent, in base64."""
    pages: int

    def is_refused_alone(self, caps: Caps) -> bool:
        return self.side > caps.side or self.bytes > caps.bytes or self.pages > caps.images


class _Attachment(NamedTuple):
    position: int | None
    number: int
    """Within its message."""
    bytes: int
    is_image: bool
    is_large: bool
    pages: int


class _Load:
    """The attachments that are kept so far, oldest first, and their totals."""

    def __init__(self, caps: Caps) -> None:
        self._caps = caps
        self.kept: deque[_Attachment] = deque()
        self._bytes = self._images = self._large = self._pages = 0

    def add(self, attachment: _Attachment) -> None:
        self.kept.append(attachment)
        self._count(attachment, 1)

    def drop_oldest(self) -> _Attachment:
        self._count(attachment := self.kept.popleft(), -1)
        return attachment

    def exceeds(self, share: float, other_bytes: float) -> bool:
        """Whether the attachments take more than `share` of what some limit leaves for them."""
        caps = self._caps
        images = min(caps.images, caps.few_images) if self._large else caps.images
        return (
            self._images > images * share
            or self._images + self._pages > caps.images * share
            or self._bytes > max(caps.bytes - other_bytes, 0) * share
        )

    def _count(self, attachment: _Attachment, sign: int) -> None:
        self._bytes += sign * attachment.bytes
        self._images += sign * attachment.is_image
        self._large += sign * attachment.is_large
        self._pages += sign * attachment.pages


def within(
    steps: list[Sequence[Piece]],
    tokens: Sequence[float],
    caps: Caps,
    longest_side: Callable[[Media], float],
    pages_of: Callable[[Media], int],
) -> list[Sequence[Piece]]:
    """`steps` with only the attachments that the provider takes. `tokens` is the request up to each one."""
    load = _Load(caps)
    dropped: dict[int | None, set[int]] = {}
    for step, tokens_so_far in zip(steps, tokens, strict=True):
        for piece in step:
            for number, media in enumerate(piece.entry.media):
                size = _size_of(media, caps, longest_side, pages_of)
                if size.is_refused_alone(caps):
                    dropped.setdefault(piece.position, set()).add(number)
                    continue
                is_image, is_large = media.kind == "image", size.side > caps.side_of_many
                load.add(_Attachment(piece.position, number, size.bytes, is_image, is_large, size.pages))
        for attachment in _shed(load, step, tokens_so_far * _BYTES_PER_TOKEN):
            dropped.setdefault(attachment.position, set()).add(attachment.number)
    return [_step_without(step, dropped) for step in steps] if dropped else steps


def has_lost_attachments(piece: Piece) -> bool:
    return _REASON in piece.reason


def _size_of(
    media: Media, caps: Caps, longest_side: Callable[[Media], float], pages_of: Callable[[Media], int]
) -> _Size:
    """Finding the side or the pages means reading the file, so each is 0 unless the provider limits it."""
    return _Size(
        side=longest_side(media) if media.kind == "image" and caps.side != UNCAPPED.side else 0,
        bytes=len(media.data) * 4 // 3 if isinstance(media.data, bytes) else len(media.data),
        pages=pages_of(media) if media.kind == "file" and caps.counts_pages else 0,
    )


def _shed(load: _Load, newest: Sequence[Piece], other_bytes: float) -> list[_Attachment]:
    """Past a limit, drop the oldest down to half of it. The newest step loses only what it must."""
    gone: list[_Attachment] = []
    if load.exceeds(1, other_bytes):
        own = {piece.position for piece in newest}
        while load.kept and load.exceeds(1 if load.kept[0].position in own else 0.5, other_bytes):
            gone.append(load.drop_oldest())
    return gone


def _step_without(step: Sequence[Piece], dropped: dict[int | None, set[int]]) -> Sequence[Piece]:
    """`dropped` has, for each message's position, the numbers of the attachments that go."""
    if not any(piece.position in dropped for piece in step):
        return step
    return [_without(piece, dropped.get(piece.position)) for piece in step]


def _without(piece: Piece, numbers: set[int] | None) -> Piece:
    if not numbers:
        return piece
    media = tuple(item for number, item in enumerate(piece.entry.media) if number not in numbers)
    text = f"{piece.entry.text}\n[{len(numbers)} attachment(s) left out]".lstrip("\n")
    return piece.repaired(_REASON, text=text, media=media)
