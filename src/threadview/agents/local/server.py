"""llama.cpp's server, run inside this process and spoken to as a LangChain chat model."""

import os
import secrets
import threading
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import httpx2
import joblib  # type: ignore[import-untyped]
import xllamacpp  # type: ignore[import-untyped]
from cachetools import cached
from langchain_core.language_models import BaseChatModel
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from threadview.agents.local.weights import CHECKPOINTS, prepared
from threadview.errors import InvalidInput, ThreadviewError

_WINDOW = 8_192
"""Memory for the window is taken up front, and a processor reads more than this too slowly to be of use."""
_LONGEST_REPLY = 512
_NO_IDLE_CONNECTIONS = httpx2.Limits(max_keepalive_connections=0)
"""An idle connection would delay the server's exit, and outlive the event loop that opened it."""


class _RunningServer(NamedTuple):
    server: xllamacpp.Server
    key: str
    window: int


def embedded_model(name: str) -> BaseChatModel:
    """The model for a key of `CHECKPOINTS`, or for the path of a GGUF file."""
    if checkpoint := CHECKPOINTS.get(name.lower()):
        template = resources.files(__package__).joinpath("smollm2.jinja").read_text("utf-8")
        label, running = checkpoint.name, _start(prepared(checkpoint), template)
    else:
        path = _gguf_file(name)
        label, running = path.stem, _start(path.resolve(), "")
    reply = min(_LONGEST_REPLY, running.window // 4)
    return ChatOpenAI(
        model=label,
        base_url=f"{running.server.listening_address}/v1",
        api_key=SecretStr(running.key),
        temperature=0,
        max_completion_tokens=reply,
        max_retries=0,
        stream_usage=True,
        use_responses_api=False,
        # Minutes can pass before the first token, while a long prompt is read.
        stream_chunk_timeout=None,
        # A proxy in the environment must not be sent the conversation.
        openai_proxy=None,
        http_socket_options=(),
        http_client=httpx2.Client(trust_env=False, limits=_NO_IDLE_CONNECTIONS),
        http_async_client=httpx2.AsyncClient(trust_env=False, limits=_NO_IDLE_CONNECTIONS),
        profile={
            "max_input_tokens": running.window - reply,
            "max_output_tokens": reply,
            "tool_calling": True,
        },
    )


def _gguf_file(name: str) -> Path:
    path = Path(name).expanduser()
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        choices = ", ".join(f"local:{key}" for key in CHECKPOINTS)
        raise InvalidInput(
            f"Cannot read the model {path}: {error.strerror}. Give a GGUF file, or one of {choices}."
        ) from None
    if magic != b"GGUF":
        raise InvalidInput(f"{path} is not a GGUF file. Download the model in that format, or convert it.")
    return path


@cached({}, condition=threading.Condition())
def _start(path: Path, template: str) -> _RunningServer:
    """One server for a file, until the process ends."""
    key = secrets.token_urlsafe()
    settings = xllamacpp.CommonParams()
    settings.model.path = str(path)
    settings.chat_template = template
    settings.n_ctx = _WINDOW
    settings.n_batch = settings.n_ubatch = 128  # A cancelled call, or the process, ends only between batches.
    settings.cache_ram_mib = 1_024
    settings.hostnames, settings.port, settings.api_keys = ["127.0.0.1"], 0, [key]
    settings.ui = settings.endpoint_slots = settings.warmup = False
    settings.verbosity = -1
    settings.cpuparams.n_threads = settings.cpuparams_batch.n_threads = _threads()
    try:
        server = xllamacpp.Server(settings)
    except RuntimeError as error:
        raise ThreadviewError(
            f"llama.cpp cannot load {path}: the file is damaged, of a kind that it does not know, or too "
            "large for this machine's memory. Delete it and download it again, or choose another model."
        ) from error
    properties = httpx2.get(
        f"{server.listening_address}/props", headers={"Authorization": f"Bearer {key}"}, trust_env=False
    ).json()
    return _RunningServer(server, key, properties["default_generation_settings"]["n_ctx"])


def _threads() -> int:
    """llama.cpp's own choice, -1, counts the host's cores, and crawls in a container given only some."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return int(asked)
    return -1 if joblib.cpu_count() == os.cpu_count() else int(joblib.cpu_count(only_physical_cores=True))
