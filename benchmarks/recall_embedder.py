"""all-MiniLM-L6-v2 as a LangChain embedder, for benchmarks and fitting."""

import sqlite3

import numpy as np
from huggingface_hub import hf_hub_download
from platformdirs import user_cache_path
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"


class MiniLM:
    """Vectors are kept in the user's cache folder, so only the first run is slow."""

    def __init__(self):
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.model = onnxruntime.InferenceSession(
            hf_hub_download(MODEL, "onnx/model_quantized.onnx"), options
        )
        self.tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(256)
        path = user_cache_path("threadview-benchmarks", ensure_exists=True) / "minilm.sqlite"
        self.cache = sqlite3.connect(path, check_same_thread=False)
        self.cache.execute("create table if not exists vectors (text primary key, vector)")

    def embed_documents(self, texts):
        with self.cache:
            return [self.vector(text) for text in texts]

    def embed_query(self, text):
        return self.embed_documents([text])[0]

    def vector(self, text):
        if row := self.cache.execute("select vector from vectors where text = ?", [text]).fetchone():
            return np.frombuffer(row[0], np.float32)
        # One text a call: a quantised model's output depends on what else is in the batch.
        ids = np.array([self.tokenizer.encode(text).ids])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector = self.model.run(None, inputs)[0][0].mean(axis=0)
        vector /= np.linalg.norm(vector)
        self.cache.execute("insert into vectors values (?, ?)", [text, vector.tobytes()])
        return vector
