"""Tell what a user wrote from what the user quoted or pasted into the same message.

Only the user's own words may be presented to a model as the user's wishes. Marked quotations are found in any
language; unmarked ones are found by the words that introduce them, in English, or by a colon. In doubt, text
counts as pasted: it can still be shown and recalled, and only loses the user's authority.
"""

import re
from typing import NamedTuple

_SHORTEST_QUOTATION = 20  # In characters. Shorter ones are names and terms: Call me "Sam".
_LENGTH = rf"{{{_SHORTEST_QUOTATION},2000}}"
_QUOTED = rf"{_LENGTH}+"  # Only after a class: before Python 3.11.5 a possessive group can fail to match.

_MARKED = re.compile(
    r"(?P<fence>`{3,}+|~{3,}+|\"{3,}+|'{3,}+).*?(?:(?P=fence)|\Z)"
    r"|^[ \t]*+>[^\n]*"
    r"|^<(?P<tag>[A-Za-z][\w-]*+)(?: [^<>\n]*+)?>.*?(?:</(?P=tag)>|\Z)"
    r"|<(?P<inline>[A-Za-z][\w-]{0,40}+)>[^<]*+</(?P=inline)>"
    rf"|(?<!\w)\"(?=\S)[^\"]{_QUOTED}\""
    rf"|(?<!\w)['‘](?=\w)(?>(?:[^'‘’\n]|(?<=\w)['’](?=\w)){_LENGTH})['’]"
    rf"|[“„][^“”„]{_QUOTED}[”“]|«[^«»]{_QUOTED}»|「[^「」]{_QUOTED}」",
    re.DOTALL | re.MULTILINE,
)

# The first line of a letter, a forwarded message or a transcript.
_DOCUMENT_START = re.compile(
    r"^[ \t]*+(?:(?:From|To|Subject|Sent|Cc|Reply-To): \S"
    r"|Dear [^\n,:]{1,60}[,:]"
    r"|On [^\n]{5,120} wrote:"
    r"|[-=_* ]*+(?:Begin forwarded|Forwarded|Original) message"
    r"|\[[\d/.,: -]{4,24}(?:[AP]M)?\] [^\n:]{1,40}:)"
    r"|(?<=\n)(?:(?:Hi|Hello|Hey)\b[^\n,.?!]{0,40}[,!]|[-=_*]{3,}+)[ \t\r]*+$",
    re.IGNORECASE | re.MULTILINE,
)

# Not "file", "log" or "comment": "fix this file" is usually followed by more of the user's own words.
_DOCUMENT = (
    r"(?:e-?mail|mail|message|letter|text|sms|article|page|post|review|document|ticket|transcript|note|memo"
    r"|notice|contract|policy|paragraph|passage|excerpt)s?"
)
_PRESENTS = re.compile(
    r"\b(?=\w)(?:"  # Each wording starts a word. Testing that once makes the search several times faster.
    rf"(?:this|these|following|attached|here(?:['’]s| is| are)) (?:[\w'’-]++ ){{0,2}}{_DOCUMENT}\b"
    rf"|{_DOCUMENT} (?:below|above)\b|the above\b"
    r"|(?:summari[sz]e|translate|proofread|rewrite|paraphrase|reply to|respond to|look at|read|think of"
    r"|make of|got|received|found|pasted?|sent me) (?:this|these|the following)\b"
    r"|(?:is|does) this\b[^\n.?!]{0,80}\?"
    r"|(?<!\bI )(?:wrote|writes|says|said|reads|replied|told me)(?:,| that\b)"
    r")",
    re.IGNORECASE,
)
_REPORTS = re.compile(
    r"\b(?:wrote|writes|says|said|reads|replied|told me|sent me|fwd?|translate|summari[sz]e|proofread)$",
    re.IGNORECASE,
)
_OWN_LIST = re.compile(
    r"\b(?:I (?:want|need|prefer|would like)|remember|in mind|from now on|going forward|to ?do|always|never"
    r"|do (?:the following|this)|(?<!their )(?<!his )(?<!her )(?<!its )"
    r"(?:rule|preference|requirement|constraint|thing|task|step|change)s?)\b",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"[^\n]+?(?:[.!?:](?=\s|\Z)|[。！？：]|$)", re.MULTILINE)
_REST_OF_LINE = re.compile(r"[^\n]*")
_BLANK = re.compile(r"\s*")


class Part(NamedTuple):
    text: str
    own: bool
    """Whether the user wrote it, as opposed to quoting or pasting it."""


def parts(text: str) -> list[Part]:
    """A user's message, divided by who wrote it. Joined in order, the parts are `text` again."""
    marked = [match.span() for match in _MARKED.finditer(text)]
    start, end = _unmarked_paste(text, marked)
    found: list[Part] = []
    position = 0
    for begin, stop in sorted([*marked, (start, end)]):
        if stop > max(begin, position):
            begin = max(begin, position)
            found += [Part(text[position:begin], own=True), Part(text[begin:stop], own=False)]
            position = stop
    found.append(Part(text[position:], own=True))
    return [part for part in found if part.text]


def own_text(text: str) -> str:
    """What the user wrote in `text`, with a line break wherever something was quoted or pasted."""
    return "\n".join(part.text for part in parts(text) if part.own)


def pasted_text(text: str) -> str:
    """What the user quoted or pasted in `text`."""
    return "\n".join(part.text for part in parts(text) if not part.own)


def _unmarked_paste(text: str, marked: list[tuple[int, int]]) -> tuple[int, int]:
    """The span of a paste with no marks round it. It runs to the end, as nothing says where it stops."""
    outside = _blanked(text, marked)
    document = _DOCUMENT_START.search(outside)
    limit = document.start() if document else len(text)
    marked_starts = {start for start, _ in marked}
    for sentence in _SENTENCE.finditer(outside, 0, limit):
        if not _introduces(
            sentence[0].strip(), ends_line=outside[sentence.end() : sentence.end() + 1] in "\r\n"
        ):
            continue
        start = _after_introduction(text, sentence)
        following = _end_of(_BLANK, text, start)
        if following in marked_starts:
            continue
        if following < len(text):
            return min(start, limit), len(text)
        if not marked and not document and text[: sentence.start()].endswith("\n"):
            # Nothing follows, so it is about the lines before it.
            return 0, sentence.start()
    return limit, len(text)


def _introduces(sentence: str, *, ends_line: bool) -> bool:
    if _PRESENTS.search(sentence):
        return True
    if not sentence.endswith((":", "：")):
        return False
    return bool(_REPORTS.search(sentence[:-1]) or (ends_line and not _OWN_LIST.search(sentence)))


def _after_introduction(text: str, sentence: re.Match[str]) -> int:
    """Where the paste starts: after a colon, else on the next line, else after the sentence."""
    if sentence[0].endswith((":", "：")):
        return sentence.end()
    presents = _PRESENTS.search(sentence[0])
    if presents and presents[0].endswith((",", " that")):
        return sentence.start() + presents.end()
    line_end = _end_of(_REST_OF_LINE, text, sentence.end())
    return line_end if _end_of(_BLANK, text, line_end) < len(text) else sentence.end()


def _blanked(text: str, spans: list[tuple[int, int]]) -> str:
    """`text` with spaces in place of `spans`, so that positions in it stay the same."""
    pieces, position = [], 0
    for start, end in spans:
        pieces += [text[position:start], " " * (end - start)]
        position = end
    return "".join([*pieces, text[position:]])


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start
