"""`threadview count`"""

import sys
from typing import TYPE_CHECKING, Any

import click

from threadview.cli.options import json_option
from threadview.cli.output import print_json, say
from threadview.cli.source import SourceOptions, source_options
from threadview.insight.wording import counted

if TYPE_CHECKING:
    from threadview.insight.conversation import Conversation


@click.command("count")
@click.option(
    "--text",
    metavar="TEXT",
    help="Count this as one user message, in place of SOURCE. - reads standard input.",
)
@source_options
@json_option
def command(text: str | None, as_json: bool, **options: Any) -> None:
    """Count the input tokens of a request.

    The whole conversation is counted, with its instructions and tools. Nothing is downloaded.

    SOURCE is an agent's session, a file of messages, a stored thread, or - for standard input.

    \b
    Examples:
      threadview count request.json
      threadview count chat.jsonl --model anthropic:claude-sonnet-4-5 --tools tools.json
      threadview count --text - --model openai:gpt-4.1-mini < server.log
    """
    from threadview.insight.conversation import Conversation
    from threadview.insight.files.json_text import read_text

    source = SourceOptions(**options)
    if text is None:
        with source.open() as conversation:
            _show(conversation, as_json=as_json)
        return
    if source.source or source.example:
        raise click.UsageError("Give either SOURCE or --text, not both.")
    content = read_text(sys.stdin.buffer, "standard input") if text == "-" else text
    _show(source.laid_over(Conversation([{"role": "user", "content": content}])), as_json=as_json)


def _show(conversation: "Conversation", *, as_json: bool) -> None:
    tokens, messages = conversation.count(), len(conversation.messages)
    if as_json:
        figures = {"estimate": tokens.estimate, "upper": tokens.upper}
        print_json({"model": conversation.model, "messages": messages, **figures})
        return
    model = (
        f"for {conversation.model}"
        if conversation.model
        else "for any model; give --model for a closer count"
    )
    size = f"About {tokens.estimate:,} tokens, at most {tokens.upper:,}"
    say(f"{size}, in {counted(messages, 'message')} ({model}).")
