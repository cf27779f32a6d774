"""Add to a summary's lists: what the summariser listed, and what the user said that it may have missed."""

import re
from collections.abc import Iterable, Sequence

from threadview.summary.answer import Answer
from threadview.summary.details import NAME, details_in
from threadview.summary.preferences import is_preference, may_have_preference, repeats, replaces
from threadview.summary.prompt import numbered, readable
from threadview.summary.sentences import sentences
from threadview.summary.summary import Detail, Item, Summary
from threadview.thread.entry import Entry

_TYPED = 1_500  # A longer message is taken for a paste, with the user's own words at its ends.
_SEARCHED = 20_000
_DETAILS_PER_MESSAGE = 24
_SNIPPET_LINES = 4
_LONGEST_PREFERENCE = 300
_MOST_PREFERENCES = 60
_MOST_MESSAGES = 600
_QUOTED = re.compile(r"```.*?(?:```|\Z)|^>[^\n]*", re.DOTALL | re.MULTILINE)


def with_answer(summary: Summary, answer: Answer, stop: int) -> Summary:
    """A preference goes only when it is named as obsolete or contradicted, never by being left out."""
    preferences = _retired(summary.preferences, "P", answer.obsolete or [], stop)
    tasks = _retired(summary.tasks, "T", answer.obsolete or [], stop)
    if answer.obsolete is None and answer.tasks is not None:  # It has given the whole list, not the changes.
        tasks = [
            item
            if item.until or any(repeats(text, item.text) for text in answer.tasks)
            else item._replace(until=stop)
            for item in tasks
        ]
    # Models repeat the lists that they were shown, even the items that they have just called obsolete.
    for text in answer.preferences:
        if not any(repeats(text, item.text) for item in summary.preferences if not item.until):
            _add_preference(preferences, Item(text, stop))
    for text in answer.tasks or ():
        if not any(repeats(text, item.text) for item in tasks if item.until in (0, stop)):
            tasks.append(Item(text, stop))
    return summary._replace(preferences=tuple(preferences), tasks=tuple(tasks))


def checked(summary: Summary, entries: Iterable[Entry], stop: int) -> Summary:
    """`summary` with the preferences and details in the user's messages among `entries`."""
    texts = [entry.text for entry in entries if entry.role == "user"]
    preferences = list(summary.preferences)
    for line in _ends([line for text in texts for line in _stated(text)], _MOST_PREFERENCES):
        _add_preference(preferences, Item(line, stop, guessed=True))
    details = {detail.value: detail for detail in summary.details}
    for text in _ends(texts, _MOST_MESSAGES):
        for detail in _details(text, _stated(text), stop):
            details.setdefault(detail.value, detail)
    return summary._replace(preferences=tuple(preferences), details=tuple(details.values()))


def _ends(texts: list[str], most: int) -> list[str]:
    """A full list keeps only its ends, so there is no use in working through the middle of a long thread."""
    return texts if len(texts) <= most else texts[: most // 2] + texts[-most // 2 :]


def _stated(text: str) -> list[str]:
    if not may_have_preference(text if len(text) <= _TYPED else f"{text[:_TYPED]}\n{text[-_TYPED:]}"):
        return []
    return [line for line in own_words(text) if len(line) <= _LONGEST_PREFERENCE and is_preference(line)]


def own_words(text: str) -> list[str]:
    """The sentences that the user wrote, as far as they can be told from what the user pasted."""
    if len(text) > _TYPED:
        first, last = text[:_TYPED].partition("\n")[0], text[-_TYPED:].rstrip().rpartition("\n")[2]
        return sentences(readable(first))[:3] + sentences(readable(last))[-3:]
    return sentences(readable(_QUOTED.sub("", text)))


def _details(text: str, stated: Sequence[str], stop: int) -> list[Detail]:
    if len(text) > _SEARCHED:
        text = f"{text[: _SEARCHED // 2].rpartition(' ')[0]}\n{text[-_SEARCHED // 2 :].partition(' ')[2]}"
    typed: list[Detail] = []
    pasted: list[Detail] = []
    for number, part in enumerate(readable(text).split("```")):
        # A preference carries its own figures, and takes them along when it is replaced.
        found = [each for line in sentences(part) if line not in stated for each in details_in(line, stop)]
        (pasted if number % 2 and part.count("\n") > _SNIPPET_LINES else typed).extend(found)
    # The thousand ids of a pasted log or program must not push out the few that were typed.
    edge = _DETAILS_PER_MESSAGE // 2
    pasted += typed[edge:-edge]
    del typed[edge:-edge]
    return typed + [detail._replace(rank=min(detail.rank, NAME)) for detail in pasted[: 8 * edge]]


def _add_preference(items: list[Item], new: Item) -> None:
    if any(repeats(new.text, item.text) for item in items if not item.until):
        return
    for at, item in enumerate(items):
        if not item.until and replaces(new.text, item.text):
            items[at] = item._replace(until=new.since)
    items.append(new)


def _retired(items: Sequence[Item], letter: str, obsolete: Sequence[str], stop: int) -> list[Item]:
    names = {name for text in obsolete for name in re.findall(r"\b[PT]\d+\b", text)}
    gone = [
        item
        for name, item in numbered(items, letter).items()
        if name in names or any(repeats(text, item.text) for text in obsolete)
    ]
    return [item._replace(until=stop) if item in gone else item for item in items]
