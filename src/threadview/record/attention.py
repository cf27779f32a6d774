"""What the work is about just now, and so which values the coming steps are likely to use."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from threadview.record.action import Action
from threadview.record.ledger import Ledger
from threadview.record.scope import Scope
from threadview.record.text import identifiers, is_opaque, terms
from threadview.thread.thread import Thread

_HALF_LIFE, _REQUESTS_HALF_LIFE = 40, 4
"""A mention counts for half after this many messages, and again after this many requests."""
_FAINTEST = 0.1
"""Requests fade an id no further, so that it stays where there is room."""
# What a mention counts for, by where it is. Rounded from a logistic fit to recorded runs.
_USED, _SAID, _IN_DATA, _NAMED, _IN_TEXT = 0.15, 0.04, 0.25, 0.1, 0.015
_IN_A_BATCH = 0.5
_PREFIX = re.compile(r"[A-Za-z]+[-_]")
_KNOWN_USEFUL = 3
"""Every mention counts this many times once the agent has passed the value to a tool."""
_NAME_IN_CODE = 0.2
_AMOUNT = re.compile(r"~?[\d.]+[a-zA-Z]{0,2}|[\d-]{10}T\d\d")
_ID_OR_PATH = re.compile(r"[/@\d]|^[A-Z]+$|\.[a-z]{1,4}$")
_RECORD_ID = re.compile(r"[A-Z]+|(?=.*\d)[^/.]+")
_PROPER_NAME = re.compile(r"(?<=[a-z,] )[A-Z][^\W\d_A-Z]{3,}")
_MOST_TERMS = 50
_UNLIKELY = 0.0015
_MESSAGES_SEARCHED = 400

_Mention = tuple[Collection[str], int, float]
"""Some identifiers, the position of their message, and how much a mention there counts."""


class Attention(NamedTuple):
    weights: dict[str, float]
    """For each identifier that the view would lack, about how likely it is to be needed."""
    terms: dict[str, float]
    """The words of the request and of the latest steps, each with how much it matters."""


def attention_of(
    thread: Thread,
    ledger: Ledger,
    actions: Sequence[Action],
    brief: Iterable[int],
    requests: Sequence[int],
    scope: Scope,
) -> Attention:
    """`brief` is where the user said what is being worked on, and `requests` where they asked anything."""
    mentions = chain(_mentions_in_calls(actions, scope), _mentions_in_words(thread, ledger, scope))
    mentioned, shown = _mentioned(mentions, requests, scope)
    # A file that a search has just named by a relative path is about to be opened by its full one.
    by_name: defaultdict[str, float] = defaultdict(float)
    for word, weight in mentioned.items():
        by_name[word.rpartition("/")[2]] += weight
    used = {word for action in actions for word in action.used}
    names, topic = _names(actions), _terms(thread, actions, brief, scope)
    weights = {}
    for word, weight in mentioned.items():
        if weight > _UNLIKELY and word not in shown:
            if word not in used and _repeats_an_id(word, mentioned):
                continue
            if word in used:
                weight = _KNOWN_USEFUL * (by_name[word.rpartition("/")[2]] + weight) / 2
            elif "/" in word and _is_on_topic(word, topic):
                weight *= _KNOWN_USEFUL
            weights[word] = (1 if word in names else _copied(word)) * (1 - math.exp(-weight))
    return Attention(weights, topic)


def _mentioned(
    mentions: Iterable[_Mention], requests: Sequence[int], scope: Scope
) -> tuple[dict[str, float], set[str]]:
    """How much each identifier has been mentioned of late, and those that the view shows anyway.

    The records that one request was about are seldom those of the next, so their ids fade with each of the
    `requests`. Paths and names in code do not.
    """
    lasting: defaultdict[str, float] = defaultdict(float)
    fading: defaultdict[str, float] = defaultdict(float)
    shown: set[str] = set()
    for words, position, weight in mentions:
        if scope.shows_whole(position):
            shown.update(words)
        now = weight * scope.recency(position, _HALF_LIFE)
        since = len(requests) - bisect_right(requests, position)
        faded = now * max(1 / (1 + (since / _REQUESTS_HALF_LIFE) ** 2), _FAINTEST)
        for word in words:
            lasting[word] += now
            fading[word] += faded
    return {word: (fading if _RECORD_ID.fullmatch(word) else lasting)[word] for word in lasting}, shown


def _names(actions: Sequence[Action]) -> set[str]:
    """The values that name a record, or were a whole argument. Whatever they look like, they are copied."""
    names = {name for action in actions if not action.shows_a_file for name in action.rows.names}
    return names.union(text for action in actions for text in action.given.values())


def _repeats_an_id(word: str, mentioned: Collection[str]) -> bool:
    """Whether `word` is a record's own path in an API, which adds nothing to the record's id."""
    folder, _, name = word.rpartition("/")
    is_route = folder.startswith("/") and not folder.startswith("//") and "." not in name
    return is_route and name in mentioned and is_opaque(name)


def _is_on_topic(path: str, topic: Collection[str]) -> bool:
    """Whether a file is named after something that the work is about."""
    name = path.rpartition("/")[2].partition(".")[0].lower()
    return name in topic or name.removesuffix("s") in topic


def _mentions_in_calls(actions: Sequence[Action], scope: Scope) -> Iterator[_Mention]:
    used = {word for action in actions for word in action.used if is_opaque(word)}
    for action in actions:
        yield action.used, action.step, _USED / _crowd(action.used)
        if not action.shows_a_file and action.call.name not in scope.tools.dropped:
            found, names = action.rows.identifiers, action.rows.names
            yield found, action.position, (_IN_TEXT if action.data is None else _IN_DATA) / _crowd(found)
            yield names, action.position, _NAMED / _crowd(names)
            if batch := _rest_of_batch(found, used):
                yield batch, action.position, _IN_A_BATCH / _crowd(batch)


def _mentions_in_words(thread: Thread, ledger: Ledger, scope: Scope) -> Iterator[_Mention]:
    for step in thread.steps_from(max(scope.stop - _MESSAGES_SEARCHED, 0)):
        if step < scope.stop and (text := thread.entries[step].text):
            found = ledger.identifiers(text[:20_000])
            yield found, step, _SAID / _crowd(found)


def _rest_of_batch(found: Sequence[str], used: set[str]) -> list[str]:
    """The ids of a result that look like one of it that was used. An agent works through them in turn."""
    shapes = {_shape(word) for word in used.intersection(found)}
    return [word for word in found if word not in used and _shape(word) in shapes] if shapes else []


def _shape(word: str) -> tuple[int, str]:
    prefix = _PREFIX.match(word)
    return len(word), prefix[0] if prefix else ""


def _crowd(values: Collection[str]) -> float:
    """Of many values in one place, few are used."""
    return math.sqrt(max(len(values), 8) / 8)


def _copied(word: str) -> float:
    """A path or an id has to be copied. A name in code is more often worked out again, and an amount read."""
    if _AMOUNT.fullmatch(word):
        return 0.6 if word.isdigit() and len(word) > 4 else 0.03
    if _ID_OR_PATH.search(word) or is_opaque(word):
        return 1
    return _NAME_IN_CODE if "_" in word or "." in word or "-" in word else _NAME_IN_CODE / 2


def _terms(thread: Thread, actions: Sequence[Action], brief: Iterable[int], scope: Scope) -> dict[str, float]:
    texts = [(thread.entries[position].text[:2_000], 1.0) for position in brief]
    latest = [step for step in thread.steps_from(max(scope.stop - 16, 0)) if step < scope.stop]
    texts += [(thread.entries[step].text[:2_000], scope.recency(step, 8)) for step in latest]
    for action in actions[-8:]:
        fault = action.outcome.full if action.outcome.failed else ""
        texts.append((" ".join([*action.given.values(), fault]), scope.recency(action.step, 8)))
    weights: dict[str, float] = {}
    for text, weight in texts:
        names = {word.lower() for word in identifiers(text.replace(".", " ").replace("/", " "))}
        names.update(name.lower() for name in _PROPER_NAME.findall(text))
        for term in terms(text):
            weights[term] = max(weights.get(term, 0), weight * (1 if term in names else 0.2))
    return dict(sorted(weights.items(), key=lambda pair: -pair[1])[:_MOST_TERMS])
