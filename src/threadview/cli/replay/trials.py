"""What `threadview replay` tries: the calls as they were served, the user's budgets, or its own."""

import os
from collections.abc import Sequence
from dataclasses import replace

from threadview.cli.memory_options import MemoryOptions, warn_of_unstored
from threadview.cli.output import progress, progress_bar
from threadview.formats.objects import JsonObject
from threadview.insight import calls
from threadview.insight.advice import Advice, advise
from threadview.insight.comparison import Comparison, Replayer
from threadview.insight.conversation import Conversation
from threadview.insight.replay import replay
from threadview.insight.trial import Trial
from threadview.insight.wording import counted

_CALLS_PER_PROCESS = 2_000
"""With less to do than this, a process is not worth starting."""
_MOST_PROCESSES = 4


def run_trials(
    conversations: Sequence[Conversation], budgets: Sequence[int], options: MemoryOptions, replayer: Replayer
) -> tuple[list[Trial], Advice | None]:
    """A trial for each budget, and advice if there is a choice of budget to make."""
    is_served = len(conversations) == 1 and bool(conversations[0].served)
    if is_served and not budgets and not options.alters_calls:
        return [_as_served(conversations[0], replayer)], None
    if not budgets and (is_served or replayer.expectations.texts):
        budgets = [options.memory(conversations[0], None).budget_for()]
    trials = _replayed(conversations, budgets, replayer)
    return trials, advise(trials) if len(trials) > 1 or not budgets else None


def _as_served(conversation: Conversation, replayer: Replayer) -> Trial:
    served = progress(calls.served(conversation), len(conversation.served), "Reading calls")
    as_served = replay(
        conversation, served, page=replayer.page, pricing=replayer.pricing, expectations=replayer.expectations
    )
    return Trial([as_served])


def _replayed(
    conversations: Sequence[Conversation], chosen: Sequence[int], replayer: Replayer
) -> list[Trial]:
    """At the `chosen` budgets or, without any, at those that seem worth trying."""
    for conversation in conversations:
        warn_of_unstored(conversation)
    calls_at_each = sum(calls.count(each, as_served=False) for each in conversations)
    comparison = Comparison(conversations, replace(replayer, skips_small_budgets=not chosen))
    budgets = list(dict.fromkeys(chosen)) or comparison.budgets()
    all_calls = len(budgets) * calls_at_each
    processes = min(all_calls // _CALLS_PER_PROCESS, len(conversations), os.cpu_count() or 1, _MOST_PROCESSES)
    with progress_bar(all_calls, f"Replaying at {counted(len(budgets), 'budget')}") as advance:
        return comparison.trials(budgets, advance=advance, processes=processes)


def to_dict(trials: Sequence[Trial], advice: Advice | None) -> JsonObject:
    conversations = [each.conversation for each in trials[0].replays]
    return {
        "name": conversations[0].name if len(conversations) == 1 else f"{len(conversations)} conversations",
        "messages": sum(len(conversation.messages) for conversation in conversations),
        "advice": advice and advice.to_dict(),
        "budgets": [trial.to_dict() for trial in trials],
        "replays": [each.to_dict() for trial in trials for each in trial.replays],
    }
