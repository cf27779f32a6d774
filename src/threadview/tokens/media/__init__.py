"""Price images, documents, audio and video by what their files say. Nothing is ever fetched."""

from threadview.tokens.media.charges import Charges, charged, key_of, unread_files
from threadview.tokens.media.contents import longest_side, pages_of
from threadview.tokens.media.prices import count_media

__all__ = ["Charges", "charged", "count_media", "key_of", "longest_side", "pages_of", "unread_files"]
