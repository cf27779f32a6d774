"""How a call ended, in its result's own words. The record never says that a call succeeded."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from threadview.recall.excerpts.json_reading import Json
from threadview.record.envelope import Content
from threadview.record.text import clipped, short_paths
from threadview.thread.entry import Entry

_SHORT, _LONG = 40, 160
_EDGE_LINES, _EDGE_CHARACTERS = 12, 3_000
_DEEPEST, _LONG_LIST, _MOST_ITEMS = 6, 8, 1_000
_LONGEST_RECEIPT = 6
"""Fields. In an object this small, a false value may be the whole answer."""
_LONGEST_WRAPPER = 3
"""Items. A longer list is one of records."""

_FAILURE_WORDS = (
    r"errors?\b|exception\b|fail(?:s|ed|ure|ures)?\b|fatal\b|traceback\b|panic\b|denied|forbidden|unauthori[sz]ed"
    r"|rejected|refused|declined|aborted|interrupted|timed out|invalid\b|not (?:found|allowed|permitted)"
    r"|no such|unable to|cannot\b|can't|could not|couldn't|does not exist|doesn't want|did not appear"
    r"|exit(?:ed with)? (?:code|status):? *-?[1-9]"
    r"|HTTP(?:/[\d.]+)? [45]\d\d\b|too many requests|limit (?:exceeded|reached)|insufficient|unavailable"
    r"|nicht (?:gefunden|möglich|erlaubt)|无法|不存在|未找到"
    r"|fehler|fehlgeschlagen|erreur|échec|erro\b|errore|fall[oó]\b|ошибка|错误|失败|エラー|失敗|오류|실패"
)
_FAILURE = re.compile(
    rf"(?<!\b0 )(?<!\bno )(?:{_FAILURE_WORDS})(?![\"']?[=:] ?(?:false|null|none|0\b))", re.I
)
_OPENS_WITH_FAILURE = re.compile(rf"[^\n/]{{0,40}}?(?:{_FAILURE_WORDS})", re.I)
_REPORTS_FAULT = re.compile(
    rf"^\W*(?i:{_FAILURE_WORDS})|\b(?:FAIL\w*|ERROR|FATAL)\b"
    r"|(?:[Ee]rror|Exception)(?: \w*\d+)?: |[1-9]\d* (?:fail|error)"
    r"|(?i:exit(?:ed with)? (?:code|status):? *-?[1-9]|: (?:command not found|no such|permission denied))"
)
"""Further into an output, a word such as "error" is as likely to be a line of code."""
_SUCCESS_KEYS = re.compile(r"ok|succe\w+|erfolg\w*|[eé]xito|succès|успе\w+|成功", re.I)
_EXIT_KEYS = re.compile(r"(?:exit|return)_?(?:code|status)|errcode", re.I)
_STATUS_KEYS = re.compile(r"(?:http_?)?(?:status|code)(?:_?code)?", re.I)
_VERDICT_KEYS = re.compile(
    rf"{_SUCCESS_KEYS.pattern}|{_EXIT_KEYS.pattern}|{_STATUS_KEYS.pattern}"
    r"|state|result|outcome|message|msg|reason|detail|warning|stderr|meldung|estado|statut|статус|状态|结果|原因",
    re.I,
)
_SENTENCE_END = re.compile(r"[.!:] |[\n。]")
_NEGATION = re.compile(
    r"\b(?:no(?! (?:errors?|issues|problems|warnings))|not|nothing|unchanged|nicht|keine?|pas|не)\b"
    r"|n't\b|[未没不无]",
    re.I,
)
_CONFIRMATION = re.compile(
    r"\b(?:success\w*|updated|edited|applied|wrote|written|created|saved|replaced|patched|appended"
    r"|inserted|done|ok|erfolgreich|gespeichert)\b|成功|完成",
    re.I,
)
_SHOWS_THE_CHANGE = re.compile(r"^(?:@@ | *\d+(?:→|\t|:|\|))", re.M)
_FILE_NAME = re.compile(r"(?<!\S)\S*(?:/|\w\.\w)\S*?(?=[.:]?(?:\s|$))")
_ERROR_KEYS = re.compile(r"errors?|err|error_?message|exception|fault|is_?error|[a-z]{2,12}_?errors", re.I)
_SHORTFALL_KEYS = re.compile(r"fail|error|reject|bounce|skip|unprocessed|conflict|dry_?run", re.I)
_HAS_WORDS = re.compile(r"\w")


class Outcome(NamedTuple):
    failed: bool
    """Whether the result plainly reports a failure. If it is not plain, the words must speak."""
    brief: str
    full: str
    in_doubt: bool = False
    """Whether it is the answer to a change, and says neither that it was made nor that it was not."""


def outcome_of(result: Entry | None, content: Content) -> Outcome:
    if result is None:
        return Outcome(True, "no result was recorded", "no result was recorded")
    if content.data is not None:
        failed, words = _of_data(content.data)
        is_short = len(content.text) <= (_SHORT if "{" in content.text or "\n" in content.text else _LONG)
        brief = full = clipped(content.text if is_short else words, _LONG)
    else:
        failed, brief, full = _of_text(content.text)
    if result.failed or content.flagged:
        failed, brief, full = True, f"FAILED: {brief if failed else full}", f"FAILED: {full}"
    attached = f" [{len(result.media)} attachment(s)]" if result.media else ""
    return Outcome(
        failed, f"{brief}{attached}".strip() or "(empty)", f"{full}{attached}".strip() or "(empty)"
    )


def outcome_of_change(outcome: Outcome, content: Content) -> Outcome:
    """The outcome of a call that was to change a file. Editors refuse in many words, few of them "error"."""
    if outcome.failed or content.data is not None:
        return outcome
    opening = content.text[:600].strip()
    sentence = _SENTENCE_END.split(_FILE_NAME.sub("", opening), maxsplit=1)[0]
    if _NEGATION.search(sentence):
        return Outcome(True, clipped(short_paths(opening), 100), clipped(short_paths(opening), _LONG))
    if len(opening) <= _SHORT:
        return outcome
    if confirmation := _CONFIRMATION.search(sentence):
        # What an editor goes on to say of errors in the file is worth its room. The rest is not.
        warns = any(map(_REPORTS_FAULT.match, content.text[-_EDGE_CHARACTERS:].splitlines()[1:]))
        return outcome if warns else Outcome(False, confirmation[0], confirmation[0])
    if _SHOWS_THE_CHANGE.search(opening):
        return outcome
    return Outcome(False, outcome.full, outcome.full, in_doubt=True)


def _of_text(text: str) -> tuple[bool, str, str]:
    """Programs report a failure at the start of their output or near its end."""
    text = text.strip()
    first_lines = list(filter(_HAS_WORDS.search, text[:_EDGE_CHARACTERS].splitlines()))[:_EDGE_LINES]
    last_lines = list(filter(_HAS_WORDS.search, text[-_EDGE_CHARACTERS:].splitlines()))[-_EDGE_LINES:]
    if not (first_lines and last_lines):
        return False, clipped(text, _SHORT), clipped(text, _SHORT)
    first, last = short_paths(first_lines[0][:1_000]), short_paths(last_lines[-1][:1_000])
    failed = bool(_OPENS_WITH_FAILURE.match(first) and _FAILURE.search(first))
    if len(first_lines) == 1 and first == last:
        # The end of a sentence may reverse its start, in words that no pattern knows.
        is_whole = len(first) <= _LONG or _FAILURE.search(first)
        return failed, clipped(first, _LONG if is_whole else _SHORT), clipped(first, _LONG)
    suspects = (line for line in [*reversed(last_lines), *first_lines] if _is_fault(line, first_lines[0]))
    if (fault := next(suspects, None)) is None:
        return (
            failed,
            f"{clipped(first, _SHORT).rstrip('…')} …",
            f"{clipped(first, 90)} … {clipped(last, 70)}",
        )
    fault = short_paths(fault)
    if fault == first:
        said = clipped(" ".join(map(short_paths, first_lines)), _LONG)
        return failed, said, said
    brief = f"{clipped(first, _SHORT) if failed else ''} … {clipped(fault, 100)}".lstrip()
    return failed, brief, f"{clipped(first, 80)} … {clipped(fault, _LONG)}"


def _is_fault(line: str, first: str) -> bool:
    return bool((_FAILURE if line == first else _REPORTS_FAULT).search(short_paths(line[:300])))


def _of_data(data: Json) -> tuple[bool, str]:
    if isinstance(data, list) and len(data) > 1 and (_failures_among(data) or not _error_in(data, 0)):
        return False, _of_list(data)
    if error := _error_in(data, 0):
        return True, error
    if isinstance(data, dict):
        data = _unwrapped(data)
        failed, said = _of_object(data)
        return failed, ", ".join(filter(None, [said, *_lists_within(data)])) or "data"
    return False, _of_list(data) if isinstance(data, list) else "data"


def _unwrapped(data: dict[str, Json]) -> dict[str, Json]:
    """The object that `data` holds under its only key, or else `data`."""
    while len(data) == 1 and isinstance(inner := next(iter(data.values())), dict):
        data = inner
    return data


def _of_list(items: list[Json]) -> str:
    """A call on many things succeeds as a whole although some of them failed."""
    if not (failures := _failures_among(items)):
        return f"a list of {len(items)}"
    first = ", ".join(f"{key}: {str(value)[:_LONG]}" for key, value in islice(failures[0].items(), 4))
    return f"a list of {len(items)}, {len(failures)} with an error ({first})"


def _failures_among(items: list[Json]) -> list[dict[str, Json]]:
    return [
        item
        for item in items[:_MOST_ITEMS]
        if isinstance(item, dict)
        and (_of_object(item)[0] or any(value and _ERROR_KEYS.fullmatch(key) for key, value in item.items()))
    ]


def _lists_within(data: dict[str, Json]) -> Iterator[str]:
    """The lists that hold failures, and the long ones, so that a few of their rows do not pass for all."""
    for key, value in data.items():
        if not value or not isinstance(value, list):
            continue
        if len(value) > _LONG_LIST or _SHORTFALL_KEYS.search(key) or _failures_among(value):
            yield f"{key}: {_of_list(value)}"


def _of_object(data: dict[str, Json]) -> tuple[bool, str]:
    """Whether the fields of `data` report a failure, and those that say how the call went."""
    plain = {
        key: value for key, value in data.items() if isinstance(value, str | int | float) and value != ""
    }
    verdicts = {
        key: value
        for key, value in plain.items()
        if _VERDICT_KEYS.fullmatch(key) or (value and _ERROR_KEYS.fullmatch(key))
    }
    failed = any(_is_bad(key, value) for key, value in verdicts.items())
    is_receipt = len(data) <= _LONGEST_RECEIPT
    shortfalls = {
        key: value
        for key, value in plain.items()
        if (is_receipt if value is False else value and _SHORTFALL_KEYS.search(key))
    }
    said = (shortfalls | verdicts).items()
    return failed, ", ".join(f"{key}: {str(value)[: 2 * _LONG]}" for key, value in said)


def _is_bad(key: str, value: Json) -> bool:
    if _SUCCESS_KEYS.fullmatch(key):
        return value is False
    if isinstance(value, int) and _EXIT_KEYS.fullmatch(key):
        return value != 0
    if isinstance(value, int) and _STATUS_KEYS.fullmatch(key):
        return 400 <= value < 600
    return bool(_ERROR_KEYS.fullmatch(key) or (key != "stderr" and _FAILURE.search(str(value)[:_LONG])))


def _error_in(data: Json, depth: int) -> str:
    """The first error that an object reports, or that a wrapper holds. A list of records has none itself."""
    if isinstance(data, str):
        return data if depth > 1 and _OPENS_WITH_FAILURE.match(data[:12]) and len(data) < 2_000 else ""
    if depth > _DEEPEST:
        return ""
    if isinstance(data, list):
        return _first_error(data, depth) if len(data) <= _LONGEST_WRAPPER else ""
    return _error_in_object(data, depth) if isinstance(data, dict) else ""


def _error_in_object(data: dict[str, Json], depth: int) -> str:
    inner = _first_error(data.values(), depth)
    for key, value in data.items():
        if value and _ERROR_KEYS.fullmatch(key):
            return inner if value is True and inner else f"{key}: {value}"
    if inner and inner in (said := _of_object(data)[1]):
        return said  # A bare "FAILED" has its reason in the fields beside it.
    return inner


def _first_error(values: Iterable[Json], depth: int) -> str:
    return next(filter(None, (_error_in(value, depth + 1) for value in values)), "")
