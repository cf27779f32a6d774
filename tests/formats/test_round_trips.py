"""Decoding and encoding lose nothing, in every format."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.threads import EXTRA, WRITERS, threads, write
from tests.support.native import LIST_FIELDS, body_of
from threadview import Memory
from threadview.formats import FORMATS, MESSAGES, Decoder, decode_thread

every_format = pytest.mark.parametrize("name", WRITERS)
few = settings(max_examples=25)


def format_for(name):
    return FORMATS.get(name.removesuffix("_snake"), MESSAGES)


def decoded(name, messages):
    decoder = Decoder(format_for(name))
    decoder.update(messages)
    return decoder


@every_format
@few
@given(threads)
def test_entries_that_are_equal_but_not_the_same_objects_give_the_same_messages(name, thread):
    messages = write(name, thread)
    outgoing = [(source.entry._replace(), source) for source in decoded(name, messages).sources]
    assert format_for(name).encode(messages, outgoing) == messages


@every_format
@few
@given(threads)
def test_every_text_and_call_reaches_an_entry(name, thread):
    entries = decoded(name, write(name, thread)).thread.entries
    earlier, question = thread
    steps = [step for _, work, answer in earlier for step in (*work, answer)]
    contents = [question, *(turn[0] for turn in earlier), *(step.said for step in steps)]
    assert len(entries) == len(contents) + sum(len(step.results) for step in steps)
    for content in contents:
        wanted = ("\n".join(content.texts), content.images, content.novel)
        assert wanted in [(entry.text, len(entry.media), "hologram" in entry.opaque) for entry in entries]
    assert all(entry.answers for entry in entries if entry.role == "tool")


EDITS = {
    "text": lambda entry: entry._replace(
        text=f"[excerpt]\n{entry.text[:50]}\n[...]\n{entry.text[-20:]}".strip()
    ),
    "note": lambda entry: entry._replace(text=f"A note.\n\n{entry.text}"),
    "media": lambda entry: entry._replace(media=entry.media[:1]),
    "reasoning": lambda entry: entry._replace(reasoning=None),
    "opaque": lambda entry: entry._replace(opaque=""),
    "arguments": lambda entry: entry._replace(
        calls=tuple(call._replace(arguments='{"a":1}') for call in entry.calls)
    ),
}


def essentials(entry):
    """A Gemini response is an object, so a short text is read back inside one."""
    text = json.loads(entry.text)["output"] if entry.text.startswith('{"output"') else entry.text
    calls = [(call.name, json.loads(call.arguments)) for call in entry.calls]
    return entry.role, text.split(), calls, entry.media, entry.reasoning, entry.opaque


@every_format
@settings(max_examples=40)
@given(threads, st.sets(st.sampled_from(sorted(EDITS)), min_size=1))
def test_an_edited_entry_is_read_back_as_edited(name, thread, edits):
    messages = write(name, thread)
    before = copy.deepcopy(messages)
    outgoing = []
    for source in decoded(name, messages).sources:
        entry = source.entry
        for edit in sorted(edits):
            entry = EDITS[edit](entry)
        outgoing.append((entry, source))
    encoded = format_for(name).encode(messages, outgoing)
    again = decode_thread(encoded, format_for(name)).entries
    assert list(map(essentials, again)) == [essentials(entry) for entry, _ in outgoing]
    assert messages == before
    if "text" not in edits:  # An excerpt may leave a whole block out.
        assert str(encoded).count("x_future") == str(messages).count("x_future")


@every_format
@few
@given(threads, threads, st.data())
def test_an_updated_decoder_equals_one_that_read_afresh(name, first, second, data):
    old, other = write(name, first), write(name, second)
    new = old[: data.draw(st.integers(0, len(old)))] + other[data.draw(st.integers(0, len(other))) :]
    if new and data.draw(st.booleans()):
        new[data.draw(st.integers(0, len(new) - 1))] = other[0]
    updated, fresh = decoded(name, old), decoded(name, new)
    previous = list(updated.thread.entries)
    same = updated.update(new)
    assert previous[:same] == fresh.thread.entries[:same]
    assert vars(updated.thread) == vars(fresh.thread) and updated.sources == fresh.sources


@pytest.mark.parametrize("name", [*FORMATS, "gemini_snake"])
@few
@given(threads, st.sampled_from([1_500, 4_000, 500_000]))
def test_a_body_keeps_its_fields_and_its_report_covers_its_messages(name, thread, budget):
    format, messages = name.removesuffix("_snake"), write(name, thread)
    body = body_of(format, [{"role": "system", "content": "Be brief."}]) | EXTRA
    body[LIST_FIELDS[format]] = [*body.get(LIST_FIELDS[format], ()), *messages]
    before = copy.deepcopy(body)
    view = Memory(budget=budget).view_request(body, format=format)
    assert body == before and view.request.keys() == body.keys()
    assert view.request == body or view.report.strategy != "none"
    edges = [0, *(span.stop for span in view.report.fates)]
    assert [span.start for span in view.report.fates] == edges[:-1]
    assert edges[-1] == view.report.stored == len(body[LIST_FIELDS[format]])
    assert view.report.sent == len(view.request[LIST_FIELDS[format]])
