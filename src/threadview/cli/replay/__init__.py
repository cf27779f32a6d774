"""`threadview replay`"""

from pathlib import Path
from typing import Any

import click

from threadview.cli.memory_options import MemoryOptions, memory_options
from threadview.cli.options import Tokens, json_option
from threadview.cli.output import check_target, print_json, say
from threadview.cli.replay.pricing import pricing_options
from threadview.providers.prices import Prices


@click.command("replay")
@click.option(
    "--budget",
    "budgets",
    metavar="N",
    type=Tokens(min=1),
    multiple=True,
    help="Input tokens for one call. Repeat it to compare budgets. By default, several are tried.",
)
@click.option(
    "--expect",
    metavar="TEXT",
    multiple=True,
    help="Fail unless the last view has this text. May be repeated.",
)
@click.option("--every-call", is_flag=True, help="With --expect: every view, once the text has been written.")
@click.option(
    "--html",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write a page to explore.",
)
@pricing_options
@memory_options
@json_option
def command(
    budgets: tuple[int, ...],
    expect: tuple[str, ...],
    every_call: bool,
    html: Path | None,
    prices: Prices | None,
    cache_seconds: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Show what a session cost, what threadview would save, and what the agent would have lacked.

    Without --budget it tries several and recommends one, or shows a thread that threadview served as it
    was really sent. No model is called: a replay assumes the same steps, and does not measure task success.

    SOURCE is an agent's session, a file of messages, a folder, a stored thread, or - for standard input.

    \b
    Examples:
      threadview replay --example agent
      threadview replay session.jsonl --budget 16000 --budget 32000 --html replay.html
      threadview replay chat.json --budget 4000 --expect "port 6543" --every-call
    """
    from threadview.cli.replay import text
    from threadview.cli.replay.pages import write_pages
    from threadview.cli.replay.trials import run_trials, to_dict
    from threadview.insight.comparison import Replayer
    from threadview.insight.expectations import Expectations
    from threadview.insight.scoring.billing import Pricing

    if every_call and not expect:
        raise click.UsageError("--every-call goes with --expect TEXT.")
    if html:
        check_target(html, ".html", ".htm")
    given, expectations = MemoryOptions(**options), Expectations(expect, every_call)
    replayer = Replayer(
        given.memory, Pricing(prices, given.model, cache_seconds), expectations, page=bool(html)
    )
    with given.open_all() as conversations:
        trials, advice = run_trials(conversations, budgets, given, replayer)
    written = write_pages(html, trials, advice) if html else None
    if as_json:
        print_json(to_dict(trials, advice))
    else:
        text.show(trials, advice, budgets_given=bool(budgets))
        if written:
            say(f"\n{written}")
    if any(replay.missing for trial in trials for replay in trial.replays):
        text.show_missing(trials, expectations)
        raise click.exceptions.Exit(1)
    if expect and not as_json:
        say(f"\n{'Every' if every_call else 'The last'} view has everything that was expected.", fg="green")
