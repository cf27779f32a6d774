"""A long text as lines, and which of them stand out: those that match, fail or are unlike the rest."""

import json
import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, pairwise
from statistics import median

from threadview.recall.language.lexicon import kin
from threadview.recall.language.question import content, ends
from threadview.recall.passages import spans

_LONGEST = 320
_MOST_LINES = 400_000
"""Beyond this, lines are taken a few at a time."""
_MOST_HITS = 2_000
_MOST_COMPARED = 20_000
_VARYING = b"0123456789abcdefABCDEF"
_FIELD = re.compile(r"[^\s,;]+")
_WORD = re.compile(r"[^\W\d_]{3,}")
_ACCENTED = re.compile(r"\b[a-z]*[à-ɏ][a-zà-ɏ]*")
_IDENTIFIER = re.compile(r"\b\w+(?:[-./:]\w+)+")
_BEFORE_A_LINK = re.compile(r"(?<= )(?=\[[^\[\]]{1,200}\]\()")
_TROUBLE = {
    **dict.fromkeys(
        ("error", "fail", "exception", "traceback", "fatal", "panic", "critical", "segfault"), 1.0
    ),
    **dict.fromkeys(("错误", "失败", "异常", "エラー", "失敗", "ошибка", "✗", "not ok"), 1.0),
    **dict.fromkeys(("denied", "refused", "timed out", "killed", "not found", "unable", "abort"), 0.6),
    **dict.fromkeys(("warn", "cannot", "invalid"), 0.3),
}


class Lines:
    """Lines that are too long to quote, such as paragraphs or minified JSON, count as several."""

    def __init__(self, text: str) -> None:
        self.texts = [text] if text.count("\n") > _MOST_LINES else text.splitlines(keepends=True)
        if max(map(len, self.texts), default=0) > _LONGEST:
            self.texts = list(chain.from_iterable(map(_pieces, self.texts)))
        self.offsets = [0, *accumulate(map(len, self.texts))]
        self.shapes = [line.encode(errors="replace").translate(None, _VARYING) for line in self.texts]
        """Lines that differ only in numbers, times and hexadecimal ids have the same shape."""
        self.copies = Counter(self.shapes)
        firsts = dict(zip(reversed(self.shapes), range(len(self.shapes) - 1, -1, -1), strict=True))
        self.firsts = sorted(firsts.values())
        """The first line of each shape."""

    def amount(self, start: int, end: int) -> str:
        """How much lies between two characters, in words."""
        first, last = bisect_right(self.offsets, start) - 1, bisect_right(self.offsets, end) - 1
        sample = range(first, last, (last - first) // 50 + 1)
        whole = (self.offsets[first], self.offsets[last]) == (start, end)
        if not whole or not all(self.texts[at].endswith("\n") for at in sample[:-1] or sample):
            return f"{end - start} characters"
        if last - first == 1:
            return "1 line"
        # Sampled, so it claims no more than "mostly".
        similar = all(self.copies[self.shapes[at]] > 4 for at in sample) and last - first > 4
        return f"{last - first} {'mostly similar ' * similar}lines"

    def matching(self, needles: dict[str, float]) -> list[int]:
        """Best first, leaving out lines that match far worse than the best."""
        scores = scored(self.texts, needles)
        least = max(scores.values(), default=0) / 3
        return sorted((at for at in scores if scores[at] >= least), key=lambda at: (-scores[at], at))

    def failing(self) -> list[int]:
        """One line for each kind of trouble. The rarer and the later, the likelier that it is the cause."""
        found = scored([self.texts[at] for at in self.firsts], _TROUBLE)
        scores = {self.firsts[row]: score for row, score in found.items()}
        return sorted(scores, key=lambda at: (-scores[at] / self.copies[self.shapes[at]] ** 0.25, -at))

    def rare(self) -> list[int]:
        """Lines that break the pattern of a text that has one."""
        found: list[int] = []
        for usual, count in self.copies.most_common(6):
            if count >= 20:
                found += self._lacking([at for at, shape in enumerate(self.shapes) if shape == usual])
        if len(self.firsts) < len(self.texts) / 2:
            return found + self._of_rare_shapes()
        return found + self._of_rare_words() + self._lacking(self.firsts) if len(self.firsts) >= 50 else found

    def _of_rare_shapes(self) -> list[int]:
        """For a text in which most lines repeat a shape."""
        few = [at for at in self.firsts if self.copies[self.shapes[at]] <= 3]
        oddness = self._oddness()
        return sorted(few, key=lambda at: (-oddness.get(at, 0), self.copies[self.shapes[at]]))

    def _of_rare_words(self) -> list[int]:
        """For a text whose lines all differ, but are made of the same words."""
        oddness = self._oddness()
        typical = median(oddness.values() or [0])
        odd = [at for at, share in oddness.items() if typical < 0.3 and share > typical + 0.4]
        return sorted(odd, key=lambda at: -oddness[at]) if len(odd) < len(oddness) / 100 else []

    def _lacking(self, group: Sequence[int]) -> list[int]:
        """Lines without a field that nearly all the others have, such as `status=200`."""
        sample = group[:: len(group) // 16]
        fields = Counter(chain.from_iterable(dict.fromkeys(_FIELD.findall(self.texts[at])) for at in sample))
        found: list[int] = []
        for field in [field for field, count in fields.items() if count >= len(sample) - 1][:24]:
            if len(group) > len(self.firsts) and field.isalpha():
                continue  # Lines of one shape have the same words.
            # A number must not be found inside a longer one, or in another field.
            field = f" {field}" if field.isdigit() and f" {field}" in self.texts[sample[1]] else field
            if len(lacking := [at for at in group if field not in self.texts[at]]) <= len(group) / 50 + 1:
                found += lacking
        return found

    def _oddness(self) -> dict[int, float]:
        """For the first line of each shape, the share of its words that no other shape has."""
        if len(self.firsts) > _MOST_COMPARED:
            return {}
        said = {at: set(_WORD.findall(self.texts[at])) for at in self.firsts}
        unique = {word for word, count in Counter(chain.from_iterable(said.values())).items() if count == 1}
        return {at: len(words & unique) / (len(words) + 1) for at, words in said.items()}


def scored(texts: Sequence[str], needles: dict[str, float]) -> dict[int, float]:
    """By position, how well each text that has any needle matches. A needle in most texts counts for none."""
    if not needles:
        return {}
    lowered = [text.lower() for text in texts]
    whole, offsets = "".join(lowered), [*accumulate(map(len, lowered))]
    scores: dict[int, float] = {}
    for needle, weight in needles.items():
        hits = _texts_with(needle, whole, offsets)
        if hits and len(hits) < min(_MOST_HITS, len(texts) / 2 + 8):
            rarity = math.log(1 + len(texts) / len(hits))
            for at in hits:
                scores[at] = scores.get(at, 0) + weight * rarity
    return scores


def _texts_with(needle: str, whole: str, offsets: list[int]) -> list[int]:
    """`whole` is the texts joined, and `offsets` is where each ends."""
    hits, found = [], -1
    for _ in range(20 * _MOST_HITS if needle.isdigit() else _MOST_HITS):
        if (found := whole.find(needle, found + 1)) < 0:
            break
        if not _inside_another(whole, found, needle):
            hits.append(at := bisect_right(offsets, found))
            found = offsets[at] - 1
    return hits


def _pieces(line: str) -> list[str]:
    if len(line) <= _LONGEST:
        return [line]
    if "](" in line and len(linked := _BEFORE_A_LINK.split(line)) > 1:
        # A Markdown link starts a piece, so that its title and address are kept or left out together.
        return [piece[start:end] for piece in linked if piece for start, end in spans(piece, _LONGEST)]
    # A log inside a JSON string has its line breaks escaped.
    mark = max("},", "\\n", key=line.count)
    *records, last = line.split(mark)
    records = [*(record + mark for record in records), last] if len(records) < len(line) / 12 else [line]
    return [record[start:end] for record in records if record for start, end in spans(record, _LONGEST)]


def _inside_another(text: str, start: int, needle: str) -> bool:
    """Whether a number, or a word short enough to turn up by chance, is part of a longer one."""
    before, after = text[max(start - 1, 0) : start], text[start + len(needle) : start + len(needle) + 1]
    if (before.isdigit() and needle[0].isdigit()) or (after.isdigit() and needle[-1].isdigit()):
        return True
    return len(needle) < 5 and needle.isascii() and needle.isalpha() and before.isalpha()


def needles_of(question: str) -> dict[str, float]:
    """What to look for in lower-case text. Substrings, because an index would cost more than it saves."""
    stems = [stem.decode() for stem in content(question)]
    lower = ends(question).lower()
    found: Iterable[str] = chain(
        _IDENTIFIER.findall(lower),
        _ACCENTED.findall(lower),
        (f"{first} {second}" for first, second in pairwise(stems) if second.isdigit()),
        # The stem of "policy" is "polici".
        (stem.removesuffix("i") if len(stem) > 4 else stem for stem in stems),
    )
    useful = [needle for needle in dict.fromkeys(found) if len(needle.encode()) > 2 or needle.isdigit()]
    useful = useful if len(useful) <= 24 else useful[:12] + useful[-12:]
    weights = {needle: kin(needle.encode()).rarity ** 2 for needle in useful}
    # JSON often has everything but ASCII escaped.
    return weights | {json.dumps(needle)[1:-1]: weight for needle, weight in weights.items()}


def about(text: str, needles: Iterable[str]) -> int:
    """How many of the needles, and of the words for trouble, are in a short text."""
    return sum(needle in text.lower() for needle in (*needles, *_TROUBLE))
