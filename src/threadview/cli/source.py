"""SOURCE, and the options that say what is sent with it."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from threadview.cli.output import say
from threadview.errors import InvalidInput

if TYPE_CHECKING:
    from threadview.insight.conversation import Conversation

Decorator = Callable[[Any], Any]

db_option = click.option(
    "--db",
    metavar="PATH|URL",
    help="A SQLite file or a PostgreSQL URL. By default, where `threadview chat` keeps its threads.",
)
model_option = click.option(
    "--model", metavar="NAME", help="Count for this model, as in openai:gpt-4.1-mini."
)
_SQLITE = b"SQLite format 3\0"


def together(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


source_options = together(
    click.argument("source", required=False),
    click.option("--example", is_flag=True, help="Use the bundled conversation as SOURCE."),
    click.option("--thread", metavar="NAME", help="Which conversation, if SOURCE holds several."),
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
class Source:
    source: str | None
    example: bool
    thread: str | None
    db: str | None
    model: str | None
    system: str | None
    tools: Path | None
    pins: tuple[str, ...]
    task: str | None
    question: str | None

    @contextmanager
    def open(self, given: "Conversation | None" = None) -> Iterator["Conversation"]:
        """The conversation, read unless it is `given`, with the options laid over it."""
        from threadview.thread.pins import merge_pins

        with nullcontext(given) if given else self._read() as found:
            if found.others:
                others = ", ".join(found.others)
                say(f"This is the thread {found.name!r}. --thread chooses another: {others}.", err=True)
            question = [{"role": "user", "content": self.question}] if self.question else []
            if not found.messages and not question:
                raise InvalidInput(f"The thread {found.name!r} has no messages in its `messages` channel.")
            yield replace(
                found,
                messages=found.messages + question,
                model=self.model or found.model or found.last_served[1],
                recorded_model=found.model or found.last_served[1],
                system=self.system or found.system,
                tools=read_tools(self.tools) if self.tools else found.tools,
                pins=merge_pins(found.pins, dict(map(_pin, self.pins))),
                task=self.task or found.task,
            )

    @contextmanager
    def open_all(self) -> Iterator[list["Conversation"]]:
        """`open`, or for a folder, the conversation in each JSON or JSON Lines file under it."""
        from threadview.insight.formats import load

        if self.db or self.example or not (self.source and Path(self.source).is_dir()):
            with self.open() as conversation:
                yield [conversation]
            return
        paths = sorted(path for path in Path(self.source).rglob("*") if path.suffix in (".json", ".jsonl"))
        if not paths:
            raise InvalidInput(f"The folder {self.source} has no .json or .jsonl file. Name another.")
        with ExitStack() as stack:
            found = (replace(load(path, thread=self.thread), name=str(path)) for path in paths)
            yield [stack.enter_context(self.open(conversation)) for conversation in found]

    @contextmanager
    def _read(self) -> Iterator["Conversation"]:
        from threadview.insight.formats import example, load

        source, thread = self.source, self.thread
        if self.example and (source or self.db):
            raise click.UsageError("Give either SOURCE or --example, not both.")
        if self.example:
            yield example()
        elif self.db or (source is None and thread and sys.stdin.isatty()):
            yield from _stored(self.db, source or thread)
        elif source is None and sys.stdin.isatty():
            raise click.UsageError(
                "Give a SOURCE: a file, a stored thread, or - for standard input. Or try --example."
            )
        elif source is None or source == "-":
            yield load(sys.stdin.buffer, thread=thread, name="standard input")
        elif "://" in source or _is_sqlite(Path(source)):
            yield from _stored(source, thread)
        elif _is_file(source):
            yield load(source, thread=thread)
        else:
            yield from _stored(None, source)


def read_tools(path: Path) -> list[Any]:
    from threadview.insight.files import parse, read_text

    values = [value.data for value in parse(read_text(path, str(path)), str(path))]
    tools = values[0].get("tools", values) if isinstance(values[0], dict) else values[0]
    if not isinstance(tools, list) or not all(isinstance(tool, dict) for tool in tools):
        raise InvalidInput(f'{path} is not a list of tool schemas. Give the "tools" of a request, as JSON.')
    return tools


def _pin(given: str) -> tuple[str, str]:
    key, _, text = given.partition("=")
    return (key, text) if text and key.split() == [key] else (given, given)


def _is_file(source: str) -> bool:
    return os.path.lexists(source) or source.lower().endswith((".json", ".jsonl", ".sqlite", ".db"))


def _is_sqlite(path: Path) -> bool:
    try:
        if not path.is_file():  # A look into a pipe would use up its first bytes.
            return False
        with path.open("rb") as file:
            return file.read(len(_SQLITE)) == _SQLITE
    except OSError:
        return False


@contextmanager
def database(db: str | None, *, read_only: bool = True) -> Iterator[Any]:
    """`open_database`, with a failure after it has opened in one line too."""
    from threadview.agents.failures import database_failed
    from threadview.langgraph.database import open_database

    try:
        with open_database(db, read_only=read_only) as saver:
            yield saver
    except Exception as error:
        # By name, because PostgreSQL's driver need not be installed.
        if not type(error).__module__.startswith(("sqlite3", "psycopg")):
            raise
        raise database_failed(error) from error


def _stored(db: str | None, thread: str | None) -> Iterator["Conversation"]:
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
        yield threads.read(thread)
