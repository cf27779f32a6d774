"""`threadview threads`"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING

import click

from threadview.cli.database import database
from threadview.cli.options import db_option, json_option
from threadview.cli.output import check_target, json_text, print_json, progress, say, write
from threadview.cli.table import table
from threadview.errors import InvalidInput, ThreadviewError
from threadview.insight.wording import counted

if TYPE_CHECKING:
    from threadview.formats.as_chat import Message
    from threadview.insight.conversation import Conversation
    from threadview.insight.stored import StoredThreads

_TITLE = 200
_PREVIEW = 70


@click.group("threads", invoke_without_command=True)
@db_option
@json_option
@click.pass_context
def command(context: click.Context, db: str | None, as_json: bool) -> None:
    """List, show, export and delete stored threads, or erase single messages.

    It reads any LangGraph SQLite or PostgreSQL database. Only `delete` and `erase` change one.

    \b
    Examples:
      threadview threads
      threadview threads show my-thread --db app.sqlite
      threadview threads export my-thread --output my-thread.json
      threadview threads erase my-thread 12
      threadview threads delete my-thread --db postgresql://app@localhost/app
    """
    context.default_map = {name: {"db": db, "as_json": as_json} for name in command.commands}
    if context.invoked_subcommand is None:
        context.invoke(list_threads, db=db, as_json=as_json)


@contextmanager
def _thread(db: str | None, thread: str) -> Iterator["Conversation"]:
    from threadview.insight.stored import StoredThreads

    with database(db) as saver:
        yield StoredThreads(saver).read(thread)


@command.command("list")
@db_option
@click.option("--limit", metavar="N", type=click.IntRange(min=1), help="Only the latest N.")
@json_option
def list_threads(db: str | None, limit: int | None, as_json: bool) -> None:
    """List the threads, the latest first.

    \b
    Example:
      threadview threads list --db app.sqlite --limit 20
    """
    from threadview.insight.stored import StoredThreads
    from threadview.langgraph.database import default_database, thread_ids

    found = []
    if db or default_database().exists():
        with database(db) as saver:
            threads, names = StoredThreads(saver), thread_ids(saver)[:limit]
            found = [_listed(threads, name) for name in progress(names, len(names), "Reading threads")]
    if as_json:
        print_json(list(map(asdict, found)))
    elif found:
        rows = [
            [each.id, _when(each.updated), f"{each.messages:,}", each.error or each.title] for each in found
        ]
        table(["Thread", "Updated", "Messages", "Opens with"], rows, "<<>~")
    elif db:
        say("No threads yet.")
    else:
        say("No threads yet. Start one with `threadview chat`, or name a database with --db.")


@dataclass
class _ListedThread:
    id: str
    updated: str | None = None
    messages: int = 0
    title: str = ""
    error: str | None = None


def _listed(threads: "StoredThreads", name: str) -> _ListedThread:
    try:
        thread = threads.read(name)
    except ThreadviewError as error:  # One damaged thread must not hide the rest.
        return _ListedThread(name, error=str(error))
    title = next((entry.text[:_TITLE] for entry in thread.entries if entry.role == "user"), "")
    return _ListedThread(name, thread.updated, len(thread.messages), title)


def _when(stamp: str | None) -> str:
    return datetime.fromisoformat(stamp).astimezone().strftime("%Y-%m-%d %H:%M") if stamp else ""


@command.command()
@click.argument("thread")
@db_option
@json_option
def show(thread: str, db: str | None, as_json: bool) -> None:
    """Print a thread's task, pins and messages.

    \b
    Example:
      threadview threads show my-thread | less
    """
    from threadview.insight.files import own_files
    from threadview.insight.search import readable

    with _thread(db, thread) as found:
        if as_json:
            print_json(own_files.contents(found))
            return
    say(f"{found.name}: {counted(len(found.messages), 'message')}, updated {_when(found.updated)}", bold=True)
    if found.task:
        _show_section("Task", found.task)
    for key, text in found.pins.items():
        _show_section("Pin", text if key == text else f"{key}: {text}")
    for position, entry in enumerate(found.entries):
        _show_section(f"{position} {entry.role} {entry.name}", readable(entry))


def _show_section(heading: str, text: str) -> None:
    say("\n" + " ".join(heading.split()), fg="cyan")
    say(indent(text, "  "))  # Indented, so that a message cannot pass for a heading.


@command.command()
@click.argument("thread")
@db_option
@click.option(
    "--output",
    "-o",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write here, not to standard output.",
)
@json_option
def export(thread: str, db: str | None, output: Path | None, as_json: bool) -> None:
    """Save a thread as JSON, which works as a SOURCE.

    \b
    Example:
      threadview threads export my-thread --output my-thread.json
    """
    from threadview.insight.files import own_files

    if output:
        check_target(output, ".json")
    with _thread(db, thread) as found:
        text = json_text(own_files.export(found))
    if not output:
        click.echo(text)
        return
    write(output, text + "\n")
    if as_json:
        print_json({"output": str(output), "messages": len(found.messages)})
    else:
        say(f"Wrote {counted(len(found.messages), 'message')} to {output}.")


@command.command()
@click.argument("threads", metavar="THREAD...", nargs=-1, required=True)
@db_option
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@json_option
def delete(threads: tuple[str, ...], db: str | None, yes: bool, as_json: bool) -> None:
    """Delete threads with all their history. It asks first.

    \b
    Example:
      threadview threads delete my-thread --yes
    """
    from threadview.langgraph.database import thread_ids

    with database(db) as saver:
        known = set(thread_ids(saver))
    if unknown := [name for name in threads if name not in known]:
        raise InvalidInput(
            f"There is no thread {unknown[0]!r}, so nothing was deleted. `threadview threads list` shows "
            "those there are."
        )
    names = list(dict.fromkeys(threads))
    if not yes:
        _confirm(f"Delete {', '.join(map(repr, names))} for good?", "deleted")
    with database(db, read_only=False) as saver:
        for name in names:
            saver.delete_thread(name)
    if as_json:
        print_json({"deleted": names})
    else:
        say(f"Deleted {counted(len(names), 'thread')}.")


@command.command()
@click.argument("thread")
@click.argument("messages", metavar="MESSAGE...", nargs=-1, required=True)
@db_option
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@json_option
def erase(thread: str, messages: tuple[str, ...], db: str | None, yes: bool, as_json: bool) -> None:
    """Erase messages from a thread and all its history. It asks first.

    MESSAGE is a number from `threads show`, or id:ID. An id also finds a message that is now only in the
    history. Without PagedSaver, first let any run on the thread end.

    \b
    Examples:
      threadview threads erase my-thread 12 13
      threadview threads erase my-thread id:msg_01 --db app.sqlite --yes
    """
    from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

    with _thread(db, thread) as found:
        chosen = [_chosen_message(found, name) for name in messages]
    if not yes:
        for _, description in chosen:
            say(description, err=True)
        _confirm(f"Erase {counted(len(chosen), 'message')} from {thread!r} for good?", "erased")
    with database(db, read_only=False) as saver:
        # Another application's database must not have its classes imported here.
        saver.serde = JsonPlusSerializer(allowed_msgpack_modules=None)
        erased = saver.erase_messages(thread, [message for message, _ in chosen])
    if as_json:
        print_json(erased._asdict())
        return
    say(f"Erased {counted(erased.removed, 'message')}. Later messages now have lower numbers.")
    if erased.quoting_messages:
        say(
            f"Other messages have the same text: {' '.join(f'id:{name}' for name in erased.quoting_messages)}"
        )
    if erased.quoting_keys:
        say(f"The application's state has the same text under: {', '.join(erased.quoting_keys)}")


def _chosen_message(thread: "Conversation", name: str) -> tuple["Message | str", str]:
    """The message or its id, and a line that describes it."""
    if name.startswith("id:") and name != "id:":
        return name.removeprefix("id:"), name
    count = len(thread.messages)
    if not (name.isdecimal() and int(name) < count):
        raise InvalidInput(
            f"There is no message {name!r}, so nothing was erased. Give a number below {count:,}, as "
            "`threadview threads show` prints it, or id:ID."
        )
    entry = thread.entries[int(name)]
    text = " ".join(entry.text.split())
    preview = text if len(text) <= _PREVIEW else f"{text[:_PREVIEW]}..."
    return thread.messages[int(name)], f"{name} {entry.role}: {preview}"


def _confirm(question: str, done: str) -> None:
    say(f"{question} [y/N] ", nl=False, err=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise InvalidInput(f"Nothing was {done}. Answer y, or pass --yes.")
