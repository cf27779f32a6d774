"""What a provider demands of a request. `families.py` holds the values for each model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rules:
    """What makes a request valid."""

    lenient: bool = False
    """Reused call ids, empty results and malformed arguments are accepted."""
    call_id: str | None = None
    """A regular expression that a call id must match in full."""
    ordered_results: bool = False
    """Results must be in the order of their calls."""
    calls_follow_user: bool = False
    """A turn with calls may not follow another assistant turn."""
    ends_on_user: bool = False
    """The request may not end on an assistant message."""
    result_media: bool = True
    """Tool results may hold media."""
    binds_thinking: bool = True
    """Claude thinking blocks are valid only behind the prefix that they were written for."""
    maker: str = ""
    """Whose blocks it can read: "openai" (Responses), "openai-chat", "anthropic", "google", or empty."""
