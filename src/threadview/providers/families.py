"""The table of what is known about each model. A new model is a row of `MODELS`."""

import functools
import json
import re
from dataclasses import replace
from importlib import resources

from threadview.providers.facts import (
    Cost,
    Family,
    Framing,
    ImageRates,
    MediaRates,
    PdfRates,
    ReasoningBilling,
    Tiling,
    Turns,
)
from threadview.providers.traits import CHAT_COMPLETIONS

_SLACK = Framing(request=3, system=1, user=1, assistant=1, tool=1, call=2, parallel=6, tools=4, definition=2)

# Sized for ChatML and the templates of Llama, Qwen and SmolLM2, which all write tools as JSON.
GENERAL = Family(
    fit="",
    vocabulary="general",
    schemas="json",
    slack=_SLACK._replace(
        no_system=16, tool=16, call=10, tools=60, definition=8, schema=20, arguments_text=0.2
    ),
    resent=ReasoningBilling("turn", "always"),
    rates=MediaRates(ImageRates(28, 1, 4096, base=256)),
    stated=Framing(
        request=4, no_system=10, system=5, user=5, assistant=5, tool=8, call=16, argument=1, tools=50
    )
    ._replace(definition=4, schema=10, call_name=1, arguments_text=1, schema_text=1)
    ._asdict(),
)

# OpenAI documents a picture of every PDF page, but recorded pages of text alone were billed without one,
# except by Chat Completions from GPT-5.4.
_RESPONSES_PAGES = PdfRates(always_pictured=False, once=Cost(5, 45))
_CHAT_PAGES = PdfRates(always_pictured=False, each=Cost(0, 215), once=Cost(215, 45))

_GPT_4 = Family(
    fit="openai/4",
    vocabulary="o200k",
    schemas="typescript",
    slack=_SLACK._replace(call=3, parallel=12, tools=6, parameter=1, nested=4, schema=12, schema_text=0.15),
    resent=ReasoningBilling(),
    rates=MediaRates(
        ImageRates(512, 170, 8, base=85, tiling=Tiling.TILES), _CHAT_PAGES, text_file=Cost(22, 45), audio=10
    ),
)


def _with_images(family: Family, images: ImageRates) -> Family:
    return replace(family, rates=family.rates._replace(images=images))


def _with_pages(family: Family, pages: PdfRates) -> Family:
    return replace(family, rates=family.rates._replace(pages=pages))


# Their cache lasts "up to 24 hours" by default.
_GPT_5 = replace(
    _with_images(_GPT_4, ImageRates(512, 140, 8, base=70, tiling=Tiling.TILES)),
    fit="openai/5",
    cache_seconds=3600,
)
_GPT_5_2 = _with_images(_GPT_5, ImageRates(32, 1.2, 2500, base=1))
_GPT_5_4 = _with_pages(_GPT_5_2, PdfRates(picture=Cost(780, 1600), once=Cost(215, 260)))
_GPT_5_5 = _with_images(_GPT_5_4, ImageRates(32, 1.2, 10_000, base=1))
_ENCRYPTED = ReasoningBilling("turn", "turn", envelope=900, characters=6.0)
_GPT_5_6 = replace(
    _with_images(_GPT_5_4, ImageRates(32, 1.2, 30_000, base=1)),
    resent=_ENCRYPTED._replace(billed="always", may_be_billed="always"),
    cache_seconds=1800,
)


def _claude(tools: int, forced: int, frame: int = 7, *, keeps_thinking: bool = True) -> Family:
    """A family of Claude models.

    Args:
        tools: The tokens of the tool prompt, as Anthropic lists them.
        forced: The same when a call is forced.
        frame: What a lone message adds to its text.
        keeps_thinking: Whether the thinking of earlier turns stays in the prompt.
    """
    is_new = frame != 7  # The frame changed with the tokenizer, in Claude 4.7.
    billed: Turns = "always" if keeps_thinking else "turn"
    stated: dict[str, float] = {
        "tools": tools,
        "forced": forced - tools,
        "request": frame - 3,
        "user": 3,
        "assistant": 3,
    }
    return Family(
        fit="claude/4.7" if is_new else "claude/3",
        vocabulary="claude-4.7" if is_new else "claude",
        schemas="json",
        slack=_SLACK._replace(
            request=8,
            call=4,
            argument=1,
            tools=12,
            forced=8,
            deferred=20,
            thinking=30 if is_new else 4,
            schema=15,
            schema_text=0.35,
        ),
        resent=ReasoningBilling(billed, billed, envelope=300, characters=4.5),
        rates=MediaRates(ImageRates(28, 1, 4784 if is_new else 1568, base=4), PdfRates(once=Cost(0, 60))),
        stated=stated | {"thinking": 0, "deferred": 90} if is_new else stated,
        defers_tools=True,
    )


_GEMINI_2_5 = Family(
    fit="gemini/2.5",
    vocabulary="gemma",
    schemas="strings",
    slack=_SLACK._replace(call=4, field=1.5, definition=5, parameter=4, nested=20),
    resent=ReasoningBilling("never", "turn", envelope=130, characters=4.75, text_too=True),
    rates=MediaRates(
        ImageRates(768, 258, 16, tiling=Tiling.CROPS), PdfRates(text=Cost(0, 0), picture=Cost(258, 258))
    ),
    stated={"request": 0, "system": 1, "user": 1, "assistant": 1},
)
_GEMINI_3 = replace(
    _GEMINI_2_5,
    fit="gemini/3",
    resent=ReasoningBilling("turn", "always", envelope=130, characters=4.75, text_too=True),
    rates=MediaRates(
        ImageRates(1, 1, 1120, tiling=Tiling.GRID),
        PdfRates(text=Cost(0, 1), in_result="high"),
        audio=25,
        video=100,
    ),
)
_GEMINI_3_5 = replace(_GEMINI_3, fit="gemini/3.5", resent=_GEMINI_3.resent._replace(billed="always"))
_VERTEX_SLACK = _SLACK._replace(
    call=4, field=3, definition=4, parameter=2, nested=4, schema=10, schema_text=0.6
)
_VERTEX_2_5 = replace(
    _GEMINI_2_5,
    fit="vertex/2.5",
    slack=_VERTEX_SLACK,
    resent=ReasoningBilling("turn", "always", envelope=130, characters=4.75),
    stated={},
)
# Gemini 2.0 sometimes bills a page as five crops.
_GEMINI_2 = _with_pages(
    replace(_VERTEX_2_5, fit="vertex/2", resent=ReasoningBilling()),
    PdfRates(text=Cost(0, 0), picture=Cost(258, 1290)),
)
_VERTEX_3 = _with_pages(
    replace(
        _GEMINI_3,
        fit="vertex/3",
        slack=_VERTEX_SLACK,
        resent=ReasoningBilling("never", "turn", envelope=130, characters=4.75),
        stated={},
    ),
    PdfRates(text=Cost(0, 1)),
)

_MILLION = 1_000_000
# A pattern for "provider:name", the input window, and the family. The first row that matches holds.
MODELS: tuple[tuple[str, int | None, Family], ...] = (
    (r"^ollama:|gpt-oss", None, GENERAL),
    (r"gpt-3\.?5", 16_385, replace(_GPT_4, vocabulary="cl100k")),
    (r"gpt-4-(turbo|1106|0125)", 128_000, replace(_GPT_4, vocabulary="cl100k")),
    (r"gpt-4(-|$)", 8_192, replace(_GPT_4, vocabulary="cl100k")),
    (r"gpt-4o-mini", 128_000, _with_images(_GPT_4, ImageRates(512, 5667, 8, base=2833, tiling=Tiling.TILES))),
    # Some recordings of this one were billed about 220 more whenever they had tools.
    (r"responses:gpt-4o", 128_000, replace(_GPT_4, slack=_GPT_4.slack._replace(tools=225))),
    (r"gpt-4o|gpt-4\.5", 128_000, _GPT_4),
    (r"gpt-4\.1-mini", 1_047_576, _with_images(_GPT_4, ImageRates(32, 1.62, 1536))),
    (r"gpt-4\.1-nano", 1_047_576, _with_images(_GPT_4, ImageRates(32, 2.46, 1536))),
    (r"gpt-4\.1", 1_047_576, _GPT_4),
    (
        r"openai[^:/]*[:/]o1-(mini|preview)",
        128_000,
        replace(_GPT_5, slack=_GPT_5.slack._replace(user=6, assistant=6)),
    ),
    (r"openai[^:/]*[:/]o4-mini", 200_000, _with_images(_GPT_5, ImageRates(32, 1.72, 1536))),
    (
        r"openai[^:/]*[:/]o[13](-|$)",
        200_000,
        _with_images(_GPT_5, ImageRates(512, 150, 8, base=75, tiling=Tiling.TILES)),
    ),
    (r"gpt-5[.\d]*-chat", 128_000, _GPT_5_2),
    (r"gpt-5-mini", 272_000, _with_images(_GPT_5, ImageRates(32, 1.2, 1536))),
    (r"gpt-5-nano", 272_000, _with_images(_GPT_5, ImageRates(32, 1.5, 1536))),
    (r"gpt-5\.[1-4]-mini", 272_000, _with_images(_GPT_5_4, ImageRates(32, 1.62, 1536))),
    (r"gpt-5\.[1-4]-nano", 272_000, _with_images(_GPT_5_4, ImageRates(32, 2.46, 1536))),
    (r"gpt-5(\.1)?(-|$)", 272_000, _GPT_5),
    (r"gpt-5\.[23](-|$)", 272_000, _GPT_5_2),
    (r"gpt-5\.4", 922_000, _GPT_5_4),
    (r"gpt-5\.5", 922_000, _GPT_5_5),
    (r"gpt-5\.6|gpt-6", 922_000, _GPT_5_6),
    (r"^(azure_)?openai[^:]*:gpt-|^azure_openai", None, _GPT_5_6),
    (r"claude-3(-5)?-haiku", 200_000, _claude(264, 355, keeps_thinking=False)),
    (r"claude-3-opus", 200_000, _claude(530, 530, keeps_thinking=False)),
    (r"claude-3|claude-(opus|sonnet)-4($|@|-[01]\b|-20)", 200_000, _claude(313, 315, keeps_thinking=False)),
    (r"claude-(haiku|sonnet)-4[-.]5", 200_000, _claude(496, 588, keeps_thinking=False)),
    (r"claude-opus-4[-.]5", 200_000, _claude(496, 588)),
    (r"claude-(opus|sonnet)-4[-.]6", _MILLION, _claude(497, 589)),
    (r"claude-opus-4[-.]7", _MILLION, _claude(675, 804, 11)),
    (r"claude-opus-(4[-.]8|5($|@|-20))", _MILLION, _claude(290, 410, 6)),
    (r"claude-(sonnet|fable)-5($|@|-20)", _MILLION, _claude(354, 474, 6)),
    (r"claude-(opus|sonnet)-5[-.][56]", _MILLION, _claude(286, 406, 6)),
    (r"claude-(fable|haiku|mythos)-5", _MILLION, _claude(354, 474, 6)),
    (r"claude|^anthropic:", None, _claude(675, 804, 11)),
    (r"gemini.*-(image|tts|live)", None, _GEMINI_3_5),
    (r"gemini-(1\.5|2\.0)", 1_048_576, _GEMINI_2),
    (r"^google_vertexai:.*gemini-2\.5", 1_048_576, _VERTEX_2_5),
    (r"^google_vertexai:.*gemini-3(\.1)?-", 1_048_576, _VERTEX_3),
    (r"gemini-2\.5", 1_048_576, _GEMINI_2_5),
    (r"gemini-3(\.1)?-", 1_048_576, _GEMINI_3),
    (r"gemini-([34]|.*latest)", 1_048_576, _GEMINI_3_5),
    (r"gemini|^google_genai:", None, _GEMINI_3_5),
    (r"^deepseek:", None, replace(GENERAL, cache_seconds=2 * 3600)),  # Documented as "hours to days".
)


def look_up(name: str) -> tuple[int | None, Family]:
    """The input window and the family of "provider:name"."""
    name = name.lower()
    for pattern, window, family in MODELS:
        if re.search(pattern, name):
            return window, _as_served_by(name.partition(":")[0], family)
    return None, GENERAL


def _as_served_by(provider: str, family: Family) -> Family:
    """OpenAI's models are billed differently through its two APIs."""
    if not family.fit.startswith("openai"):
        return family
    if provider.endswith("-responses"):
        resent = family.resent if family.resent.envelope else _ENCRYPTED
        family = replace(family, fit=f"{family.fit}-responses", resent=resent, defers_tools=True)
        return _with_pages(family, _RESPONSES_PAGES)
    if provider.endswith(CHAT_COMPLETIONS):  # It has no field for OpenAI's own reasoning.
        return replace(family, resent=ReasoningBilling())
    return family


def ollama_cloud_window(name: str) -> int:
    """The window of a model in Ollama's cloud. Nearly all have at least the default."""
    larger = {"deepseek-v3": 163_840, "qwen3-coder": 262_144}
    return next((window for start, window in larger.items() if name.startswith(start)), 131_072)


def framing_of(family: Family) -> Framing:
    return Framing(**_fitted().get(family.fit, {}) | family.stated)


@functools.cache
def _fitted() -> dict[str, dict[str, float]]:
    return dict(json.loads((resources.files(__package__) / "framing.json").read_bytes()))
