"""Add to a summary's lists: what the summariser listed, and what the user said that it may have missed."""

import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

from threadview.summary.answer import Answer
from threadview.summary.authority import Voices, name_of, own_sentences
from threadview.summary.details import NAME, details_in
from threadview.summary.preferences import is_preference, may_have_preference, repeats, replaces
from threadview.summary.prompt import numbered, readable
from threadview.summary.sentences import sentences
from threadview.summary.summary import Detail, ListItem, Summary
from threadview.thread.authorship import parts
from threadview.thread.entry import Entry

_SEARCHED_CHARACTERS = 20_000
_DETAILS_PER_MESSAGE = 24
_SNIPPET_LINES = 4
_LONGEST_PREFERENCE = 300
_MOST_PREFERENCES = 60
_MOST_MESSAGES = 600

T = TypeVar("T")


def with_answer(summary: Summary, answer: Answer, entries: Iterable[Entry], stop: int) -> Summary:
    """`summary` with the changes that the summariser listed for `entries`, as far as they are a user's.

    A preference goes only when it is named as obsolete or contradicted, never by being left out.
    """
    voices = Voices(entries, (line for section in summary.sections for line in section.lines))
    return summary._replace(
        preferences=_preferences_after(summary.preferences, answer, voices, stop),
        tasks=_tasks_after(summary.tasks, answer, voices, stop),
    )


def _preferences_after(
    before: Sequence[ListItem], answer: Answer, voices: Voices, stop: int
) -> tuple[ListItem, ...]:
    listed = _users_preferences(answer, voices, stop)
    # Models repeat the lists that they were shown, even the items that they have just called obsolete.
    new = [item for item in listed if _is_new(item, before)]
    speakers_of_new = {item.speaker for item in new}
    obsolete = [
        item
        for item in _named(before, "P", answer.obsolete or [])
        if voices.may_retire(item.text, item.speaker) or item.speaker in speakers_of_new
    ]
    preferences = _retired(before, obsolete, stop)
    for item in new:
        _add_preference(preferences, item)
    return tuple(preferences)


def _tasks_after(
    before: Sequence[ListItem], answer: Answer, voices: Voices, stop: int
) -> tuple[ListItem, ...]:
    tasks = _retired(before, _finished_tasks(before, answer), stop)
    for text in answer.tasks or ():
        known = any(repeats(text, item.text) for item in tasks if item.until in (0, stop))
        if not known and not voices.is_foreign(text):
            tasks.append(ListItem(text, stop))
    return tuple(tasks)


def _finished_tasks(tasks: Sequence[ListItem], answer: Answer) -> list[ListItem]:
    if answer.obsolete is not None:
        return _named(tasks, "T", answer.obsolete)
    if answer.tasks is None:
        return []
    # It has given the whole list and not the changes, so a task that it left out is finished.
    still_open = answer.tasks
    return [
        item for item in tasks if not item.until and not any(repeats(text, item.text) for text in still_open)
    ]


def with_users_words(summary: Summary, entries: Iterable[Entry], stop: int) -> Summary:
    """`summary` with the preferences and details in the user's messages among `entries`."""
    asked = [entry for entry in entries if entry.role == "user"]
    stated = [
        ListItem(line, stop, guessed=True, speaker=name_of(entry))
        for entry in asked
        for line in _preferences_in(entry.text)
    ]
    preferences = list(summary.preferences)
    for item in _first_and_last(stated, _MOST_PREFERENCES):
        _add_preference(preferences, item)
    details = {detail.value: detail for detail in summary.details}
    for entry in _first_and_last(asked, _MOST_MESSAGES):
        for detail in _details(entry.text, _preferences_in(entry.text), stop):
            details.setdefault(detail.value, detail)
    return summary._replace(preferences=tuple(preferences), details=tuple(details.values()))


def _users_preferences(answer: Answer, voices: Voices, stop: int) -> list[ListItem]:
    """The preferences that the summariser listed, but for those that no user can have given."""
    if not voices.user_spoke:
        return []
    return [_attributed(text, voices, stop) for text in answer.preferences if not voices.is_foreign(text)]


def _attributed(text: str, voices: Voices, stop: int) -> ListItem:
    name = voices.speaker_of(text)
    return ListItem(text.removeprefix(f"{name}: "), stop, speaker=name)


def _is_new(new: ListItem, items: Iterable[ListItem]) -> bool:
    return not any(
        repeats(new.text, item.line) or (new.speaker == item.speaker and repeats(new.text, item.text))
        for item in items
        if not item.until
    )


def _first_and_last(texts: list[T], most: int) -> list[T]:
    """A full list keeps only its ends, so there is no use in working through the middle of a long thread."""
    return texts if len(texts) <= most else texts[: most // 2] + texts[-most // 2 :]


def _preferences_in(text: str) -> list[str]:
    if not may_have_preference(text):
        return []
    return [line for line in own_sentences(text) if len(line) <= _LONGEST_PREFERENCE and is_preference(line)]


def _details(text: str, stated: Sequence[str], stop: int) -> list[Detail]:
    """The details in one message, outside the preferences that it `stated`."""
    if len(text) > _SEARCHED_CHARACTERS:
        half = _SEARCHED_CHARACTERS // 2
        start, end = text[:half].rpartition(" ")[0], text[-half:].partition(" ")[2]  # Whole words only.
        text = f"{start}\n{end}"
    chosen: list[Detail] = []
    bulk: list[Detail] = []
    for part in parts(readable(text)):
        # A preference carries its own figures, and takes them along when it is replaced.
        lines = [line for line in sentences(part.text.replace("```", "\n")) if line not in stated]
        found = [each._replace(pasted=not part.own) for line in lines for each in details_in(line, stop)]
        is_listing = part.text.startswith("```") and part.text.count("\n") > _SNIPPET_LINES
        (bulk if is_listing else chosen).extend(found)
    # The thousand ids of a pasted log or program must not push out the few that were typed.
    edge = _DETAILS_PER_MESSAGE // 2
    bulk += chosen[edge:-edge]
    del chosen[edge:-edge]
    return chosen + [detail._replace(rank=min(detail.rank, NAME)) for detail in bulk[: 8 * edge]]


def _add_preference(items: list[ListItem], new: ListItem) -> None:
    """Append `new` to `items` unless it is there already, and retire those that it contradicts."""
    if not _is_new(new, items):
        return
    for at, item in enumerate(items):
        if not item.until and item.speaker == new.speaker and replaces(new.text, item.text):
            items[at] = item._replace(until=new.since)
    items.append(new)


def _named(items: Sequence[ListItem], letter: str, obsolete: Sequence[str]) -> list[ListItem]:
    """The items that the summariser called `obsolete`, by their labels (such as P2) or by their words."""
    names = {name for text in obsolete for name in re.findall(r"\b[PT]\d+\b", text)}
    return [
        item
        for name, item in numbered(items, letter).items()
        if name in names or any(repeats(text, item.text) for text in obsolete)
    ]


def _retired(items: Sequence[ListItem], gone: Sequence[ListItem], stop: int) -> list[ListItem]:
    return [item._replace(until=stop) if item in gone else item for item in items]
