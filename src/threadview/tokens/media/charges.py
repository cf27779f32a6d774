"""Learn from a bill what a file costs that could not be read, such as a linked PDF."""

from collections.abc import Iterable, Sequence

from threadview.thread.entry import Entry, Media, digest
from threadview.tokens.media.contents import inspect, is_text
from threadview.tokens.units import Count

Charges = tuple[tuple[str, Count], ...]
"""For some files, by `key_of`, the tokens that each was billed beyond the guess at its price."""

REMEMBERED = 64


def key_of(media: Media) -> str:
    """A fingerprint, so that the state holds no address, which may have a secret in it."""
    return f"{digest(media.data or media.url):x}"


def unread_files(entries: Iterable[Entry]) -> list[str]:
    """The keys of the files whose price is a guess. An image is not one: it is bounded as a large image."""
    attached = (media for entry in entries for media in entry.media)
    return [key_of(media) for media in attached if media.kind != "image" and not _was_read(media)]


def _was_read(media: Media) -> bool:
    if not media.data:
        return False
    found = inspect(media)
    return is_text(media) or bool(found.pixels or found.seconds or found.sample or found.text)


def charged(charges: Charges, files: Sequence[str], excess: Count) -> Charges:
    """`charges`, with `excess` shared equally among `files`."""
    known = dict(charges)
    for key in files:
        share = excess * (1 / len(files))
        known[key] = known.pop(key) + share if key in known else share
    return tuple(known.items())[-REMEMBERED:]
