"""The options and the kinds of value that several commands share."""

import re
from collections.abc import Callable

import click

CommandFunction = Callable[..., None]
Decorator = Callable[[CommandFunction], CommandFunction]

_WHOLE = re.compile(r"\d{1,12}|\d{1,3}([,_]\d{3}){1,3}")


def whole_number(text: str) -> int | None:
    """The number in `text`, with or without commas, or None if it is no whole number."""
    return int(text.replace(",", "")) if _WHOLE.fullmatch(text) else None


class Tokens(click.IntRange):
    """A number of tokens. It may be pasted as the commands print it, with commas."""

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> int:
        if (number := whole_number(str(value))) is None:
            self.fail(f"{value!r} is not a number of tokens, such as 8000.", param, ctx)
        return super().convert(number, param, ctx)


def together(*decorators: Decorator) -> Decorator:
    """One decorator that adds all of these options, in this order."""

    def apply(function: CommandFunction) -> CommandFunction:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


budget_option = click.option("--budget", metavar="N", type=Tokens(min=1), help="Input tokens for one call.")
db_option = click.option(
    "--db",
    metavar="PATH|URL",
    help="A SQLite file or a PostgreSQL URL. By default, where `threadview chat` keeps its threads.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
model_option = click.option(
    "--model", metavar="NAME", help="Count for this model, as in openai:gpt-4.1-mini."
)
