"""`threadview count`"""

import sys
from typing import Any

import click

from threadview.cli.output import counted, json_option, print_json, say
from threadview.cli.source import Source, source_options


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
    from threadview.insight.files import read_text

    source, given = Source(**options), None
    if text is not None:
        if source.source or source.example:
            raise click.UsageError("Give either SOURCE or --text, not both.")
        content = read_text(sys.stdin.buffer, "standard input") if text == "-" else text
        given = Conversation([{"role": "user", "content": content}])
    with source.open(given) as conversation:
        tokens, messages = conversation.count(), len(conversation.messages)
    if as_json:
        figures = {"estimate": tokens.estimate, "upper": tokens.upper}
        print_json({"model": conversation.model, "messages": messages, **figures})
        return
    model = f"for {conversation.model}" if conversation.model else "for any model; --model narrows it"
    size = f"About {tokens.estimate:,} tokens, at most {tokens.upper:,}"
    say(f"{size}, in {counted(messages, 'message')} ({model}).")
