"""The chat's budget."""

from langchain_core.language_models import BaseChatModel

from threadview import Memory
from threadview.agents.models import split_name
from threadview.cli.chat.output import note
from threadview.errors import InvalidInput

BUDGET = 32_000
"""Room for a pasted diff or a few searches beside a long chat."""


def default_budget(name: str, model: BaseChatModel, *, embedded: int) -> int:
    """The embedded model reads its prompt on the processor, so it gets the small budget `embedded`."""
    provider, _ = split_name(name)
    if provider == "local":
        return embedded
    try:
        return min(BUDGET, Memory(model=model).budget_for())
    except InvalidInput:  # Its window is not known.
        return BUDGET


def within_window(asked: int, model: BaseChatModel) -> int:
    """`asked`, or with a note to the user, as much of it as the model can take."""
    window = (model.profile or {}).get("max_input_tokens") or asked
    budget = Memory(budget=min(asked, window), model=model).budget_for()
    if budget < asked:
        note(f"The budget is lowered to {budget:,} tokens, all that this model's window has room for.")
    return budget
