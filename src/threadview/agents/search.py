"""Web search through Tavily."""

import os
from collections.abc import Mapping

from langchain_core.tools import BaseTool, StructuredTool, ToolException

from threadview.agents.failures import missing_extra, summary_of
from threadview.errors import ThreadviewError

_RESULTS = 3
_SECONDS = 20.0
_KEY_FIX = "Set TAVILY_API_KEY, in the environment or in .env, to a key from app.tavily.com."


def web_search_tool() -> BaseTool:
    """The search tool. A failed search is reported to the model, unless only the user can mend it."""
    try:
        from requests import RequestException
        from tavily import TavilyClient, errors  # type: ignore[import-untyped]
    except ImportError as error:
        raise missing_extra("Web search", "search") from error
    if not (key := os.environ.get("TAVILY_API_KEY", "").strip()):
        raise ThreadviewError(f"Web search needs a key. {_KEY_FIX}")
    address = os.environ.get("TAVILY_BASE_URL")

    def web_search(query: str) -> str:
        """Search the web."""
        try:
            # Parallel calls run in threads, and a client's session is not safe to share between them.
            with TavilyClient(key, api_base_url=address) as client:
                results = client.search(query, max_results=_RESULTS, timeout=_SECONDS)["results"]
        except errors.InvalidAPIKeyError as error:
            raise ThreadviewError(f"Tavily refused the key. {_KEY_FIX}") from error
        except errors.BadRequestError as error:
            raise ToolException(f"The query was refused: {summary_of(error)}. Reword it.") from error
        except (
            errors.UsageLimitExceededError,
            errors.ForbiddenError,
            errors.TimeoutError,
            RequestException,
        ) as error:
            raise ToolException(
                f"The search failed: {summary_of(error)}. Say so, and answer with what you have."
            ) from error
        if not results:
            return "No results. Try other words, or say that there are none."
        return "\n\n".join(map(_written, results))

    return StructuredTool.from_function(web_search, handle_tool_error=True)


def _written(result: Mapping[str, str | None]) -> str:
    # One line a field, so that a page's text cannot pass for another result.
    return "\n".join(
        f"{field}: {' '.join((result.get(field) or '').split())}" for field in ("title", "url", "content")
    )
