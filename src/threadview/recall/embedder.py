"""Vectors from the application's embedding model."""

from typing import Any


class Embedder:
    def __init__(self, embeddings: Any) -> None:
        self._embeddings = embeddings
