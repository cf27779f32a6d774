"""Price the reasoning that an assistant message sends back to its provider."""

from collections.abc import Callable

from threadview.providers.facts import ReasoningBilling
from threadview.thread.entry import Reasoning
from threadview.tokens.units import NOTHING, Count


def count_reasoning(
    reasoning: Reasoning, rule: ReasoningBilling, count: Callable[[str], Count], *, current_turn: bool
) -> Count:
    spans = ("always", "turn") if current_turn else ("always",)
    if rule.may_be_billed not in spans and not rule.text_too:
        return NOTHING
    text, hidden = count(reasoning.text), _hidden(reasoning, rule)
    if not rule.text_too:  # The visible text is the reasoning itself, or a summary of it.
        hidden = Count(max(hidden.estimate, text.estimate), max(hidden.upper, text.upper + 6))
    billed = hidden.at(Count(rule.billed in spans, rule.may_be_billed in spans))
    return billed + text if rule.text_too else billed


def _hidden(reasoning: Reasoning, rule: ReasoningBilling) -> Count:
    """By what the reasoning was billed when it was written, or else by the length of its signature."""
    if reasoning.tokens and (rule.envelope or reasoning.signature or not reasoning.text):
        # Some models report reasoning tokens rounded down to a multiple of 64.
        rounded = 64 * (reasoning.tokens % 64 == 0)
        return Count(reasoning.tokens + rounded / 2, reasoning.tokens * 1.02 + rounded + 8)
    signed = max(0, reasoning.signature - rule.envelope) / rule.characters
    return Count(signed, signed * 1.35 + 40 * bool(reasoning.signature and rule.envelope))
