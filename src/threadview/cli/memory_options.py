"""`Memory`'s options, on the command line."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import click

from threadview.cli.options import together
from threadview.cli.output import say
from threadview.cli.source import SourceOptions, source_options
from threadview.errors import InvalidInput

if TYPE_CHECKING:
    from threadview.insight.conversation import Conversation
    from threadview.memory import Memory

_FRAMING = 20
"""A request with no instructions or tools still counts up to this many tokens for its framing."""

memory_options = together(
    source_options,
    click.option(
        "--max-messages",
        metavar="N",
        type=click.IntRange(min=1),
        help="Also compact above this many messages.",
    ),
    click.option(
        "--keep",
        metavar="SHARE",
        type=click.FloatRange(0, 1, min_open=True),
        help="The share of the room that a compaction keeps. 1 is a sliding window.",
    ),
    click.option(
        "--oversize",
        type=click.Choice(["excerpt", "refuse"]),
        help="What to do with a question that cannot fit whole. By default, excerpt.",
    ),
    click.option(
        "--working-memory/--no-working-memory",
        default=None,
        help="Leave a record of what a compaction takes out, as is the default.",
    ),
    click.option("--recall/--no-recall", default=True, help="Bring back old passages, as is the default."),
)


@dataclass
class MemoryOptions(SourceOptions):
    """The values of `memory_options`."""

    max_messages: int | None
    keep: float | None
    oversize: Literal["excerpt", "refuse"] | None
    working_memory: bool | None
    recall: bool

    @property
    def alters_view(self) -> bool:
        """Whether these options ask for another `Memory` than the default one."""
        switched_off = not self.recall or self.working_memory is False
        return switched_off or any((self.model, self.max_messages, self.keep, self.oversize))

    @property
    def alters_calls(self) -> bool:
        """Whether these options ask for anything but the calls as they were served."""
        return self.alters_view or any((self.system, self.tools, self.pins, self.task, self.question))

    def memory(self, conversation: "Conversation", budget: int | None) -> "Memory":
        """Without `budget`: the one that the thread was served with, or else what its model allows."""
        from threadview.memory import Memory
        from threadview.tokens.meter import meter_for

        budget = budget or conversation.served_budget
        if budget is None and meter_for(conversation.model).window is None:
            raise InvalidInput(
                "Give --budget, the input tokens for one call, or a --model whose window is known."
            )
        return Memory(
            budget=budget,
            model=conversation.model,
            max_messages=self.max_messages,
            keep=self.keep,
            oversize=self.oversize or "excerpt",
            working_memory=self.working_memory,
            recall=self.recall,
        )


def warn_of_unstored(conversation: "Conversation") -> None:
    """A checkpoint holds no instructions or tools, so a view made here has room that the real ones lacked."""
    if not conversation.state:
        return
    tokens = conversation.unstored_tokens(conversation.state["last"]["parts"])
    if tokens > _FRAMING:
        say(
            f"Note: the real calls also had about {tokens:,} tokens of instructions and tools, which are not "
            "stored. Add them with --system and --tools.",
            err=True,
        )
