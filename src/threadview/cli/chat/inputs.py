"""Where messages come from: the keyboard or a pipe."""

import itertools
import sys
from collections.abc import Iterator
from typing import NamedTuple

import click

from threadview.errors import InvalidInput

_FENCE = '"""'


class UserInput(NamedTuple):
    text: str
    literal: bool = False
    """Whether it is a message even if it looks like a command."""


def typed() -> Iterator[UserInput]:
    """A paste stays in the prompt, newlines and all, until Enter is pressed."""
    from prompt_toolkit import PromptSession
    from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
    from prompt_toolkit.keys import Keys
    from prompt_toolkit.output import create_output

    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))

    @keys.add("enter")
    def _(event: KeyPressEvent) -> None:
        # A paste made during a reply has no brackets round it. It shows as keys waiting behind this one.
        pasting = any(press.key != Keys.CPRResponse for press in event.key_processor.input_queue)
        if pasting and not event.current_buffer.text.startswith("/"):
            event.current_buffer.insert_text("\n")
        else:
            event.current_buffer.validate_and_handle()

    session = PromptSession[str]("> ", key_bindings=keys, output=create_output(always_prefer_tty=True))
    while True:
        try:
            yield UserInput(session.prompt())
        except KeyboardInterrupt:
            if not session.default_buffer.text:
                raise
        except EOFError:
            return


def piped() -> Iterator[UserInput]:
    """Each line, but the lines between two fences as one message."""
    lines = _lines()
    for line in lines:
        if _outside_fence(line):
            yield UserInput(line)
        else:
            yield UserInput("\n".join(itertools.takewhile(_outside_fence, lines)), literal=True)


def single(message: str) -> Iterator[UserInput]:
    """`message`, followed by anything that was piped in."""
    attached = "" if sys.stdin.isatty() else "\n".join(_lines())
    if attached.strip():
        yield UserInput(f"{message}\n\n{attached}".lstrip("\n"), literal=True)
    else:
        yield UserInput(message)


def _outside_fence(line: str) -> bool:
    return line.rstrip() != _FENCE


def _lines() -> Iterator[str]:
    try:
        for line in click.open_file("-", encoding="utf-8-sig"):
            yield line.rstrip("\r\n")
    except UnicodeDecodeError:
        raise InvalidInput("Standard input is not UTF-8 text. Convert it, with iconv for example.") from None
