"""Small operations on text that the parts of the record share."""

import re

from threadview.thread.labels import single_line

_WORD = re.compile(r"[\w/~.@-]{4,200}", re.ASCII)
_NOT_A_PLAIN_WORD = re.compile(r"[\d_/@]|\w\.\w|[a-z][A-Z]|^[A-Z]{5,}$|\w-\w+-\w")
_SHOUTED = re.compile(r"[A-Z]{4}(?<!\w[A-Z]{4})[A-Z]*+(?:(?>(?: [A-Z]{2,}+)+)\b|(?=: ))")
"""Words in capitals that are a heading or a caption, and no code such as a booking's."""
_LONG_PATH = re.compile(r"(?<![\w~.@:/-])(?!https?:)[\w~.@:/-]{24,400}(/[\w.@-]+)", re.ASCII)
_LONGEST_LINK = 400
_LINK = re.compile(r"""https?://[^\s"'<>)\]]+""")
_SIDE_OF_A_DIFF = re.compile(r" [ab]/")
_OPAQUE = re.compile(r"[A-Za-z]\d++[A-Za-z]|[a-z][A-Z]++[a-z]{1,2}[A-Z]{2}|^[A-Za-z]+[-_]\d{4}")
_AFTER_TITLE = re.compile(r"[^\[\]]{0,200}\]\(([^\s)]{1,400})")
_BEFORE_TITLE = re.compile(r"""href=["']([^\s"']{1,400})["'][^<>]*>[^<>]*$""")
_TERM = re.compile(r"[^\W\d]\w{3,39}")
_UNSPACED_SCRIPT = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{2,}")


def identifiers(text: str) -> list[str]:
    """The distinct words in `text` that could not be guessed: ids, paths, addresses and names in code."""
    if "--git a/" in text or "+++ b/" in text:
        text = _SIDE_OF_A_DIFF.sub(" ", text)
    words = dict.fromkeys(map(_trimmed, dict.fromkeys(_WORD.findall(text))))
    found = [word for word in words if len(word) > 3 and _NOT_A_PLAIN_WORD.search(word)]
    if capitals := {word for word in found if word.isupper() and word.isalpha()}:
        shouted = capitals.intersection(" ".join(_SHOUTED.findall(text)).split())
        return [word for word in found if word not in shouted]
    return found


def _trimmed(word: str) -> str:
    """`word` without the punctuation around it. The dots that open a path are part of it."""
    opens_a_path = word[0] == "." and "/" in word and not word.startswith("...")
    return word.rstrip(".-") if opens_a_path else word.strip(".-")


def is_opaque(word: str) -> bool:
    """Whether an identifier was made by a machine, so that nobody could work it out again."""
    return len(word) >= 8 and word[0].isalnum() and "/" not in word and bool(_OPAQUE.search(word))


def is_path(word: str) -> bool:
    """Whether an identifier is a file's path, and not an address, a date or a closing tag."""
    if "/" not in word or word.startswith("//") or (word[-1].isdigit() and not word.startswith("/")):
        return False
    return "." in word.rpartition("/")[2] or (word.startswith("/") and word.count("/") > 1)


def terms(text: str) -> list[str]:
    """The distinct words of `text` in lower case, for finding it in others. Chinese is taken in pairs."""
    pairs = [run[at : at + 2] for run in _UNSPACED_SCRIPT.findall(text) for at in range(len(run) - 1)]
    return list(dict.fromkeys([*_TERM.findall(_UNSPACED_SCRIPT.sub(" ", text).lower()), *pairs]))


def clipped(text: str, characters: int) -> str:
    """The start of `text` on one line, ending at a word: half an id would read as a different one."""
    line = single_line(text[: characters * 4 + 40])
    if len(line) <= characters:
        return line if len(text) <= characters * 4 + 40 else f"{line}…"
    start = line[: characters + 1].rpartition(" ")[0]
    return f"{start if len(start) > characters // 3 else line[:characters]}…"


def around(line: str, word: str, characters: int) -> str:
    """`word` with as much of its `line` as `characters` allow, more of it before than after."""
    if len(line) <= characters + len(word):
        return single_line(line)
    at = max(line.find(word), 0)
    start, end = max(at - characters * 2 // 3, 0), at + len(word) + characters // 3
    # An address is of no use without its query.
    for link in _LINK.finditer(line, max(at - _LONGEST_LINK, 0), at + _LONGEST_LINK):
        if link.start() <= at < link.end():
            at, word = link.start(), link[0]
            start, end = max(at - characters * 2 // 3, 0), link.end() + characters // 3
    before, after = line[start:at], line[at + len(word) : end]
    before = f"…{before.partition(' ')[2]}" if start else before
    after = f"{after.rpartition(' ')[0]}…" if end < len(line) else after
    return single_line(f"{before}{word}{after}")


def link_beside(line: str, at: int) -> str:
    """The address of the link whose title is at `at`, in Markdown or in HTML."""
    if markdown := _AFTER_TITLE.match(line, max(at, 0)):
        return markdown[1]
    html = _BEFORE_TITLE.search(line, max(at - 2 * _LONGEST_LINK, 0), max(at, 0))
    return html[1] if html else ""


def short_paths(text: str) -> str:
    """`text` with each long path reduced to its last part."""
    return _LONG_PATH.sub(r"…\1", text)
