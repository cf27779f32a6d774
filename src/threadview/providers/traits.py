"""What each provider demands of a request. The files in `rules/` act on these facts."""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Literal, NamedTuple

_MEGABYTE = 1_000_000
_NO_LIMIT = 2**62


class SystemPlace(Enum):
    """Where a system message may stand."""

    FRONT = auto()
    AFTER_USER = auto()
    """Also after the user's turn or a result, if the assistant speaks next."""
    ANYWHERE = auto()


class Ending(Enum):
    """Whether a request may end on the assistant's message."""

    ANY = auto()
    PREFILL = auto()
    """Only if thinking is off, and its text does not end in a space."""
    USER = auto()


class Blanks(Enum):
    """Which blank text blocks are accepted beside other content."""

    NONE = auto()
    SPACES = auto()
    """Those of white space, in the assistant's messages."""
    ALL = auto()


class Caps(NamedTuple):
    """The most that one request may hold."""

    messages: int = _NO_LIMIT
    bytes: int = _NO_LIMIT
    images: int = _NO_LIMIT
    side: int = _NO_LIMIT
    """Pixels along any side of an image."""
    few_images: int = _NO_LIMIT
    """With more images than this, no side may pass `side_of_many`."""
    side_of_many: int = _NO_LIMIT
    counts_pages: bool = False
    """Whether each page of a PDF counts as an image."""


UNCAPPED = Caps()


@dataclass(frozen=True)
class Rules:
    """What makes a request valid. The defaults suit an unknown model behind a strict chat template."""

    lenient: bool = False
    """Empty results and malformed arguments are accepted."""
    unique_ids: bool = True
    """A call may not have the id of a call in an earlier message."""
    call_id: str | None = None
    """A regular expression that a call id must match in full."""
    ordered_results: bool = False
    """Results must be in the order of their calls."""
    alternates: bool = True
    """The user and the assistant must take turns."""
    calls_follow_user: bool = False
    """A turn with calls may not follow another assistant turn."""
    opens_on_user: bool = True
    ending: Ending = Ending.ANY
    system_place: SystemPlace = SystemPlace.FRONT
    blanks: Blanks = Blanks.NONE
    empty_results: bool = False
    """Whether a result that is not an error may have no content at all."""
    result_media: bool = True
    """Tool results may hold media."""
    binds_thinking: bool = True
    """Claude thinking blocks are valid only behind the prefix that they were written for."""
    opens_with_thinking: bool = False
    """In manual mode, Claude's current turn must open with a thinking block."""
    maker: Literal["openai", "openai-chat", "anthropic", "google", ""] = ""
    """Whose blocks it can read. "openai" is the Responses API, and empty means that it is not known."""
    caps: Caps = UNCAPPED


_OPENAI = Rules(
    lenient=True,
    unique_ids=False,
    call_id=r".{1,40}",
    alternates=False,
    opens_on_user=False,
    system_place=SystemPlace.ANYWHERE,
    blanks=Blanks.ALL,
    result_media=False,
    maker="openai-chat",
    caps=Caps(messages=16_384, bytes=50 * _MEGABYTE, images=1_500),
)
_CLAUDE = Rules(
    call_id=r"[a-zA-Z0-9_-]{1,64}",
    alternates=False,
    opens_on_user=False,
    ending=Ending.USER,
    system_place=SystemPlace.AFTER_USER,
    blanks=Blanks.SPACES,
    maker="anthropic",
    caps=Caps(
        messages=100_000,
        bytes=32 * _MEGABYTE,
        images=600,
        side=8_000,
        few_images=20,
        side_of_many=2_000,
        counts_pages=True,
    ),
)
_CLAUDE_5 = replace(_CLAUDE, binds_thinking=False)
_CLAUDE_4_7 = replace(_CLAUDE_5, system_place=SystemPlace.FRONT)
_CLAUDE_4_6 = replace(_CLAUDE_4_7, opens_with_thinking=True)
_CLAUDE_4_5 = replace(_CLAUDE_4_6, ending=Ending.PREFILL, caps=_CLAUDE.caps._replace(images=100))
_GEMINI = Rules(
    ordered_results=True,
    alternates=False,
    calls_follow_user=True,
    ending=Ending.USER,
    blanks=Blanks.ALL,
    maker="google",
    caps=Caps(bytes=100 * _MEGABYTE, images=3_000),
)
_MISTRAL = Rules(call_id=r"[a-zA-Z0-9]{9}", ordered_results=True, ending=Ending.USER)

# A pattern for "provider:name", and its rules. The first row that matches holds.
_MODELS: tuple[tuple[str, Rules], ...] = (
    (r"smollm", Rules(alternates=False)),
    (r"^ollama:|gpt-oss", Rules()),
    (r"gpt-[3-9]|openai[^:/]*[:/]o[1-9](-|$)|^openai[^:]*:(gpt-|chat-latest)|^azure_openai", _OPENAI),
    (r"claude-3|claude-\w+-4($|@|[-.][015]\b|-20)", _CLAUDE_4_5),
    (r"claude-\w+-4[-.]6", _CLAUDE_4_6),
    (r"claude-opus-4[-.]7", _CLAUDE_4_7),
    (r"claude-opus-4[-.]8|claude-(opus|sonnet|fable)-5($|@|-20)", _CLAUDE_5),
    (r"claude", _CLAUDE),
    (r"^anthropic:", replace(_CLAUDE, system_place=SystemPlace.FRONT)),
    (r"gemini|^google_genai:", _GEMINI),
    (r"^mistralai:|(mi[sx]|code|mini|magi|dev|pix)s?tral", _MISTRAL),
    (r"^deepseek:|^openai:deepseek-(chat|reasoner|v\d)", Rules(alternates=False)),
)
CHAT_COMPLETIONS = ("openai", "azure_openai", "deepseek", "fireworks", "groq", "together", "xai")
"""The providers that are reached through OpenAI's Chat Completions."""


def rules_for(model: str, *, one_system_message: bool = False) -> Rules:
    """The rules of "provider:name": those of the model, as changed by the route to it."""
    model = model.lower()
    rules = next((rules for pattern, rules in _MODELS if re.search(pattern, model)), Rules())
    provider = model.partition(":")[0]
    if provider.endswith("-responses"):
        return _through_responses(rules)
    if "bedrock" in provider:
        return _through_bedrock(rules)
    if provider == "google_vertexai":
        return replace(rules, blanks=Blanks.NONE)
    if provider == rules.maker == "anthropic":  # A gateway may turn an empty result into an empty block.
        rules = replace(rules, empty_results=True)
    # A gateway to Claude may move or refuse later system messages.
    if one_system_message or (rules.maker == "anthropic" and provider != "anthropic"):
        rules = replace(rules, system_place=SystemPlace.FRONT)
    return replace(rules, result_media=False) if provider in CHAT_COMPLETIONS else rules


def _through_responses(rules: Rules) -> Rules:
    if rules.maker != "openai-chat":
        return rules
    return replace(
        rules,
        unique_ids=True,  # langchain-openai drops a call whose id it has already sent.
        call_id=r".{1,64}",
        result_media=True,
        maker="openai",
        caps=rules.caps._replace(messages=rules.caps.messages // 2),  # A reply is several items.
    )


def _through_bedrock(rules: Rules) -> Rules:
    return replace(
        rules,
        lenient=False,
        unique_ids=True,
        call_id=rules.call_id or r"[a-zA-Z0-9_.:-]{1,64}",
        opens_on_user=True,
        ending=Ending.USER,
        system_place=SystemPlace.FRONT,
        blanks=Blanks.NONE,
    )
