"""Finding the conversation in a file, whichever program saved it."""

from collections import Counter
from collections.abc import Sequence
from importlib.resources import files
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, cast

from threadview.errors import InvalidInput
from threadview.insight.conversation import Conversation
from threadview.insight.files import generic
from threadview.insight.files.json_text import BrokenLine, JsonValue, read_json_text, scan, unbroken
from threadview.insight.readers import ProgramReader, readers
from threadview.insight.readers.common import Relation, SavedThread, SourceFile, records_in
from threadview.insight.wording import counted

EXAMPLES = {"agent": "example-agent.json", "on-call": "example.json"}

_OPENING = 50
"""The records that are looked at to tell which program wrote a file. Logs open with bookkeeping."""
_MOST_NAMED = 5


def load(
    source: str | Path | BinaryIO, *, thread: str | None = None, name: str | None = None
) -> Conversation:
    """The conversation in a file. Of several, `thread` chooses by name or by number.

    `name` is what errors call the file. What was not read is said in the conversation's `remarks`.
    """
    name = name or str(source)
    return pick(find(source, name), thread, name)


def example(name: str = "on-call") -> Conversation:
    """One of the made-up sessions that come with threadview."""
    with (files("threadview.insight") / "assets" / EXAMPLES[name]).open("rb") as file:
        return load(cast(BinaryIO, file), name="example")


def find(source: str | Path | BinaryIO, name: str) -> list[SavedThread]:
    """The conversations in a file, each ready to be read."""
    source = Path(source) if isinstance(source, str) else source
    text = read_json_text(source, name)
    scanned = scan(text, name)
    opening = [next(scanned)]
    if isinstance(first := opening[0], BrokenLine):
        raise first.error
    try:
        opening += islice(scanned, _OPENING)
    except InvalidInput:
        if _reader_for(opening) or generic.may_start_with(first.data):
            raise
    if reader := _reader_for(opening):
        file = SourceFile.of(
            [*opening, *scanned], name, source if isinstance(source, Path) else None, reader.NAME
        )
        return file.find(reader.read)
    # Before the rest is parsed, which in a large file of something else would take a minute.
    if not generic.may_start_with(first.data):
        raise generic.not_a_conversation(first.data, f"{name}, line {first.line}" if opening[1:] else name)
    return generic.find(list(unbroken(chain(opening, scanned))), name)


def pick(found: Sequence[SavedThread], thread: str | None, name: str) -> Conversation:
    """Read the one of `found` that `thread` names. "3/branch-1" is a branch of the third."""
    outer, _, inner = (thread or "").rpartition("/")
    if len(found) == 1:
        family = [found[0], *found[0].beside]
        chosen = 0 if thread is None else choose([saved.names for saved in family], thread, name)
        return opened(family[chosen], Path(name).name, prefix="")
    if outer and not any(thread in saved.names for saved in found):
        beside = found[choose([saved.names for saved in found], outer, name)].beside
        return opened(beside[choose([saved.names for saved in beside], inner, f"{outer!r} in {name}")], inner)
    chosen = choose([saved.names for saved in found], thread, name)
    return opened(found[chosen], f"{Path(name).name} #{chosen + 1}", prefix=f"{chosen + 1}/")


def opened(saved: SavedThread, unnamed: str, *, prefix: str | None = None) -> Conversation:
    """Read `saved`, and call it `unnamed` if it has no name.

    With a `prefix`, a remark lists the threads beside it, each as --thread takes it: after that prefix.
    """
    conversation = saved.read()
    conversation.name = saved.name or unnamed
    others = [] if prefix is None or not saved.beside else [_remark_on_others(saved, prefix)]
    conversation.remarks = [*conversation.remarks, *_remarks_on_orphans(conversation), *others]
    return conversation


def choose(
    names: Sequence[Sequence[str]], wanted: str | None, holder: str, noun: str = "conversation"
) -> int:
    """Which one is `wanted`. Each goes by any of its `names`, and by its number."""
    if not names:
        raise InvalidInput(f"{holder} holds no conversations.")
    if wanted is None and len(names) == 1:
        return 0
    matches = [at for at, own in enumerate(names) if wanted in own]
    if len(matches) == 1:
        return matches[0]
    numbers = [str(number) for number in range(1, len(names) + 1)]
    if wanted in numbers:
        return numbers.index(wanted)
    fault = "" if wanted is None else f", and {'several are' if matches else 'none is'} {wanted!r}"
    raise InvalidInput(
        f"{holder} holds {counted(len(names), noun)}{fault}. Choose with --thread: {_choices(names)}."
    )


def _choices(names: Sequence[Sequence[str]]) -> str:
    by_number = f"a number from 1 to {len(names)}"
    if not any(names):
        return by_number
    named = ", ".join(repr(own[0][:100]) for own in names[:_MOST_NAMED] if own)
    more = ", ..." if len(names) > _MOST_NAMED else ""
    return f"{by_number}, or a name ({named}{more})"


def _reader_for(opening: Sequence[JsonValue | BrokenLine]) -> ProgramReader | None:
    records = records_in(value for value in opening if isinstance(value, JsonValue))
    for record in islice(records, _OPENING):
        for reader in readers():
            if isinstance(record.data, dict) and reader.recognises(record.data):
                return reader
    return None


def _remark_on_others(saved: SavedThread, prefix: str) -> str:
    names = [prefix + other.name for other in saved.beside]
    listed = ", ".join(names if len(names) <= _MOST_NAMED else [*names[: _MOST_NAMED - 1], "...", names[-1]])
    if saved.beside[0].kind is Relation.VERSION:
        return f"This is the thread {saved.name!r}. --thread chooses another: {listed}."
    kinds = Counter(other.kind for other in saved.beside)
    what = " and ".join(counted(number, kind) for kind, number in kinds.items())
    return f"Not read: {what}. Choose one with --thread: {listed}."


def _remarks_on_orphans(conversation: Conversation) -> list[str]:
    """No provider takes a result without its call, so no view would show it."""
    entries = conversation.entries
    called = {call.id for entry in entries for call in entry.calls}
    orphans = [at for at, entry in enumerate(entries) if entry.role == "tool" and entry.call_id not in called]
    if not orphans:
        return []
    return [
        f"Views leave out {counted(len(orphans), 'tool result')} with no call, first message {orphans[0]}. "
        'Each needs the "tool_call_id" of an earlier call.'
    ]
