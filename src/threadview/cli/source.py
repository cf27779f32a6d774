"""SOURCE, and the options that say what is sent with it."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from threadview.cli.database import database
from threadview.cli.options import db_option, model_option, together
from threadview.cli.output import progress, say
from threadview.errors import InvalidInput

if TYPE_CHECKING:
    from threadview.formats.objects import JsonObject
    from threadview.insight.collection import Collection
    from threadview.insight.conversation import Conversation

_FILE_ENDINGS = (".json", ".jsonl", ".traj", ".zip", ".gz", ".zst", ".sqlite", ".db")
_SQLITE = b"SQLite format 3\0"


source_options = together(
    click.argument("source", required=False),
    click.option(
        "--example",
        type=click.Choice(["agent", "on-call"]),
        is_flag=False,
        flag_value="on-call",
        help="Use a bundled session as SOURCE: a long run with tools or, by default, a short one.",
    ),
    click.option("--thread", metavar="NAME", help="Which conversation, branch or sub-agent of SOURCE."),
    db_option,
    model_option,
    click.option("--system", metavar="TEXT", help="The instructions."),
    click.option(
        "--tools", metavar="FILE", type=click.Path(path_type=Path), help="A JSON list of tool schemas."
    ),
    click.option("--pin", "pins", metavar="[KEY=]TEXT", multiple=True, help="Pin a fact. May be repeated."),
    click.option("--task", metavar="TEXT", help="The task to keep in view."),
    click.option("--question", metavar="TEXT", help="Add this as a last user message."),
)


@dataclass
class SourceOptions:
    """The values of `source_options`."""

    source: str | None
    example: str | None
    thread: str | None
    db: str | None
    model: str | None
    system: str | None
    tools: Path | None
    pins: tuple[str, ...]
    task: str | None
    question: str | None

    @contextmanager
    def open(self) -> Iterator["Conversation"]:
        """The conversation that SOURCE names, with the options laid over it."""
        with self._read(every=False) as found:
            yield self.laid_over(found[0])

    @contextmanager
    def open_all(self) -> Iterator[list["Conversation"]]:
        """`open`, or without --thread, every conversation of a folder or of a file that has several."""
        with self._read(every=self.thread is None) as found:
            yield list(map(self.laid_over, found))

    def laid_over(self, found: "Conversation") -> "Conversation":
        """`found`, with the model, the instructions, the pins and whatever else the options give."""
        from threadview.thread.pins import merge_pins

        question = [{"role": "user", "content": self.question}] if self.question else []
        if not found.messages and not question:
            raise InvalidInput(f"The thread {found.name!r} has no messages in its `messages` channel.")
        own_model = found.model or (found.last_served and found.last_served.model)
        return replace(
            found,
            messages=found.messages + question,
            model=self.model or own_model,
            recorded_model=own_model,
            system=self.system or found.system,
            tools=self._schemas if self.tools else found.tools,
            pins=merge_pins(found.pins, dict(map(_pin, self.pins))),
            task=self.task or found.task,
        )

    @cached_property
    def _schemas(self) -> list["JsonObject"] | None:
        return read_tools(self.tools) if self.tools else None

    @contextmanager
    def _read(self, *, every: bool) -> Iterator[list["Conversation"]]:
        from threadview.insight.formats import example

        source, thread = self.source, self.thread
        if self.example and (source or self.db):
            raise click.UsageError("Give either SOURCE or --example, not both.")
        if self.example:
            yield [example(self.example)]
        elif self.db or (source is None and thread and sys.stdin.isatty()):
            yield from _stored(self.db, source or thread)
        elif source is None and sys.stdin.isatty():
            raise click.UsageError(
                "Give a SOURCE: a file, a stored thread, or - for standard input. Or try --example agent."
            )
        else:
            yield from _from_source("-" if source is None else source, thread, every=every)


def _from_source(source: str, thread: str | None, *, every: bool) -> Iterator[list["Conversation"]]:
    """Yields once, so that a database stays open while its conversation is in use."""
    if source == "-":
        yield _from_file(sys.stdin.buffer, "standard input", thread, every=every)
    elif "://" in source or _is_sqlite(Path(source)):
        yield from _stored(source, thread)
    elif source and os.path.isdir(source):  # noqa: PTH112 - Path.is_dir raises for a very long name.
        yield _from_folder(Path(source), thread, every=every)
    elif _is_file(source):
        yield _from_file(Path(source), source, thread, every=every)
    else:
        yield from _stored(None, source)


def _from_file(file: Path | BinaryIO, name: str, thread: str | None, *, every: bool) -> list["Conversation"]:
    from threadview.insight.formats import find, pick

    found = find(file, name)
    if every and len(found) > 1:
        from threadview.insight.collection import Collection

        collection = Collection()
        collection.add(found, Path(name).name)
        return _collected(collection, name)
    conversation = pick(found, thread, name)
    _remark(conversation.remarks)
    return [conversation]


def _from_folder(folder: Path, thread: str | None, *, every: bool) -> list["Conversation"]:
    from threadview.insight.collection import Collection, choose_file, files_in

    if not every:
        path = choose_file(folder, thread)
        return _from_file(path, str(path), None, every=False)
    collection, paths = Collection(), files_in(folder)
    collection.add_files(folder, progress(paths, len(paths), "Reading files"))
    return _collected(collection, f"The folder {folder}")


def _collected(collection: "Collection", holder: str) -> list["Conversation"]:
    _remark(collection.remarks())
    if not collection.conversations:
        raise InvalidInput(f"{holder} has no conversation that can be replayed. Name another.")
    return collection.conversations


def _remark(remarks: Sequence[str]) -> None:
    for remark in remarks:
        say(f"Note: {remark}", err=True)


def read_tools(path: Path) -> list["JsonObject"]:
    from threadview.insight.files.json_text import parse, read_text

    values = [value.data for value in parse(read_text(path, str(path)), str(path))]
    tools = values[0].get("tools", values) if isinstance(values[0], dict) else values[0]
    if not isinstance(tools, list) or not all(isinstance(tool, dict) for tool in tools):
        raise InvalidInput(f'{path} is not a list of tool schemas. Give the "tools" of a request, as JSON.')
    return tools


def _pin(given: str) -> tuple[str, str]:
    """The key and the text of KEY=TEXT. Without a one-word key, the text is its own key."""
    key, _, text = given.partition("=")
    return (key, text) if text and key.split() == [key] else (given, given)


def _is_file(source: str) -> bool:
    return os.path.lexists(source) or source.lower().endswith(_FILE_ENDINGS)


def _is_sqlite(path: Path) -> bool:
    try:
        if not path.is_file():  # A look into a pipe would use up its first bytes.
            return False
        with path.open("rb") as file:
            return file.read(len(_SQLITE)) == _SQLITE
    except OSError:
        return False


def _stored(db: str | None, thread: str | None) -> Iterator[list["Conversation"]]:
    from threadview.insight.stored import StoredThreads
    from threadview.langgraph.database import default_database, thread_ids

    unknown = InvalidInput(
        f"There is no file and no stored thread called {thread!r}. Check the path, or name the thread's "
        "database with --db."
    )
    if db is None and not default_database().exists():
        raise unknown
    with database(db) as saver:
        threads = StoredThreads(saver)
        if thread is None:
            if len(names := thread_ids(saver)) != 1:
                latest = f" The latest: {', '.join(map(repr, names[:5]))}." if names else ""
                raise InvalidInput(f"The database has {len(names):,} threads. Choose with --thread.{latest}")
            thread = names[0]
        elif db is None and thread not in threads:
            raise unknown
        yield [threads.read(thread)]
