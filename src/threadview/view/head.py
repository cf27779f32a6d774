"""The front of every request, which is never trimmed: tools, instructions, the task and the pins."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import orjson

from threadview.errors import InvalidInput
from threadview.formats import Decoder, Format, read
from threadview.providers.rules import late_system, turn_order
from threadview.providers.traits import SystemPlace
from threadview.thread.entry import Entry, digest
from threadview.thread.labels import bullet, label
from threadview.thread.piece import Piece
from threadview.tokens.meter import Count, Meter
from threadview.view.block import Block, block_of, total
from threadview.view.block_cache import BlockCache


class ReadMessage(NamedTuple):
    message: object
    """In the caller's format."""
    entry: Entry


class Head(NamedTuple):
    write: Callable[[Sequence[str]], list[Any]]
    """Gives the system messages, in the caller's format: the instructions, these texts, the task and pins."""
    instructions: list[str]
    pins: Mapping[str, str]
    task: str
    added: str
    """The task and the pins, as they are written after the instructions."""
    block: Block
    parts: dict[str, Count]
    has_schemas: bool
    """If not, the part called "tools" is only the request's own framing."""
    tail: list[ReadMessage]
    """Messages that follow the thread for this call only. They are counted with the instructions."""
    thinks: bool
    """Whether the request turns the model's thinking on."""
    lead: list[ReadMessage]
    """Messages that stand before the thread for this call only. They are counted with the instructions."""

    @property
    def messages(self) -> list[Any]:
        return self.write(())


def build_head(
    messages: Sequence[Any],
    decoder: Decoder,
    meter: Meter,
    cache: BlockCache,
    system: Any,
    pins: Mapping[str, str],
    task: str | None,
    request: Mapping[str, Any],
    tail: Sequence[Any] = (),
    lead: Sequence[Any] = (),
) -> Head:
    if not isinstance(task, str | None):
        raise InvalidInput(f"`task` is a {type(task).__name__}. Pass a string, or None for no task.")
    distinct = _distinct_instructions(messages, decoder, system)
    added = _task_and_pins(task, pins)
    instructions, whole = (
        cache.get(texts, _system_block, texts, meter) for texts in ((*distinct, ""), (*distinct, added))
    )
    tools = meter.request(**request, has_system=bool(whole.pieces))
    before, after = _in_turns(lead, decoder, meter), _read_tail(tail, messages, decoder, meter)
    transient = (meter.entry(entry, current_turn=True) for _, entry in [*before, *after])
    write = partial(_system_messages, messages, decoder.format, meter, distinct, added)
    # They are counted as one text, so a format that keeps them apart pays for more framing.
    framing = (
        [meter.entry(Entry("system"), current_turn=False) for _ in write(())[1:]] if len(distinct) > 1 else []
    )
    parts = {
        "instructions": total([instructions.tokens, *framing, *transient]),
        "pins": _beyond(whole.tokens, instructions.tokens),
        "tools": tools,
    }
    identity = digest(_describe([meter.name, tools.estimate, request["tools"]]), whole.digest)
    for _, entry in before:
        identity = entry.digest(identity)
    block = Block("head", whole.pieces, total(parts.values()), identity)
    return Head(
        write=write,
        instructions=list(distinct),
        pins=pins,
        task=task or "",
        added=added,
        block=block,
        parts=parts,
        has_schemas=any(request.values()),
        tail=after,
        thinks=meter.thinks(request.get("thinking")),
        lead=before,
    )


def _in_turns(lead: Sequence[Any], decoder: Decoder, meter: Meter) -> list[ReadMessage]:
    """`lead`, with any connecting turns that the provider needs."""
    pieces = turn_order.before_thread([read(message) for message in lead], meter.rules)
    return [
        _written(piece.entry, lead, decoder)
        if piece.position is None
        else ReadMessage(lead[piece.position], piece.entry)
        for piece in pieces
    ]


def _written(entry: Entry, messages: Sequence[Any], decoder: Decoder) -> ReadMessage:
    """A message of our own, of the same kind as `messages`."""
    return ReadMessage(decoder.format.encode(messages, [(entry, None)])[0], entry)


def _read_tail(
    tail: Sequence[Any], messages: Sequence[Any], decoder: Decoder, meter: Meter
) -> list[ReadMessage]:
    """The messages of `tail` with their entries, after a stand-in reply if the provider needs one."""
    after = [ReadMessage(message, read(message)) for message in tail]
    if turn_order.tail_needs_reply(decoder.thread, meter.rules, [entry for _, entry in after]):
        after.insert(0, _written(turn_order.NO_REPLY.entry, messages, decoder))
    return after


def _system_messages(
    messages: Sequence[Any],
    format: Format,
    meter: Meter,
    instructions: dict[str, ReadMessage],
    added: str,
    moved: Sequence[str],
) -> list[Any]:
    """`instructions`, then `moved`, then `added`: as one message, unless the provider takes several."""
    own = [message for message, _ in instructions.values()]
    systems = format.instructions(own, _paragraphs([*moved, added]), messages)
    if len(systems) > 1 and meter.rules.system_place is not SystemPlace.ANYWHERE:
        return format.instructions(own[:1], _paragraphs([*list(instructions)[1:], *moved, added]), messages)
    return systems


def _paragraphs(texts: Sequence[str]) -> str:
    return "\n\n".join(filter(None, texts))


def _beyond(whole: Count, part: Count) -> Count:
    return Count(*(max(both - own, 0) for both, own in zip(whole, part, strict=True)))


def _distinct_instructions(messages: Sequence[Any], decoder: Decoder, system: Any) -> dict[str, ReadMessage]:
    """The system messages by their text. The instructions may be both given and stored; one is enough."""
    given = {"role": "system", "content": system} if isinstance(system, str | list) else system
    found = [] if given is None else [(given, read(given, format=decoder.format))]
    stored = [decoder.sources[position] for position in late_system.leading(decoder.thread)]
    found += [(messages[source.start], source.entry) for source in stored]
    distinct: dict[str, ReadMessage] = {}
    for message, entry in found:
        if entry.text and not entry.text.isspace():
            distinct.setdefault(entry.text, ReadMessage(message, entry))
    return distinct


def _task_and_pins(task: str | None, pins: Mapping[str, str]) -> str:
    lines = [bullet(text if key == text else f"{key}: {text}") for key, text in pins.items()]
    labelled = [label("current_task", task)] if task else []
    return "\n".join(labelled + ([label("pinned_facts", "\n".join(lines))] if lines else []))


def _system_block(texts: Sequence[str], meter: Meter) -> Block:
    text = _paragraphs(texts)
    return block_of("head", [Piece(None, Entry("system", text))] if text else [], meter)


def _describe(value: Any) -> bytes | str:
    def tool(item: Any) -> Any:
        return [
            getattr(item, key, None)
            for key in ("name", "__name__", "description")
            if isinstance(getattr(item, key, None), str)
        ]

    try:
        return orjson.dumps(value, tool)
    except TypeError:  # A schema with, say, a bound beyond 64 bits.
        return repr(value)
