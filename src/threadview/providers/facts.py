"""The kinds of fact that are known about a model. `families.py` holds their values."""

import math
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal, NamedTuple

Turns = Literal["never", "turn", "always"]
"""In which requests something holds: in none, in those of the turn that wrote it, or in all later ones."""
SchemaStyle = Literal["typescript", "json", "strings"]
"""How a provider writes a schema into the prompt."""


class Cost(NamedTuple):
    """A figure that is known only roughly."""

    estimate: float = 0
    upper: float = 0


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
    """Once for a request that forces a call."""
    deferred: float = 0
    """Once for a request with any deferred tools."""
    thinking: float = 0
    schema: float = 0
    # These three are per token of text, not per thing.
    call_name: float = 0
    arguments_text: float = 0
    schema_text: float = 0


class ReasoningBilling(NamedTuple):
    """How reasoning that is sent back is billed."""

    billed: Turns = "never"
    """What the estimate assumes."""
    may_be_billed: Turns = "never"
    """What the bound assumes."""
    envelope: int = 0
    """Characters of a signature that hold no reasoning."""
    characters: float = math.inf
    """Characters of the rest for each token. Infinite where only visible reasoning is sent."""
    text_too: bool = False
    """Visible reasoning is billed as text in every turn, apart from the hidden kind."""


class Tiling(Enum):
    """How a provider divides an image into the squares that it bills."""

    PATCHES = auto()
    """As the image is."""
    TILES = auto()
    """After fitting it into 2,048 pixels, with a short side of at most 768 (OpenAI's older models)."""
    CROPS = auto()
    """Into squares that shrink with the image (Gemini 2)."""
    GRID = auto()
    """Into as many squares as it may have, whatever its size (Gemini 3)."""


class ImageRates(NamedTuple):
    """An image costs `base`, and `each` for every square of `side` pixels up to `most` of them."""

    side: int
    each: float
    most: int
    base: int = 0
    tiling: Tiling = Tiling.PATCHES


class PdfRates(NamedTuple):
    """What a PDF costs."""

    text: Cost = Cost(1, 1.25)
    """For each token of its text. A provider's extraction keeps more of the layout than ours."""
    picture: Cost | None = None
    """For the picture of a page, unless that is priced as any other image."""
    always_pictured: bool = True
    """If not, a page that holds only text is billed without its picture."""
    each: Cost = Cost()
    """For every page, beside its text and its picture."""
    in_result: str = "medium"
    """The detail at which the pages of a tool's result are shown."""
    once: Cost = Cost()
    """For the words that the provider puts round the document."""


class MediaRates(NamedTuple):
    """What media costs."""

    images: ImageRates
    pages: PdfRates = PdfRates()
    text_file: Cost = Cost()
    """For the words that the provider puts round a file of text."""
    audio: int = 32
    video: int = 300
    """Like `audio`, for each second."""


@dataclass(frozen=True)
class Family:
    """Models that are billed alike."""

    fit: str
    """Its key in `framing.json`, which `benchmarks/fit_framing.py` writes."""
    vocabulary: str
    schemas: SchemaStyle
    slack: Framing
    """What the bound adds to the framing."""
    resent: ReasoningBilling
    rates: MediaRates
    stated: dict[str, float] = field(default_factory=dict, hash=False)
    """Framing that is documented, and so is not fitted."""
    defers_tools: bool = False
    """Whether a tool with `defer_loading` stays out of the prompt until a message loads it."""
    cache_seconds: int = 300
    """How long the provider keeps an unused prompt in its cache by default. Five minutes where unknown."""
