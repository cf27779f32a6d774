"""One-line messages, each with its fix, for a failed model call, a failed database or a missing package."""

from langchain_core import exceptions
from langgraph.errors import GraphRecursionError

from threadview.errors import ThreadviewError

_UNREACHABLE = "Check the network, and that the model's server is running."
_FIXES: dict[type[Exception], str] = {
    exceptions.ModelAuthenticationError: "Check the provider's key, in the environment or in .env.",
    exceptions.ModelPermissionDeniedError: "Check that the key may use this model.",
    exceptions.ModelNotFoundError: "Check the name given to --model.",
    exceptions.ModelRateLimitError: "Wait a little, or check the account's quota.",
    exceptions.ContextOverflowError: "Lower --budget.",
    exceptions.ModelConnectionError: _UNREACHABLE,
    exceptions.ModelTimeoutError: _UNREACHABLE,
}


def missing_extra(what: str, extra: str) -> ThreadviewError:
    return ThreadviewError(
        f'{what} needs the "{extra}" extra. In threadview\'s folder, run: pip install ".[{extra}]"'
    )


def summary_of(error: BaseException) -> str:
    """An error's message as one short sentence, without its full stop."""
    return " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__


def database_failed(error: Exception) -> ThreadviewError:
    return ThreadviewError(
        f"The database failed: {summary_of(error)}. Check that it is in reach, writable and undamaged."
    )


def failed_turn(error: Exception) -> str:
    """Why a turn got no answer, and what to do."""
    if isinstance(error, ThreadviewError):
        return str(error)
    if isinstance(error, GraphRecursionError):
        return (
            "The agent took many steps and gave no answer. Tell it to go on, or to answer with what it has."
        )
    fix = next((fix for kind, fix in _FIXES.items() if isinstance(error, kind)), None)
    # Some clients let their HTTP library's errors through, and those libraries share no base class.
    if fix is None and "Connect" in type(error).__name__:
        fix = _UNREACHABLE
    return f"The turn failed: {summary_of(error)}. {fix or 'Try again, or choose another --model.'}"
