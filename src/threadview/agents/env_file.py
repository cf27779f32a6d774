"""Settings from `.env` files, for the chat, the demo and the served graphs.

A `.env` in the current folder may have come with someone else's repository. Any variable in it can send the
user's key or text elsewhere: a server's address, a proxy, a tracing switch, a path, or just a key to someone
else's account. So no part of it is used until the user has allowed that file, as it now reads.
"""

import hashlib
import io
import json
import os
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import dotenv
import platformdirs

from threadview.errors import InvalidInput

MODEL_VARIABLE = "THREADVIEW_MODEL"

_SECRET_WORDS = ("KEY", "TOKEN", "SECRET", "PASSWORD")
_PROVIDER_PREFIXES = {
    "gemini": ("GOOGLE_", "GEMINI_"),
    "google": ("GOOGLE_", "GEMINI_"),
    "bedrock": ("AWS_",),
    "huggingface": ("HF_", "HUGGINGFACE"),
    "ibm": ("WATSONX_",),
    "mistralai": ("MISTRAL_",),
    "local": (),
}


class Decision(StrEnum):
    """What the user has said about a folder's file."""

    ALLOWED = "allowed"
    IGNORED = "ignored"
    UNDECIDED = "undecided"


class EnvFile(NamedTuple):
    path: Path
    text: str
    fault: str | None = None
    """Why it could not be read, and the fix. That is an error only if the file is to be used."""

    @classmethod
    def read(cls, path: Path) -> "EnvFile":
        """A missing file is an empty one. So is a folder: virtual environments are often called `.env`."""
        try:
            text = path.read_text("utf-8-sig") if path.is_file() else ""
        except UnicodeDecodeError:
            text = None
        except OSError as error:
            return cls(path, "", f"Cannot read {path}: {error.strerror}. Check its permissions.")
        if text is None or "\0" in text:
            return cls(path, "", f"{path} is not UTF-8 text. Save it again as UTF-8.")
        return cls(path, text)

    def check_readable(self) -> None:
        """Raise if a folder's file cannot be read, unless the user has chosen to go without it."""
        if self.fault and self.decision is not Decision.IGNORED:
            raise InvalidInput(f"{self.fault} To go without it, run `threadview env ignore`.")

    @property
    def variables(self) -> dict[str, str]:
        """What it sets, with any `${NAME}` left as written."""
        values = dotenv.dotenv_values(stream=io.StringIO(self.text), interpolate=False)
        return {name: value for name, value in values.items() if value is not None}

    def listing(self) -> list[str]:
        """Its variables for the user to read, without the secrets."""
        return [
            f"{name}=(hidden)" if name.upper().endswith(_SECRET_WORDS) else f"{name}={json.dumps(value)}"
            for name, value in self.variables.items()
        ]

    @property
    def decision(self) -> Decision:
        """An allowed file is undecided again once a setting changes. An ignored one stays ignored."""
        try:
            recorded = self._decision_path.read_text("ascii")
        except (OSError, UnicodeDecodeError):
            return Decision.UNDECIDED
        if recorded == Decision.IGNORED:
            return Decision.IGNORED
        return Decision.ALLOWED if recorded == self._fingerprint else Decision.UNDECIDED

    def decide(self, decision: Decision) -> None:
        try:
            self._decision_path.parent.mkdir(parents=True, exist_ok=True)
            self._decision_path.write_text(
                self._fingerprint if decision is Decision.ALLOWED else decision, "ascii"
            )
        except OSError as error:
            raise InvalidInput(
                f"Cannot write to {self._decision_path.parent}: {error.strerror}. Check its permissions."
            ) from None

    def load(self) -> None:
        """Add its variables to the environment. Those that are already set win."""
        dotenv.load_dotenv(stream=io.StringIO(self.text))

    @property
    def _fingerprint(self) -> str:
        return hashlib.sha256(json.dumps(self.variables).encode()).hexdigest()

    @property
    def _decision_path(self) -> Path:
        return _config_folder() / "env-files" / hashlib.sha256(os.fsencode(self.path)).hexdigest()


def folder_file() -> EnvFile:
    return EnvFile.read(Path.cwd() / ".env")


def user_file() -> EnvFile:
    """The user's own settings, which hold in every folder."""
    return EnvFile.read(_config_folder() / ".env")


def load_settings(folder: EnvFile, model: str | None) -> str | None:
    """Load the files that may be used, and return a note if `folder` was passed over without the user's word.

    Raises if an undecided `folder` chooses the model or sets up its provider. It may be the user's own file,
    and without it their text would go somewhere that they did not choose. `model` is the `--model` option.
    """
    own = user_file()
    if own.fault:
        raise InvalidInput(own.fault)
    folder.check_readable()
    decision = Decision.ALLOWED if folder == own else folder.decision
    unset = [name for name in folder.variables if name not in os.environ]
    if decision is Decision.ALLOWED:
        folder.load()
    own.load()
    if decision is not Decision.UNDECIDED or not unset:
        return None
    way_out = "Read it with `threadview env`, then run `threadview env allow` or `threadview env ignore`."
    if choosing := [name for name in unset if _chooses_destination(name, model)]:
        raise InvalidInput(f"{folder.path} sets {choosing[0]}, and you have not allowed it. {way_out}")
    return f"{folder.path} is not used, as you have not allowed it. {way_out}"


def _chooses_destination(variable: str, model: str | None) -> bool:
    """Whether `variable` picks the model, or is a setting of the provider that will be called."""
    if variable == MODEL_VARIABLE:
        return model is None
    name = model or os.environ.get(MODEL_VARIABLE) or "local"
    maker = name.lower().partition(":")[0].replace("-", "_").partition("_")[0]
    return variable.upper().startswith(_PROVIDER_PREFIXES.get(maker, (f"{maker.upper()}_",)))


def _config_folder() -> Path:
    return platformdirs.user_config_path("threadview", appauthor=False)
