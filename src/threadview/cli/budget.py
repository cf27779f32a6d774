"""`threadview budget`"""

from pathlib import Path

import click

from threadview.cli.options import Tokens, json_option, model_option, whole_number
from threadview.cli.output import print_json, say
from threadview.cli.source import read_tools
from threadview.cli.table import table
from threadview.errors import InvalidInput


@click.command("budget")
@model_option
@click.option("--window", metavar="N", type=Tokens(min=1), help="The context window, if not the model's.")
@click.option("--system", metavar="TEXT|N", default="0", help="The instructions, or their tokens.")
@click.option("--tools", metavar="FILE|N", default="0", help="A JSON list of tool schemas, or their tokens.")
@click.option("--question", metavar="TEXT|N", default="0", help="A question, or its tokens.")
@click.option("--reply", metavar="N", type=Tokens(min=0), help="Tokens to leave for the reply.")
@click.option("--margin", metavar="N", type=Tokens(min=0), help="Tokens to leave as a safety margin.")
@json_option
def command(
    model: str | None,
    window: int | None,
    system: str,
    tools: str,
    question: str,
    reply: int | None,
    margin: int | None,
    as_json: bool,
) -> None:
    """Work out how much of a context window is left for history.

    \b
    Examples:
      threadview budget --model openai:gpt-4.1-mini --tools tools.json
      threadview budget --window 8192 --system 600 --question 200 --reply 1000
    """
    from threadview.tokens.meter import meter_for
    from threadview.tokens.plan import plan_budget

    if window is None and meter_for(model).window is None:
        cause = f"The context window of {model} is not known. Give" if model else "Give --model or"
        raise InvalidInput(f"{cause} --window, in tokens.")
    tool_tokens = whole_number(tools)
    plan = plan_budget(
        model,
        window=window,
        system=_text_or_tokens(system),
        tools=read_tools(Path(tools)) if tool_tokens is None else tool_tokens,
        question=_text_or_tokens(question),
        reply=reply,
        margin=margin,
    )
    if as_json:
        print_json(plan._asdict() | {"budget": plan.budget})
        return
    table(["Part", "Tokens"], [[part, f"{tokens:,}"] for part, tokens in plan._asdict().items()], "<>")
    say(f"\nThat leaves {plan.history:,} tokens for history. For the whole input, use budget={plan.budget}.")


def _text_or_tokens(given: str) -> str | int:
    tokens = whole_number(given)
    return given if tokens is None else tokens
