"""The kinds of fact that are known about a model. `families.py` holds their values."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Span = Literal["never", "turn", "always"]


class Framing(NamedTuple):
    """The tokens that a provider adds to the text, for each thing that a request holds."""

    request: float = 0
    no_system: float = 0
    """A chat template's default system message."""
    system: float = 0
    user: float = 0
    assistant: float = 0
    tool: float = 0
    call: float = 0
    argument: float = 0
    field: float = 0
    """Each field of JSON in a call or a result, which Gemini rewrites in a form of its own."""
    parallel: float = 0
    """Once for a message with several calls."""
    parallel_call: float = 0
    tools: float = 0
    """Once for a request with any tools."""
    tools_no_system: float = 0
    definition: float = 0
    parameter: float = 0
    nested: float = 0
    """Each object inside a tool's parameters, times its depth."""
    forced: float = 0
    thinking: float = 0
    schema: float = 0
    # These three are per token of text, not per thing.
    call_name: float = 0
    arguments_text: float = 0
    schema_text: float = 0


class Resent(NamedTuple):
    """How reasoning that is sent back is billed."""

    billed: Span = "never"
    may_be_billed: Span = "never"
    envelope: int = 0
    """Characters of a signature that hold no reasoning."""
    characters: float = math.inf
    """Characters of the rest for each token. Infinite where only visible reasoning is sent."""
    text_too: bool = False
    """Visible reasoning is billed as text in every turn, apart from the hidden kind."""


class Images(NamedTuple):
    """An image costs `base`, and `each` for every square of `side` pixels up to `most` of them."""

    side: int
    each: float
    most: int
    base: int = 0
    scaled: bool = False
    """It is first fitted into 2,048 pixels, with a short side of at most 768."""


class Rates(NamedTuple):
    images: Images
    page: int = 0
    """A PDF page besides its text; 0 if it is priced as an image."""
    audio: int = 32
    video: int = 300
    """Like `audio`, for each second."""


@dataclass(frozen=True)
class Family:
    fit: str
    """Its key in `framing.json`, which `benchmarks/fit_framing.py` writes."""
    vocabulary: str
    schemas: Literal["typescript", "json", "strings"]
    slack: Framing
    """What the bound adds to the framing."""
    resent: Resent
    rates: Rates
    stated: dict[str, float] = field(default_factory=dict, hash=False)
    """Framing that is documented, and so is not fitted."""
    cache_seconds: int = 300
    """How long the provider keeps an unused prompt in its cache by default. Five minutes where unknown."""
