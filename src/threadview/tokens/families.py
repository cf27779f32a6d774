"""What is known about each provider."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rules:
    """What makes a request valid. The defaults are the strictest reading, for unknown models."""

    lenient: bool = False
    call_id: str | None = None
    ordered_results: bool = False
    calls_follow_user: bool = False
    ends_on_user: bool = False
    result_media: bool = True
    binds_thinking: bool = True


RULES = {
    "openai": Rules(lenient=True, result_media=False),
    "openai-responses": Rules(lenient=True),
    "anthropic": Rules(call_id=r"[a-zA-Z0-9_-]+", ends_on_user=True),
    "google_genai": Rules(ordered_results=True, calls_follow_user=True, ends_on_user=True),
    "mistralai": Rules(call_id=r"[a-zA-Z0-9]{9}", ordered_results=True, ends_on_user=True),
}
