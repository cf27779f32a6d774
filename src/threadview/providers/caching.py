"""What providers require before they cache a prompt."""

import functools
import re

LONGEST_MINIMUM = 4_096
"""A prefix of this many tokens is long enough for every provider's cache."""

_MINIMUMS = (
    (r"claude-(opus-4[-.][56]|haiku-4[-.]5)|gemini-(.*pro|3\.5|4)", LONGEST_MINIMUM),
    (r"claude-opus-4[-.]7", 2_048),
    (r"claude-(opus-5|fable)", 512),
    (r"^deepseek", 64),
    (r"", 1_024),
)
_USUAL_CAUSES = (
    (
        r"^bedrock",
        "Bedrock caches only where a request has a `cachePoint` block or a `cache_control` marker.",
    ),
    (
        r"claude|^anthropic",
        "Claude caches only where a request has a `cache_control` marker. Add "
        '`cache_control={"type": "ephemeral"}` to the call, or use AnthropicPromptCachingMiddleware.',
    ),
    (
        r"gemini",
        "Gemini caches by itself but promises no hit. Check that nothing changes the front of the request "
        "after the view is made.",
    ),
    (
        r"",
        "Usually something changes the front of the request after the view is made, the calls are minutes "
        "apart, or they reach different servers. With OpenAI, give each thread one `prompt_cache_key`.",
    ),
)


@functools.lru_cache(maxsize=256)
def shortest_cached(model: str) -> int:
    """The fewest tokens that the provider of `model` will cache."""
    return next(tokens for pattern, tokens in _MINIMUMS if re.search(pattern, model))


def why_no_hits(model: str) -> str:
    """What is usually wrong when calls to `model` repeat a prefix and none of it is billed as cached."""
    return next(cause for pattern, cause in _USUAL_CAUSES if re.search(pattern, model))
