"""How a call ended, in its result's own words. The record never says that a call succeeded."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from threadview.recall.excerpts.json_reading import Json
from threadview.record.envelope import Content
from threadview.record.text import clipped, short_paths
from threadview.thread.entry import Entry

_SHORT, _LONG = 40, 160
_EDGE_LINES, _EDGE_CHARACTERS = 12, 3_000
_DEEPEST, _MOST_ITEMS = 6, 1_000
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
    rf"^\W*(?i:{_FAILURE_WORDS})|\b(?:FAIL\w*|ERROR)\b"
    r"|(?:[Ee]rror|Exception)(?: \w*\d+)?: |[1-9]\d* (?:fail|error)"
    r"|(?i:exit(?:ed with)? (?:code|status):? *-?[1-9]|: (?:command not found|no such|permission denied))"
)
"""Further into an output, a word such as "error" is as likely to be a line of code."""
_SUCCESS_KEYS = re.compile(r"ok|succe\w+|erfolg\w*|[eé]xito|succès|успе\w+|成功", re.I)
_EXIT_KEYS = re.compile(r"(?:exit|return)_?(?:code|status)|errcode", re.I)
_STATUS_KEYS = re.compile(r"(?:http_?)?(?:status|code)(?:_?code)?", re.I)
_VERDICT_KEYS = re.compile(
    rf"{_SUCCESS_KEYS.pattern}|{_EXIT_KEYS.pattern}|{_STATUS_KEYS.pattern}"
    r"|state|result|outcome|message|msg|reason|stderr|meldung|estado|statut|статус|状态|结果|原因",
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
_ERROR_KEYS = re.compile(r"errors?|err|error_?message|exception|fault|is_?error", re.I)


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
        words = content.text if len(content.text) <= _SHORT else words
        brief, full = clipped(words, _LONG if failed else _SHORT), clipped(words, _LONG)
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
    first_lines = [line for line in text[:_EDGE_CHARACTERS].splitlines() if line.strip()][:_EDGE_LINES]
    last_lines = [line for line in text[-_EDGE_CHARACTERS:].splitlines() if line.strip()][-_EDGE_LINES:]
    if not first_lines:
        return False, "", ""
    first, last = short_paths(first_lines[0][:1_000]), short_paths(last_lines[-1][:1_000])
    failed = bool(_OPENS_WITH_FAILURE.match(first) and _FAILURE.search(first))
    if "\n" not in text:
        return failed, clipped(first, _LONG if _FAILURE.search(first) else _SHORT), clipped(first, _LONG)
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
    if isinstance(data, list) and len(data) > 1:
        failures = sum(_of_object(item)[0] for item in data[:_MOST_ITEMS] if isinstance(item, dict))
        if failures or not _error_in(data, 0):
            return False, f"a list of {len(data)}" + (f", {failures} with an error" if failures else "")
    if error := _error_in(data, 0):
        return True, error
    if isinstance(data, dict):
        return _of_object(data)
    return False, f"a list of {len(data)}" if isinstance(data, list) else "data"


def _of_object(data: dict[str, Json]) -> tuple[bool, str]:
    verdicts = {
        key: value
        for key, value in data.items()
        if (_VERDICT_KEYS.fullmatch(key) or (value and _ERROR_KEYS.fullmatch(key)))
        and not isinstance(value, dict | list)
        and value not in ("", None)
    }
    said = ", ".join(f"{key}: {str(value)[: 2 * _LONG]}" for key, value in verdicts.items())
    return any(_is_bad(key, value) for key, value in verdicts.items()), said or "data"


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
    return inner


def _first_error(values: Iterable[Json], depth: int) -> str:
    return next(filter(None, (_error_in(value, depth + 1) for value in values)), "")
