"""The part of the record that tells of one call: what was asked, how it ended, and the values in use."""

import math
from collections.abc import Container, Mapping
from itertools import islice

from threadview.record.action import Action
from threadview.record.choose import Item
from threadview.record.currency import Standing, overwritten
from threadview.record.outdated import Outdated
from threadview.record.rows import Row
from threadview.record.scope import Scope
from threadview.record.text import around, clipped, link_beside, short_paths

_CHANGED, _DONE, _LOOKED_UP, _READ_A_FILE = 0.15, 0.04, 0.01, 0.0
"""What a call's line is worth. A search or a read that is made twice does no harm."""
_DONE_HALF_LIFE, _DETAIL_HALF_LIFE = 120, 16
_DETAIL, _ON_TOPIC, _ASKED_AGAIN = 0.012, 0.03, 0.05
_DETAIL_OF_A_CHANGE = 0.2
"""Of its line's worth. Two changes may differ only near the end of their arguments."""
_IN_THE_REQUEST = 4
"""How many times more a row of a long list is on topic if it holds a name that the request gives."""
_CONTEXT, _OWNER_CONTEXT = 90, 60
_GIVEN = "given "
_MOST_REQUESTED = 30
_SHORT_ANSWER, _LARGE_RESULT = 12, 100
_SMALL_RESULT = 24
"""Rows. All of a result this small may be kept."""


class CallLines:
    """One call's line and rows as items to choose from, and the text of those that were chosen."""

    def __init__(self, action: Action, standing: Standing, scope: Scope, outdated: Outdated) -> None:
        self.action, self.standing, self._scope, self._outdated = action, standing, scope, outdated
        self._overwritten = overwritten(standing)
        self._rows: dict[int, Item] = {}
        self._arguments: list[Item] = []
        self._fuller: dict[Item, Item] = {}
        self.items: list[Item] = []
        worth = _worth_of_line(action) * scope.recency(action.step, _DONE_HALF_LIFE)
        self.line = self._item(self._line(action.brief_call, action.outcome.brief), worth)
        detail = 0 if action.shows_a_file else _DETAIL * scope.recency(action.step, _DETAIL_HALF_LIFE)
        if action.changes_something:
            detail = max(detail, worth * _DETAIL_OF_A_CHANGE)
        self._offer_fuller(self.line, self._line(action.full_call, action.outcome.full), detail)

    @property
    def has_values(self) -> bool:
        """Whether the result may be quoted from. A file's lines are shown with the file instead."""
        action = self.action
        dropped = action.call.name in self._scope.tools.dropped
        rewritten = action.touches and any(other.edits for other in self.standing.doubted_by)
        return not (dropped or rewritten or action.shows_a_file or self.standing.replaced_by)

    def offer_argument(self, identifier: str) -> None:
        key = self.action.used[identifier]
        text = self.action.given[key]
        if self.action.shows_a_file or len(text) > 3 * _CONTEXT or len(self._arguments) > 2:
            return
        text = around(text, identifier, _CONTEXT // 3)
        self._arguments.append(self._item(f"{_GIVEN}{clipped(key, 40)}={text}", 0, self.line))

    def offer_value(self, identifier: str) -> None:
        self._offer_row(self.action.rows.first_with(identifier), identifier)

    def offer_details(self, terms: Mapping[str, float]) -> None:
        """Rows that matter without an identifier: those of a small result, on topic, or asked for again."""
        action, rows = self.action, self.action.rows
        if len(rows.rows) <= 1 and action.data is None and len(action.text) <= len(action.outcome.full):
            return
        recency = self._scope.recency(action.position, _DETAIL_HALF_LIFE)
        self._offer_rows_on_topic(terms, recency)
        times = self.standing.repeats if self.standing.reread else 1
        is_short = len(rows.rows) <= _SHORT_ANSWER and not action.is_command
        if action.data is not None or is_short or times > 1 or action.position >= self._scope.cut - 1:
            each = (_DETAIL + _ASKED_AGAIN * min(times - 1, 3)) * recency
            for number in range(min(len(rows.rows), _SMALL_RESULT * times)):
                self._add_worth(number, "", each / math.sqrt(max(len(rows.rows) / 6, 1)))

    def offer_requested(self, terms: Mapping[str, float]) -> None:
        """The records of a long list that hold a name which the request gives, however old the list is."""
        rows = self.action.rows
        if self.action.data is None or len(rows.rows) <= 2 * _SMALL_RESULT:
            return
        most = min(len(rows.rows) // 10, _MOST_REQUESTED)
        worth = _ON_TOPIC * _IN_THE_REQUEST * self._scope.recency(self.action.position, _DONE_HALF_LIFE)
        for term in [term for term, weight in terms.items() if weight == 1]:
            for number in rows.with_rare_term(term, most):
                self._add_worth(number, term, worth)

    def _offer_rows_on_topic(self, terms: Mapping[str, float], recency: float) -> None:
        count = len(self.action.rows.rows)
        # One row that is on topic among thousands is what the call was made for.
        worth = _ON_TOPIC * math.sqrt(recency) * max(math.log10(count + 1) - 1, 1) ** 2
        for term, weight in terms.items():
            singled_out = weight == 1 and count > 2 * _SMALL_RESULT
            for number in self.action.rows.with_rare_term(term, 4):
                self._add_worth(number, term, worth * (_IN_THE_REQUEST if singled_out else weight))
                if weight > 0.5 and count > _LARGE_RESULT:
                    for member in self._identified_under(number):
                        self._add_worth(member, "", worth * weight / 4)

    def _identified_under(self, number: int) -> list[int]:
        """The rows under a record that hold links, or else the first few that name something."""
        rows = self.action.rows
        members = [at for at in islice(rows.under(number), 40) if not rows.rows[at].is_heading]
        links = [at for at in members if "://" in rows.rows[at].text]
        return (links or [at for at in members if rows.rows[at].fields])[:3]

    def _add_worth(self, number: int, word: str, worth: float) -> None:
        if not self.action.rows.rows[number].is_heading and (item := self._offer_row(number, word)):
            self._fuller.get(item, item).worth += worth

    def write(self, taken: Container[Item]) -> str:
        if self.line not in taken:
            return ""
        line = self._fullest(self.line, taken).text
        arguments = [item.text for item in self._arguments if item in taken]
        given = [f"  {text}" for text in arguments if text.removeprefix(_GIVEN) not in line]
        return "\n".join([line, *given, *self._written_rows(line, taken)])

    def _written_rows(self, line: str, taken: Container[Item]) -> list[str]:
        """Each row is indented under its owner. The brief rows of a table follow its heading on one line."""
        lines: list[str] = []
        depths, table = {self.line: 0}, None
        for number, item in sorted(self._rows.items()):
            depths[item] = depths.get(item.parent or self.line, 0)
            if item not in taken or _says(line, text := self._fullest(item, taken).text):
                continue
            depths[item] += 1
            if table is not None and item.parent is table and text == item.text:
                lines[-1] += f" {text}" if lines[-1].endswith(":") else f" | {text}"
            else:
                lines.append("  " * depths[item] + _not_a_call(text))
                table = item if self.action.rows.rows[number].is_heading else None
        return lines

    def _line(self, call: str, outcome: str) -> str:
        standing = self.standing
        earlier = "".join(f"#{position} " for position in standing.alike[-6:])
        times = f" ({standing.repeats} times; the last)" if standing.repeats > 1 else ""
        return f"{earlier}#{self.action.position} {call}{times} → {self._as_of_now(outcome)}"

    def _as_of_now(self, outcome: str) -> str:
        """`outcome`, unless it would show as current what a later call has changed."""
        action, later = self.action, self.standing.doubted_by
        if action.outcome.failed or action.outcome.in_doubt or action.edits:
            return outcome
        if action.shows_a_file and action.touches[0].changes:
            return outcome
        if action.shows_a_file:
            return f"{sum(len(touch.text.splitlines()) for touch in action.touches)} lines"
        if self.standing.replaced_by:
            return f"data, replaced by #{self.standing.replaced_by.position}"
        if action.touches and any(other.edits for other in later):
            return f"out of date since #{later[0].position}"
        ends = action.text[:400].partition("\n")[0], action.text[-400:].rstrip().rpartition("\n")[2]
        if any(self._outdated.holds(line, action.position) for line in ends):
            return f"{'a screen that has' if action.shows_a_screen else 'lines that have'} since changed"
        return f"{outcome} (as it was before #{later[0].position})" if later else outcome

    def _offer_row(self, number: int, word: str, context: int = _CONTEXT) -> Item | None:
        row = self.action.rows.rows[number]
        if number in self._rows or self._outdated.holds(row.text, self.action.position):
            return self._rows.get(number)
        owner = None if row.owner is None else self._offer_row(row.owner, "", _OWNER_CONTEXT)
        if row.brief:
            brief, full = self._current(row, row.brief), self._current(row, row.text)
        else:
            brief, full = _forms_of_line(row.text, word, context)
        item = self._rows[number] = self._item(brief, 0, owner or self.line)
        if row.is_heading:
            item.values, item.heads_a_table = (), True
        if full != brief:
            self._offer_fuller(item, full, 0)
        return item

    def _current(self, row: Row, text: str) -> str:
        """Of a result's top row, leave out what the call's line shows and what a later call changed."""
        for key, value in row.fields if row.owner is None else ():
            if self.action.given.get(key) == value and f"{key}={value}" in self.line.text:
                text = text.replace(f"{key}={value}, ", "", 1)
            elif self._overwritten.get(key, value) != value:
                text = text.replace(f"{key}={value}", f"{key}=(since changed)")
        changed = row.owner is not None and self._outdated.changed_at(row.fields, self.action.position)
        return clipped(text, 1_200) + (f" (as it was before #{changed})" if changed else "")

    def _item(self, text: str, worth: float, parent: Item | None = None) -> Item:
        self.items.append(Item(text, worth, self.action.identifiers_in(text), parent))
        return self.items[-1]

    def _offer_fuller(self, brief: Item, text: str, worth: float) -> None:
        fuller = self._fuller[brief] = self._item(text, worth, brief)
        fuller.replaces_parent = True

    def _fullest(self, item: Item, taken: Container[Item]) -> Item:
        fuller = self._fuller.get(item, item)
        return fuller if fuller in taken else item


def _forms_of_line(line: str, word: str, context: int) -> tuple[str, str]:
    """The part of `line` around `word`, and a fuller one. A long path would crowd out the rest."""
    if word and word.lower() in (shorter := short_paths(line)).lower():
        line = shorter
    at = line.lower().find(word.lower())
    brief = around(line, line[at : at + len(word)], context) if word else clipped(line, context)
    if (link := link_beside(line, at)) and word and link not in brief:
        return f"{brief} {link}", f"{brief} {link}"
    return brief, clipped(line, 3 * _CONTEXT) if at < 2 * _CONTEXT else brief


def _worth_of_line(action: Action) -> float:
    if action.shows_a_file and not action.touches[0].changes:
        return _READ_A_FILE
    if action.changes_something or action.edits:
        return _CHANGED
    is_listing = isinstance(action.data, list) or action.text.count("\n") > _SMALL_RESULT
    return _LOOKED_UP if (is_listing and not action.touches) or action.only_looks else _DONE


def _says(line: str, row: str) -> bool:
    """Whether a call's line already has all that `row` says."""
    return row in line or row.replace("=", ": ").lower() in line.lower()


def _not_a_call(text: str) -> str:
    """A result's line that opens like one of ours is quoted, so that it cannot pass for another message."""
    return f"`{text}`" if text[:1] == "#" and text[1:2].isdigit() else text
