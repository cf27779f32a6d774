"""Vectors from the application's embedding model, which may be slow, costly or down."""

import threading
import time
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Protocol

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from threadview.background import Steps, start, wait
from threadview.errors import InvalidInput
from threadview.thread import caches
from threadview.thread.entry import digest

Vectors = NDArray[np.float32]
_Embed = Callable[[list[str]], list[list[float]]]

BATCH = 64
CALL_SECONDS = 10.0
"""The deadline of one call."""
TURN_SECONDS = 30.0
"""How long one question may spend on passages that have no vector yet. The next question carries on."""

_CACHE_BYTES = 128 << 20
_FIRST_PAUSE, _LONGEST_PAUSE = 5.0, 300.0


class Embeddings(Protocol):
    def embed_documents(self, texts: list[str]) -> list[list[float]]: ...
    def embed_query(self, text: str) -> list[float]: ...


class Unavailable(Exception):
    """There are no vectors for this question. The message says why."""


class Embedder:
    """Wraps a LangChain `Embeddings`. Safe to share between threads."""

    def __init__(self, embeddings: Embeddings) -> None:
        if not all(callable(getattr(embeddings, name, None)) for name in ("embed_documents", "embed_query")):
            raise InvalidInput(
                f"`embeddings` is a {type(embeddings).__name__}. Pass a LangChain `Embeddings`, "
                'such as `init_embeddings("openai:text-embedding-3-small")`.'
            )
        self._embeddings = embeddings
        self._lock = threading.Lock()
        self._cache: LRUCache[int, Vectors] = LRUCache(_CACHE_BYTES, lambda vector: vector.nbytes + 300)
        self._width = 0
        self._pause, self._resume, self._failure = _FIRST_PAUSE, 0.0, ""
        caches.register(self)

    def forget(self, threads: Collection[str]) -> None:
        """A vector says much about its text, and this cache does not know whose each one is."""
        self.clear()

    def clear(self) -> None:
        with self._lock:
            self._cache.clear()

    def question(self, text: str) -> Steps[Vectors]:
        # Some models embed a question differently from a document with the same text, hence another seed.
        vectors = yield from self._vectors([text], 1, lambda texts: [self._embeddings.embed_query(texts[0])])
        return vectors[0]

    def passages(self, texts: Sequence[str]) -> Steps[list[Vectors]]:
        """Unit vectors for at most `BATCH` texts."""
        return self._vectors(texts, 0, self._embeddings.embed_documents)

    def _vectors(self, texts: Sequence[str], seed: int, embed: _Embed) -> Steps[list[Vectors]]:
        keys = [digest(text, seed) for text in texts]
        with self._lock:
            found = {key: self._cache[key] for key in keys if key in self._cache}
        if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in found}:
            found |= yield from self._ask(missing, embed)
            if not seed:  # A service that embeds questions but hangs on passages is still down.
                self._pause = _FIRST_PAUSE
        return [found[key] for key in keys]

    def _ask(self, missing: dict[int, str], embed: _Embed) -> Steps[dict[int, Vectors]]:
        """Calls the model, unless it failed a short while ago."""
        if time.monotonic() < self._resume:
            raise Unavailable(self._failure)
        try:
            call = start(partial(self._fetch, missing, embed), self._embeddings, CALL_SECONDS)
            return (yield from wait(call, CALL_SECONDS))
        except Exception as error:
            late = isinstance(error, TimeoutError) and not error.args
            cause = f"no answer in {CALL_SECONDS:g} s" if late else f"{type(error).__name__}: {error}"
            self._failure = f"the embedder failed ({cause[:200]})"
            # A timeout has cost the user far more than an error, so it is risked again less soon.
            self._resume = time.monotonic() + max(self._pause, 6 * CALL_SECONDS * late)
            self._pause = min(2 * self._pause, _LONGEST_PAUSE)
            raise Unavailable(self._failure) from error

    def _fetch(self, missing: dict[int, str], embed: _Embed) -> dict[int, Vectors]:
        """Fills the cache itself, so that an answer that comes too late is not paid for again."""
        vectors = np.array(
            embed([text.encode(errors="replace").decode() for text in missing.values()]), np.float32
        )
        width = self._width or vectors.shape[-1]
        if vectors.shape != (len(missing), width) or not width or not np.isfinite(vectors).all():
            raise ValueError(
                f"expected {len(missing)} vectors of {width} finite numbers, got {vectors.shape}"
            )
        self._width = width
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12
        fetched = {key: vector.copy() for key, vector in zip(missing, vectors, strict=True)}
        with self._lock:
            self._cache.update(fetched)
        return fetched
