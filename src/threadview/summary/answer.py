"""Read what a summariser answered: the JSON that was asked for, something like it, or prose."""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple

from threadview.recall import Measure
from threadview.summary.prompt import OPENING
from threadview.summary.sentences import one_line, sentences

_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)
_JSON = re.compile(r"\A(?:[^{`]{0,200}```\w*\s*|[^\n{]{0,80}:\s*)?(?=\{\s*[\"}]|\[\s*[\"{\]])")
_STRING = r'"(?:[^"\\]|\\.)*'
_CUT_OFF = re.compile(rf'"summary"\s*:\s*({_STRING})', re.DOTALL)
_NUMBERED = re.compile(r"^[PT]\d+(?:[:.] |$)")
_NOTHING = re.compile(r"\W*(?:none|null|n/a)?\W*", re.IGNORECASE)
_CHARACTERS_PER_TOKEN = 16  # More than any real text, to refuse megabytes without reading them.
_FIELDS = {
    "obsolete": ("obsolete", "done", "finished", "completed", "replaced"),
    "preferences": ("pref",),
    "tasks": ("task", "pending", "todo"),
}
_TEXT_KEYS = ("text", "preference", "rule", "task", "description", "title", "id")


class BadAnswer(Exception):
    """The message completes the sentence "The summarizer ..."."""


class Answer(NamedTuple):
    lines: list[str]
    """The sentences of its prose."""
    preferences: list[str]
    tasks: list[str] | None = None
    obsolete: list[str] | None = None
    """`None`, here and in `tasks`, means that the answer had no such key, which is not an empty list."""


def read_answer(answer: object, most: float, measure: Measure) -> Answer:
    """Raises `BadAnswer` for nothing, or for more than `most` tokens."""
    text = _THINKING.sub("", _as_text(answer)).strip()
    too_long = BadAnswer(f"answered with {len(text):,} characters, over the limit of {most:,.0f} tokens")
    if len(text) > most * _CHARACTERS_PER_TOKEN:
        raise too_long
    if OPENING in text:
        raise BadAnswer("repeated its prompt")
    read = _fields(_parsed(text))
    kept = " ".join(read.lines + read.preferences + (read.tasks or []))
    if measure(kept) > most:
        raise too_long
    if not kept and not read.obsolete:
        raise BadAnswer("answered with nothing")
    return read


def _as_text(answer: object) -> str:
    if isinstance(answer, Mapping):
        return json.dumps(dict(answer), default=str)
    if not isinstance(answer, str | None):
        raise BadAnswer(f"returned a {type(answer).__name__}, not a string")
    return answer or ""


def _parsed(text: str) -> object:
    """The JSON that `text` opens with, or else the text as prose."""
    if not (start := _JSON.match(text)):
        return text
    decoder = json.JSONDecoder(strict=False)
    try:
        return decoder.raw_decode(text, start.end())[0]
    except (ValueError, RecursionError):
        # A model that ran out of tokens has usually written the summary, which comes first.
        cut_off = _CUT_OFF.search(text)
        return cut_off[1].removeprefix('"').replace("\\n", "\n").replace('\\"', '"') if cut_off else text


def _fields(data: object) -> Answer:
    prose: list[str] = []
    lists: dict[str, list[str]] = {}
    for key, value in (data if isinstance(data, dict) else {"summary": data}).items():
        if name := _list_named(key):
            lists.setdefault(name, []).extend(_listed(value))
        else:
            prose += _strings(value)

    def items(name: str) -> list[str]:
        return [item for text in lists.get(name, ()) if (item := _NUMBERED.sub("", one_line(text)))]

    lines = [line for text in prose for line in sentences(text) if not _NOTHING.fullmatch(line)]
    return Answer(
        lines, items("preferences"), items("tasks") if "tasks" in lists else None, lists.get("obsolete")
    )


def _list_named(key: str) -> str | None:
    """Which of our lists a model means by `key`, as it may well write "todos" for "tasks"."""
    return next((name for name, words in _FIELDS.items() if any(word in key.lower() for word in words)), None)


def _listed(value: object) -> list[str]:
    """The items of a list. An object without a text is skipped: small models invent those as padding."""
    if not isinstance(value, list):
        return _strings(value)
    texts = [
        next(filter(None, map(item.get, _TEXT_KEYS)), None) if isinstance(item, dict) else item
        for item in value
    ]
    return _strings(texts)


def _strings(value: object) -> list[str]:
    if isinstance(value, list):
        return [text for item in value for text in _strings(item)]
    if isinstance(value, dict):
        return [f"{key}: {', '.join(texts)}" for key, item in value.items() if (texts := _strings(item))]
    return [] if _NOTHING.fullmatch(text := str(value)) else [text]
