"""What a question asks for: its words, whom and when it is about, and whether it asks anything at all."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from threadview.recall import dates
from threadview.recall.terms import STOP_WORDS, stems, words
from threadview.recall.words import ASKING, POINTING
from threadview.thread.entry import Entry

_ASKING = frozenset(stems(words(ASKING)))
_POINTING = frozenset(words(POINTING))
_ASKS = re.compile(
    r"[?？؟]|吗|什么|哪|谁|多少|[すた]か|(?:^|[.!,:]\s+|\b(?:and|please|so) )(?:wh(?:at|en|ere|ich|o|y)|how"
    r"|did|(?:do|am|have|was) (?:i|we|you)|does|remind|tell|list|summari[sz]e|recap|recall|describe|give me)\b"
)
_CONTINUES = re.compile(r"\W*(?:and|but|also|(?:what|how) about)\b|那|它|他|她|这个|それ|その")
_ASSISTANT = re.compile(r"\b(?:did|had|have) you\b|\byou(?:'ve)? (?:\w+ed|said|told|gave|wrote|made|found)\b")
_LOOKS_BACK = re.compile(
    r"\b(?:(?:did|have|had|was|were) (?:i|we)|(?:i|we) (?:\w+ed|said|told|gave|chose)|remind me|you remember"
    r"|earlier|so far|our (?:conversation|chat|discussion|session)s?)\b"
)
_WHEN = re.compile(r"\b(?:when|how long|(?:what|which) (?:date|day|time|month|year)|days|weeks|months)\b")
_AMOUNT = re.compile(r"\b(?:how (?:many|much|long|old)|when)\b")


class Question(NamedTuple):
    stems: list[bytes]
    """In order, with repeats."""
    follows: str
    """For a follow-up, the gist of the turn before."""
    context: list[bytes]
    """The stems of `follows`."""
    speakers: list[int]
    """Those it names."""
    about: Literal["user", "assistant", None]
    """Whose words it is after, if it names nobody."""
    periods: list[dates.Days]
    asks: bool
    looks_back: bool
    """Whether it refers to the conversation itself."""
    wants_time: bool
    wants_figure: bool


def ends(text: str, length: int = 600) -> str:
    """Whoever pastes a document puts the question before it or after it."""
    return text if len(text) <= 2 * length else f"{text[:length]}\n{text[-length:]}"


def content(text: str) -> list[bytes]:
    """The stems that are worth looking for."""
    found = stems([word for word in words(ends(text)) if word not in STOP_WORDS])
    return [stem for stem in found if stem not in _ASKING] or found


def read(text: str, entries: Sequence[Entry], before: int, speakers: Mapping[str, int]) -> Question:
    text = ends(text).strip()
    lower, said = text.lower(), set(words(text))
    named, own = [], content(text)
    for name, first in speakers.items():
        parts = words(name)
        if first < before and parts and said.issuperset(parts[:1] if " " in name else parts):
            if capitalised := parts[0].decode().capitalize() in text:
                # People seldom say their own names, so as a search term it would find the wrong speaker.
                own = [stem for stem in own if stem not in stems(parts)]
            if capitalised or parts[0] not in STOP_WORDS:
                named.append(first)

    about: Literal["user", "assistant", None] = None
    if not named and _ASSISTANT.search(lower):
        about = "assistant"
    elif not named and not said.isdisjoint((b"i", b"my", b"me")):
        about = "user"

    asks = bool(_ASKS.search(lower))
    short = len(set(own)) <= (6 if not lower.isascii() else 3)
    follows = asks and short and not named and (not own or said & _POINTING or _CONTINUES.match(lower))
    last_turn = _last_turn(entries, before) if follows else ""
    recent = entries[max(before - 20, 0) : before + 1]
    now = next((at for entry in reversed(recent) if (at := dates.moment(entry.timestamp))), 0)
    periods = dates.named(lower, int(now)) if now else []
    return Question(
        stems=own,
        follows=last_turn,
        context=content(last_turn) if last_turn else [],
        speakers=named,
        about=about,
        periods=periods,
        asks=asks,
        looks_back=bool(named or about == "assistant" or _LOOKS_BACK.search(lower)),
        wants_time=bool(periods or _WHEN.search(lower)),
        wants_figure=bool(_AMOUNT.search(lower)),
    )


def _last_turn(entries: Sequence[Entry], before: int) -> str:
    """The user's last message, and how the reply to it opens."""
    reply = ""
    for entry in reversed(entries[max(before - 100, 0) : before]):
        if entry.role == "user":
            return f"{ends(entry.text, 100)}\n{reply}"
        if entry.role == "assistant" and not reply:
            reply = entry.text[:120]
    return reply
