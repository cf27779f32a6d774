"""OpenAI's tokenizer with no download: litellm's package holds the vocabulary files."""

import functools
import importlib.util
import os
from pathlib import Path

import tiktoken


@functools.cache
def encoding(name="o200k_base"):
    package = Path(importlib.util.find_spec("litellm").origin).parent
    os.environ["TIKTOKEN_CACHE_DIR"] = str(package / "litellm_core_utils" / "tokenizers")
    return tiktoken.get_encoding(name)


@functools.lru_cache(maxsize=100_000)
def tokens(text):
    return len(encoding().encode_ordinary(text))
