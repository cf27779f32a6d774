"""What a call read from or wrote to a file, told from the shape of its arguments and of its result."""

import re
from collections.abc import Iterator, Mapping, Set
from enum import Enum, auto
from typing import Any, NamedTuple

_MOST_RUNS = 200
_FILE = re.compile(r"(?<![\w/.~@:-])[\w/.~@-]{0,400}\w\.[A-Za-z]\w{0,7}(?![\w/(])")
_EXTENSION = re.compile(r"[^/.]\.[A-Za-z]\w*$")
_FILE_KEY = re.compile(r"file|path", re.I)
_OLD_KEY = re.compile(r"old|original|before|search|find", re.I)
_NEW_KEY = re.compile(r"new|replac|after|updated", re.I)
_CONTENT_KEY = re.compile(r"content|text|code|body|data|source|str|replacement", re.I)
_QUERY_KEY = re.compile(r"pattern|query|regex|search", re.I)
_NUMBERED = re.compile(r" *+(\d++)(?:→|\t| ?\| ?|[:-]|  |$)(.*)")
_PATCH_HEADER = re.compile(r"^(?:\*\*\* (?:Add|Update|Delete) File: |\+\+\+ (?:b/)?)(\S++).*\n?", re.M)
_SEARCH_AND_REPLACE = re.compile(
    r"^[<-]{5,9} SEARCH\n(?::\w+:.*\n-+\n)?((?>(?:(?!={5,9}$|[<-]{5,9} SEARCH).*\n)*))"
    r"={5,9}\n((?>(?:(?![>+]{5,9} REPLACE).*\n)*))",
    re.M,
)
_USES_A_FILE = {
    *("run", "exec", "execute", "test", "tests", "lint", "check", "validate", "compile", "analyze", "diff"),
    *("stat", "info", "metadata", "diagnostics", "outline", "summarize", "upload", "send", "log", "blame"),
}
"""A tool with such a word in its name answers with something about a file, and not with its lines."""
_CHANGES_A_FILE = {"format", "fix", "delete", "remove", "move", "rename", "undo", "revert", "restore"}
_SHOWS_A_FILE = {"read", "view", "open", "cat"}
_PRINTS = re.compile(r"(?:^|&& |; |-l?c )(?:cat|head|tail|nl|sed -n|grep -n|rg -n) [^\n<>;&]*$")
_WRITTEN = re.compile(
    r"(?<![\d=-])>>? *[\w/.~@-]+"
    r"|\b(?:(?:sed|perl) -\w*i|(?:mv|cp|rm|tee|patch|truncate) "
    r"|git (?:checkout|restore) |--(?:fix|write) )[^&\n]*"
)
_SCRIPT_WRITES = re.compile(r"\.write(?:_text|lines|File\w*)?\(")
_REVERTS = re.compile(
    r"\bgit (?:checkout|switch|restore|reset --hard|stash|pull|merge|rebase|revert)\b(?! -[bc] )"
)


class Act(Enum):
    READ_ALL = auto()
    READ_PART = auto()
    REPLACE = auto()
    """`old` was replaced with `text`."""
    WRITE = auto()
    """What was known of the file is out of date, and `text`, which may be empty, is in it now."""


class Touch(NamedTuple):
    act: Act
    path: str
    """Empty where any file may have changed."""
    text: str = ""
    old: str = ""
    first_line: int | None = None

    @property
    def changes(self) -> bool:
        return self.act in (Act.REPLACE, Act.WRITE)


def touches_of(name: Set[str], arguments: Mapping[str, Any], result: str) -> list[Touch]:
    """What a call that did not fail did to files. `name` has the words of the tool's name."""
    # Some models fill in every optional argument. An empty replacement still means something.
    arguments = {
        key: value for key, value in arguments.items() if value or (value == "" and _NEW_KEY.match(key))
    }
    texts = {key: text for key, value in arguments.items() if (text := _as_text(value)) is not None}
    if patches := [touch for text in texts.values() for touch in _patched(text)]:
        return patches
    key = next((key for key, text in texts.items() if _is_file(key, text)), None)
    if key is None:
        return [touch for text in texts.values() for touch in _by_command(text, result)]
    path = texts.pop(key)
    if changes := _changes(path, name, arguments, texts):
        return [*changes, *_numbered(path, result)]  # Some editors answer with the lines around a change.
    if name.isdisjoint(_SHOWS_A_FILE):
        if name & _CHANGES_A_FILE:
            return [Touch(Act.WRITE, path)]
        if name & _USES_A_FILE:
            return []
    return _reads(path, arguments, texts, result)


def _changes(
    path: str, name: Set[str], arguments: Mapping[str, Any], texts: Mapping[str, str]
) -> list[Touch]:
    """What a call put into the file that it names. `texts` are its other arguments that are text."""
    replacements = [touch for edit in _edits_in(arguments) for touch in _replacements(path, edit)]
    if replacements := replacements or [touch for text in texts.values() for touch in _blocks(path, text)]:
        return replacements
    appends = "append" in name or "append" in texts.values() or arguments.get("append") is True
    return [write._replace(act=Act.REPLACE) if appends else write for write in _writes(path, texts)]


def _blocks(path: str, text: str) -> Iterator[Touch]:
    """The replacements in one text: hunks that name no file, or blocks marked SEARCH and REPLACE."""
    if text.startswith("@@"):
        yield from _hunks(path, text)
    elif " SEARCH\n" in text:
        for old, new in _SEARCH_AND_REPLACE.findall(text):
            yield Touch(Act.REPLACE, path, new.removesuffix("\n"), old.removesuffix("\n"))


def _reads(path: str, arguments: Mapping[str, Any], texts: Mapping[str, str], result: str) -> list[Touch]:
    if any(map(_QUERY_KEY.search, texts)):
        return _numbered(path, result)
    if "\n" not in result.strip():
        return [Touch(Act.WRITE, path)]  # Too short for a file: it may have been moved, or deleted.
    whole = all(isinstance(value, str | bool) for value in arguments.values())
    passages = _numbered(path, result) or [Touch(Act.READ_PART, path, result)]
    return [passages[0]._replace(act=Act.READ_ALL), *passages[1:]] if whole else passages


def _as_text(value: Any) -> str | None:
    if isinstance(value, list) and value and all(isinstance(word, str) for word in value):
        return " ".join(value)  # A command, word by word.
    return value if isinstance(value, str) else None


def _is_file(key: str, text: str) -> bool:
    if len(text) > 400 or "\n" in text or "://" in text or "*" in text:
        return False
    if _FILE_KEY.search(key):
        return "file" in key.lower() or bool(_EXTENSION.search(text))
    return "/" in text and bool(_FILE.fullmatch(text))


def _replacements(path: str, arguments: Mapping[str, Any]) -> Iterator[Touch]:
    texts = {key: value for key, value in arguments.items() if isinstance(value, str) and value != path}
    old = next((key for key in texts if _OLD_KEY.match(key)), None)
    new = next((key for key in texts if _NEW_KEY.match(key)), None)
    if old and new and texts[old]:
        yield Touch(Act.REPLACE, path, texts[new], texts[old])


def _edits_in(arguments: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """A call may be one edit, or hold a list of them."""
    yield arguments
    for value in arguments.values():
        if isinstance(value, list):
            yield from (edit for edit in value if isinstance(edit, dict))


def _writes(path: str, texts: Mapping[str, str]) -> Iterator[Touch]:
    written = [text for key, text in texts.items() if text and (_CONTENT_KEY.search(key) or "\n" in text)]
    if written:
        # Of several texts, the longest may be the one that was taken out.
        yield Touch(Act.WRITE, path, written[0] if len(written) == 1 else "")


def _patched(text: str) -> Iterator[Touch]:
    """The hunks of a diff, each as a replacement."""
    _, *parts = _PATCH_HEADER.split(text)
    for path, body in zip(parts[::2], parts[1::2], strict=True):
        yield from _hunks(path, body)


def _hunks(path: str, diff: str) -> Iterator[Touch]:
    for hunk in filter(None, re.split(r"^@@.*\n", diff, flags=re.M)):
        lines = [line for line in hunk.splitlines() if not line.startswith("--- ")]
        old = "\n".join(line[1:] for line in lines if line[:1] in ("", " ", "-"))
        new = "\n".join(line[1:] for line in lines if line[:1] in ("", " ", "+"))
        yield Touch(Act.REPLACE if old.strip() else Act.WRITE, path, new, old)


def _by_command(command: str, result: str) -> Iterator[Touch]:
    """Agents also read and write files through a shell or a script."""
    command = command[:20_000]
    written = [path for target in _WRITTEN.findall(command) for path in _FILE.findall(target)]
    if _SCRIPT_WRITES.search(command):
        written += _FILE.findall(command)
    if written:
        yield from (Touch(Act.WRITE, path) for path in dict.fromkeys(written))
    elif _REVERTS.search(command):
        yield Touch(Act.WRITE, "")
    elif (printing := _PRINTS.search(command[:2_000])) and len(printed := _FILE.findall(printing[0])) == 1:
        searches = "grep " in printing[0] or "rg " in printing[0]
        follows_other_output = printing.start() > command.find("&& ") > 0
        if numbered := _numbered(printed[0], result):
            yield from numbered
        elif not (searches or follows_other_output):
            yield Touch(Act.READ_PART, printed[0], result)


def _numbered(path: str, result: str) -> list[Touch]:
    """Each run of consecutive numbered lines, without the numbers, if the result is mostly such lines."""
    lines = result.splitlines()
    runs: list[tuple[int, list[str]]] = []
    for match in filter(None, map(_NUMBERED.match, lines)):
        if not runs or int(match[1][:9]) != runs[-1][0] + len(runs[-1][1]):
            runs.append((int(match[1][:9]), []))
        runs[-1][1].append(match[2])
    if sum(len(run) for _, run in runs) < len(lines) / 2 or not any(any(run) for _, run in runs):
        return []
    return [Touch(Act.READ_PART, path, "\n".join(run), first_line=first) for first, run in runs[:_MOST_RUNS]]
