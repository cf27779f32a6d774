"""`--model`, for the commands that call one."""

import os
from pathlib import Path

import click

from threadview.errors import InvalidInput

model_option = click.option(
    "--model",
    metavar="PROVIDER:NAME",
    help="Such as gemini:gemini-2.5-flash, ollama:llama3.2, openai:gpt-4.1-mini, local:135m or a .gguf file. "
    "Default: THREADVIEW_MODEL, else local:1.7b, which runs in this process.",
)


def model_name(given: str | None) -> str:
    """The model to use. Reads `.env` in the current folder, for this and for the provider's key."""
    import dotenv

    from threadview.agents.models import DEFAULT_MODEL

    try:
        # Not from the folders above, whose settings were meant for something else.
        dotenv.load_dotenv(Path(".env"), encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(".env is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise InvalidInput(f"Cannot read .env: {error.strerror}. Check its permissions.") from None
    return given or os.environ.get("THREADVIEW_MODEL") or DEFAULT_MODEL
