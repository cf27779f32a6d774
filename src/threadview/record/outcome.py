"""How a call ended, in its result's own words. The record never says that a call succeeded."""

import re
from typing import NamedTuple

from threadview.recall.excerpts.json_reading import Json
from threadview.record.envelope import Content
from threadview.record.text import clipped, short_paths
from threadview.thread.entry import Entry

_SHORT, _LONG = 40, 160
_EDGE_LINES, _EDGE_CHARACTERS = 12, 3_000
_DEEPEST = 6

_FAILURE_WORDS = (
    r"errors?\b|exception\b|fail(?:s|ed|ure|ures)?\b|fatal\b|traceback\b|panic\b|denied|forbidden|unauthori[sz]ed"
    r"|rejected|refused|declined|aborted|interrupted|timed out|invalid\b|not (?:found|allowed|permitted)"
    r"|no such|unable to|cannot\b|can't|could not|couldn't|does not exist|doesn't want|did not appear"
    r"|exit(?:ed with)? (?:code|status):? *-?[1-9]"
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
_VERDICT_KEYS = re.compile(r"status|state|result|outcome|ok|success|succeeded|exit_?code|code|message", re.I)
_ERROR_KEYS = re.compile(r"errors?|err|error_?message|exception|fault|is_?error", re.I)


class Outcome(NamedTuple):
    failed: bool
    """Whether the result plainly reports a failure. If it is not plain, the words must speak."""
    brief: str
    full: str


def outcome_of(result: Entry | None, content: Content) -> Outcome:
    if result is None:
        return Outcome(True, "no result was recorded", "no result was recorded")
    if content.data is not None and len(content.text) > _SHORT:
        failed, words = _of_data(content.data)
        brief, full = clipped(words, _LONG if failed else _SHORT), clipped(words, _LONG)
    else:
        failed, brief, full = _of_text(content.text)
    if result.failed or content.flagged:
        failed, brief, full = True, f"FAILED: {full}", f"FAILED: {full}"
    attached = f" [{len(result.media)} attachment(s)]" if result.media else ""
    return Outcome(
        failed, f"{brief}{attached}".strip() or "(empty)", f"{full}{attached}".strip() or "(empty)"
    )


def _of_text(text: str) -> tuple[bool, str, str]:
    """Programs report a failure at the start of their output or near its end."""
    text = text.strip()
    first_lines = [line for line in text[:_EDGE_CHARACTERS].splitlines() if line.strip()][:_EDGE_LINES]
    last_lines = [line for line in text[-_EDGE_CHARACTERS:].splitlines() if line.strip()][-_EDGE_LINES:]
    if not first_lines:
        return False, "", ""
    first, last = short_paths(first_lines[0]), short_paths(last_lines[-1])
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
    if error := _error_in(data, 0):
        return True, error
    if isinstance(data, list):
        return False, f"a list of {len(data)}"
    fields = data.items() if isinstance(data, dict) else ()
    verdicts = [
        f"{key}: {value}"
        for key, value in fields
        if _VERDICT_KEYS.fullmatch(key) and not isinstance(value, dict | list)
    ]
    said = ", ".join(verdicts)
    return bool(_FAILURE.search(said) or re.search("(?:ok|success): False", said)), said or "data"


def _error_in(data: Json, depth: int) -> str:
    """The first error that an object reports, or that a wrapper holds. A list of records has none itself."""
    if isinstance(data, str):
        return data if depth > 1 and _OPENS_WITH_FAILURE.match(data[:12]) and len(data) < 2_000 else ""
    if not isinstance(data, dict | list) or depth > _DEEPEST or (isinstance(data, list) and len(data) > 3):
        return ""
    values = data.values() if isinstance(data, dict) else data
    inner = next(filter(None, (_error_in(value, depth + 1) for value in values)), "")
    for key, value in data.items() if isinstance(data, dict) else ():
        if value and _ERROR_KEYS.fullmatch(key):
            return inner if value is True and inner else f"{key}: {value}"
    return inner
