"""Downloading a model and preparing it, once."""

import hashlib
import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import platformdirs
from filelock import FileLock, Timeout
from httpx2 import HTTPError
from huggingface_hub import hf_hub_download, hf_hub_url, try_to_load_from_cache
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from threadview.errors import ThreadviewError

_WEIGHTS = "model.safetensors"
_CONVERTED_SHARE = 0.54
"""8.5 bits a weight in place of 16, and the vocabulary."""


class Checkpoint(NamedTuple):
    name: str
    revision: str
    size: int
    sha256: str

    @property
    def repository(self) -> str:
        return f"HuggingFaceTB/{self.name}"


CHECKPOINTS = {
    "1.7b": Checkpoint(
        "SmolLM2-1.7B-Instruct",
        "31b70e2e869a7173562077fd711b654946d38674",
        3_422_777_952,
        "f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8",
    ),
    "135m": Checkpoint(
        "SmolLM2-135M-Instruct",
        "12fd25f77366fa6b3b4b768ec3050bf629380bac",
        269_060_552,
        "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
    ),
}


def prepared(checkpoint: Checkpoint) -> Path:
    """The checkpoint as a GGUF file. It appears under its final name only when it is complete."""
    folder = Path(os.environ.get("THREADVIEW_MODELS") or platformdirs.user_cache_path("threadview", False))
    target = folder.expanduser() / f"{checkpoint.name}-Q8_0.gguf"
    if target.exists():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(target.with_suffix(".lock"))
        try:
            held = lock.acquire(blocking=False)
        except Timeout:
            _say(f"Waiting for another process to prepare {checkpoint.name}.")
            held = lock.acquire()
        with held:
            if not target.exists():
                _prepare(checkpoint, target)
    except (OSError, HTTPError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise ThreadviewError(
            f"Cannot prepare {checkpoint.name} in {target.parent}: {cause}. Check the connection to Hugging "
            "Face and that folder (THREADVIEW_MODELS names another), then run again: the download resumes."
        ) from error
    return target


def _prepare(checkpoint: Checkpoint, target: Path) -> None:
    from threadview.agents.local.convert import convert

    work = target.with_suffix(".partial")
    work.mkdir(exist_ok=True)
    converted, downloaded = work / target.name, work / _WEIGHTS
    converted.unlink(missing_ok=True)
    kept = checkpoint.size * _CONVERTED_SHARE
    cached = _in_hub_cache(checkpoint, _WEIGHTS)
    missing = 0 if cached else checkpoint.size - (downloaded.stat().st_size if downloaded.exists() else 0)
    if (free := shutil.disk_usage(work).free) < missing + kept:
        raise ThreadviewError(
            f"Preparing {checkpoint.name} takes {_gb(missing + kept)} in {target.parent}, which has "
            f"{_gb(free)} free. Make room, or name another folder in THREADVIEW_MODELS."
        )
    _say(
        f"Preparing {checkpoint.name}, once: {_gb(missing)} to download from Hugging Face, "
        f"{_gb(kept)} to keep in {target.parent}."
    )
    files = {
        name: _in_hub_cache(checkpoint, name)
        or Path(hf_hub_download(checkpoint.repository, name, revision=checkpoint.revision, local_dir=work))
        for name in ("config.json", "tokenizer.json")
    }
    files[_WEIGHTS] = cached or _download_weights(checkpoint, downloaded)
    _say("Converting it to 8 bits.")
    convert(files, converted)
    with converted.open("r+b") as file:
        os.fsync(file)
    converted.replace(target)
    shutil.rmtree(work)


def _in_hub_cache(checkpoint: Checkpoint, name: str) -> Path | None:
    found = try_to_load_from_cache(checkpoint.repository, name, revision=checkpoint.revision)
    return Path(found) if isinstance(found, str) else None


def _download_weights(checkpoint: Checkpoint, path: Path) -> Path:
    # `hf_hub_download` would start gigabytes again after an interruption.
    with path.open("a+b") as file:
        http_get(
            hf_hub_url(checkpoint.repository, _WEIGHTS, revision=checkpoint.revision),
            file,
            resume_size=file.tell(),
            expected_size=checkpoint.size,
            headers=build_hf_headers(),
            displayed_filename="Downloading",
        )
        file.seek(0)
        intact = hashlib.file_digest(file, "sha256").hexdigest() == checkpoint.sha256
    if not intact:
        path.unlink()
        raise ThreadviewError(f"The download of {checkpoint.name} was damaged and is removed. Run again.")
    return path


def _gb(size: float) -> str:
    return f"{size / 1e9:.2f} GB"


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
