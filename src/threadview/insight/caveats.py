"""What a reader must know to trust a replay's figures, in words for the terminal and the page."""

import math
from collections.abc import Iterator

from threadview.insight.scoring.billing import HOUR
from threadview.insight.trial import Trial
from threadview.providers.caching import why_no_hits
from threadview.providers.prices import show_dollars

MEASURES = (
    "Grounded is the share of steps whose view held every path, id and edited line that the step copied "
    "from earlier. User's words is the share of earlier user messages that were in view word for word. "
    "Both are taken over the calls whose thread exceeded the budget; a dash means that there was nothing to "
    "measure. Over counts the calls above the budget, and Invalid those that a provider would refuse."
)
ASSUMPTION = "A replay assumes that the agent takes the same steps. It does not measure task success."

_NOTABLE_TOKENS = 500


def caveats(trial: Trial) -> Iterator[str]:
    yield from _of_prices(trial)
    yield from _of_bills(trial)
    yield from _of_cache(trial)
    yield from _of_window(trial)


def _of_prices(trial: Trial) -> Iterator[str]:
    unpriced = sum(each.scores["threadview"].dollars is None for each in trial.replays)
    if unpriced == len(trial.replays):
        model = trial.replays[0].billing.model
        cause = "No model is named" if model == "general" else f"The price of {model} is not known"
        yield f"{cause}, so Cost is relative to sending everything. For dollars, give --model or --prices."
        return
    own = trial.replays[0].billing.pricing.prices
    yield f"Cost is input and output at {'your' if own else 'current list'} prices."
    if own and not own.output:
        yield "--prices has no output price, so output is free."
    if own and own.cache_read is None:
        yield "--prices has no cache_read price, so cached input costs as much as any other."
    if unpriced:
        yield f"Cost leaves out {unpriced:,} of the conversations, whose price is not known. Give --prices."


def _of_bills(trial: Trial) -> Iterator[str]:
    recorded = trial.recorded
    if recorded.dollars is not None and not recorded.is_whole:
        yield (
            f"The partial bill covers only {recorded.calls:,} of the {recorded.replies:,} replies, so Saved "
            "is against sending everything."
        )
    elif recorded.dollars is not None and not recorded.tells_cache:
        yield (
            "The recorded bill does not say what was cached, so it is priced as if nothing was. Saved is "
            "against sending everything."
        )
    elif trial.is_against_bill:
        shortened = any(each.billing.uncompacted < len(each.reports) for each in trial.replays)
        yield "Saved is against the recorded bill" + (
            ", in which the agent shortened the thread itself." if shortened else "."
        )
    if (unseen := max(each.billing.terms.unseen for each in trial.replays)) > _NOTABLE_TOKENS:
        size = f"{'about' if len(trial.replays) == 1 else 'up to'} {round(unseen, -2):,}"
        yield (
            f"Each call was billed for {size} tokens that the file lacks, usually instructions and tools. "
            "They are in every cost, but not in the budgets."
        )


def _of_cache(trial: Trial) -> Iterator[str]:
    priced = [each for each in trial.replays if each.scores["threadview"].dollars is not None]
    if hourly := sum(each.billing.terms.cache_seconds == HOUR for each in priced):
        yield "The prompt cache is priced as one that lasts an hour" + _sentence_end(trial, hourly)
    uncached = [each for each in trial.replays if not each.billing.terms.caching]
    if not uncached:
        return
    text = "The bills show no use of the prompt cache" + _sentence_end(trial, len(uncached))
    whole, own = (trial.scores[name].dollars_with_cache for name in ("everything", "threadview"))
    if whole is not None and own is not None:
        text += (
            f" With it, sending everything would cost {show_dollars(whole)}, and threadview at "
            f"{trial.budget:,} would cost {show_dollars(own)}."
        )
    yield f"{text} {why_no_hits(uncached[0].billing.model)}"


def _of_window(trial: Trial) -> Iterator[str]:
    too_long = sum(
        each.scores["everything"].peak > (each.billing.window or math.inf) for each in trial.replays
    )
    if too_long and not trial.is_against_bill:
        text = "Sending everything is only a yardstick, because the thread outgrows the model's window"
        yield text + _sentence_end(trial, too_long)


def _sentence_end(trial: Trial, conversations: int) -> str:
    """A full stop, after how many conversations the sentence is true of if that is not all."""
    return "." if conversations == len(trial.replays) else f" in {conversations:,} of the conversations."
