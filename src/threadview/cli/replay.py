"""`threadview replay`"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from threadview.cli.common import Tokens
from threadview.cli.output import check_target, counted, json_option, print_json, progress_bar, say
from threadview.cli.pricing import pricing_options
from threadview.cli.settings import Settings, memory_options, warn_of_unseen
from threadview.errors import ContextTooLarge
from threadview.providers.prices import Prices

if TYPE_CHECKING:
    from threadview.insight.advice import Advice
    from threadview.insight.billing import Pricing
    from threadview.insight.calls import ViewedCall
    from threadview.insight.comparison import Trial
    from threadview.insight.conversation import Conversation
    from threadview.insight.expectations import Expectations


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
    from threadview.cli.replay_pages import write_pages
    from threadview.cli.replay_text import show
    from threadview.insight.billing import Pricing
    from threadview.insight.expectations import Expectations

    if every_call and not expect:
        raise click.UsageError("--every-call goes with --expect TEXT.")
    settings, expectations = Settings(**options), Expectations(expect, every_call=every_call)
    pricing = Pricing(prices, settings.model, cache_seconds)
    if html:
        check_target(html, ".html", ".htm")
    with settings.open_all() as conversations:
        trials, advice = _tried(conversations, settings, budgets, pricing, expectations, page=bool(html))
    written = write_pages(html, trials, advice, own_prices=prices is not None) if html else None
    if as_json:
        print_json(_to_dict(conversations, trials, advice, expectations))
    else:
        show(trials, advice, own_prices=prices is not None, chosen=bool(budgets))
        if written:
            say(f"\n{written}")
        if expect:
            _say_if_met(expectations)
    _fail_if_lacking(trials, expectations)


def _tried(
    conversations: Sequence["Conversation"],
    settings: Settings,
    budgets: Sequence[int],
    pricing: "Pricing",
    expectations: "Expectations",
    *,
    page: bool,
) -> tuple[list["Trial"], "Advice | None"]:
    """A trial for each budget, and advice if there is a choice of budget to make."""
    from threadview.insight.advice import advise

    is_served = len(conversations) == 1 and bool(conversations[0].served)
    if is_served and not budgets and not settings.alters_calls:
        return [_as_served(conversations[0], pricing, expectations, page=page)], None
    if not budgets and (is_served or expectations.texts):
        budgets = [settings.memory(conversations[0], None).budget_for()]
    trials = _replayed(conversations, settings, budgets, pricing, expectations, page=page)
    return trials, advise(trials) if len(trials) > 1 or not budgets else None


def _as_served(
    conversation: "Conversation", pricing: "Pricing", expectations: "Expectations", *, page: bool
) -> "Trial":
    from threadview.cli.output import progress
    from threadview.insight import calls
    from threadview.insight.comparison import Trial
    from threadview.insight.replay import replay

    served = progress(calls.served(conversation), len(conversation.served), "Reading calls")
    return Trial([replay(conversation, expectations.watch(conversation, served), page=page, pricing=pricing)])


def _replayed(
    conversations: Sequence["Conversation"],
    settings: Settings,
    chosen: Sequence[int],
    pricing: "Pricing",
    expectations: "Expectations",
    *,
    page: bool,
) -> list["Trial"]:
    """At the `chosen` budgets or, without any, at those that seem worth trying."""
    from threadview.insight.calls import count
    from threadview.insight.comparison import LADDER, Comparison

    for conversation in conversations:
        warn_of_unseen(conversation)
    comparison = Comparison(conversations, settings.memory, pricing)
    calls_each = sum(count(each, settings.memory(each, LADDER[-1])) for each in conversations)
    budgets = list(dict.fromkeys(chosen)) or comparison.budgets()
    length = len(budgets) * calls_each
    trials = []
    with progress_bar(length, f"Replaying at {counted(len(budgets), 'budget')}") as advance:

        def watch(conversation: "Conversation", calls: Iterable["ViewedCall"]) -> Iterator["ViewedCall"]:
            for call in expectations.watch(conversation, calls):
                yield call
                advance()

        for budget in budgets:
            try:
                trials.append(comparison.trial(budget, page=page, watch=watch))
            except ContextTooLarge:
                if chosen or (budget == budgets[-1] and not trials):
                    raise
    return trials


def _to_dict(
    conversations: Sequence["Conversation"],
    trials: Sequence["Trial"],
    advice: "Advice | None",
    expectations: "Expectations",
) -> dict[str, Any]:
    replays = [each for trial in trials for each in trial.replays]
    return {
        "name": conversations[0].name if len(conversations) == 1 else f"{len(conversations)} conversations",
        "messages": sum(len(conversation.messages) for conversation in conversations),
        "advice": advice and advice.to_dict(),
        "budgets": [trial.to_dict() for trial in trials],
        "replays": [
            each.to_dict() | {"missing": [lack.text for lack in lacks]}
            for each, lacks in zip(replays, expectations.lacks, strict=False)
        ],
    }


def _say_if_met(expectations: "Expectations") -> None:
    if not any(expectations.lacks):
        which = "Every" if expectations.every_call else "The last"
        say(f"\n{which} view has everything that was expected.", fg="green")


def _fail_if_lacking(trials: Sequence["Trial"], expectations: "Expectations") -> None:
    replays = [each for trial in trials for each in trial.replays]
    for each, lacks in zip(replays, expectations.lacks, strict=False):
        place = f"in {each.conversation.name}, " if len(trials[0].replays) > 1 else ""
        for text, calls in lacks:
            fault = f"the last view lacks {text!r}. `threadview explain --find` says why."
            if expectations.every_call:
                fault = (
                    f"{text!r} is missing from {counted(len(calls), 'view')}, first in call {calls[0]}. "
                    f"`threadview explain --call {calls[0]} --find` says why."
                )
            say(f"Error: {place}at a budget of {each.budget:,}, {fault}", err=True)
    if any(expectations.lacks):
        raise click.exceptions.Exit(1)
