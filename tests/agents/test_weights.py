"""Preparing a tiny checkpoint from a stand-in for the hub."""

import hashlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import gguf
import numpy as np
import pytest
from huggingface_hub import constants

from threadview import ThreadviewError
from threadview.agents.local import convert, weights

REVISION = "a" * 40
QUERIES = np.repeat(np.arange(32, dtype=np.float32), 32).reshape(32, 32)
"""Each row holds its own number."""


def safetensors():
    data = (QUERIES.view(np.uint32) >> 16).astype(np.uint16).tobytes()
    row = {"dtype": "BF16", "shape": [32, 32], "data_offsets": [0, len(data)]}
    table = json.dumps({"__metadata__": {}, "model.layers.0.self_attn.q_proj.weight": row}).encode()
    return len(table).to_bytes(8, "little") + table + data


CONFIG = {
    **dict.fromkeys(["num_hidden_layers", "bos_token_id", "eos_token_id"], 1),
    **dict.fromkeys(["hidden_size", "intermediate_size", "max_position_embeddings"], 32),
    **dict.fromkeys(["num_attention_heads", "num_key_value_heads"], 8),
    "rms_norm_eps": 1e-5,
    "rope_theta": 10_000,
}
TOKENIZER = {"model": {"vocab": {"a": 0, "<end>": 1}, "merges": ["a a"]}, "added_tokens": [{"id": 1}]}
FILES = {
    "config.json": json.dumps(CONFIG).encode(),
    "tokenizer.json": json.dumps(TOKENIZER).encode(),
    "model.safetensors": safetensors(),
}
WEIGHTS = FILES["model.safetensors"]
TINY = weights.Checkpoint("Tiny", REVISION, len(WEIGHTS), hashlib.sha256(WEIGHTS).hexdigest())


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        name = self.path.rpartition("/")[2]
        start = int(self.headers.get("Range", "0").removeprefix("bytes=").rstrip("-"))
        self.send_response(self.server.status or (206 if start else 200))
        self.send_header("X-Repo-Commit", REVISION)
        self.send_header("ETag", hashlib.sha256(FILES[name]).hexdigest())
        self.send_header("Content-Length", str(len(FILES[name]) - start))
        self.end_headers()
        return name, start

    def do_GET(self):
        name, start = self.do_HEAD()
        self.server.fetched.append((name, start))
        self.wfile.write(FILES[name][start:])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.fetched, server.status = [], None
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setenv("THREADVIEW_MODELS", str(tmp_path / "models"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def leave_a_download(tmp_path, data):
    work = tmp_path / "models/Tiny-Q8_0.partial"
    work.mkdir(parents=True)
    (work / "model.safetensors").write_bytes(data)


def test_callers_at_once_share_one_download_and_only_the_model_is_left(hub, capsys):
    with ThreadPoolExecutor(3) as pool:
        (path,) = set(pool.map(weights.prepared, [TINY] * 3))
    assert sorted(hub.fetched) == [(name, 0) for name in sorted(FILES)]
    assert [file for file in path.parent.iterdir() if file.suffix != ".lock"] == [path]
    assert capsys.readouterr().err.count("GB to download") == 1

    (tensor,) = gguf.GGUFReader(path).tensors
    assert tensor.name == "blk.0.attn_q.weight"
    assert gguf.dequantize(tensor.data, tensor.tensor_type)[:8, 0].round().tolist() == [
        0,
        2,
        1,
        3,
        4,
        6,
        5,
        7,
    ]


def test_an_interrupted_download_resumes(hub, tmp_path):
    leave_a_download(tmp_path, WEIGHTS[:700])
    assert weights.prepared(TINY).exists()
    assert hub.fetched[-1] == ("model.safetensors", 700)


def test_a_damaged_download_is_not_kept(hub, tmp_path):
    leave_a_download(tmp_path, b"x" * 700)
    with pytest.raises(ThreadviewError, match="damaged"):
        weights.prepared(TINY)
    assert weights.prepared(TINY).exists()


def test_an_interrupted_conversion_leaves_no_model_and_needs_no_new_download(hub, tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(convert, "_interleaved", interrupt)
        weights.prepared(TINY)
    assert not list((tmp_path / "models").glob("*.gguf"))
    assert len(gguf.GGUFReader(weights.prepared(TINY)).tensors) == 1
    assert len(hub.fetched) == len(FILES)


def test_files_in_the_users_hub_cache_are_used_and_left_there(hub, tmp_path):
    snapshot = tmp_path / "hub/models--HuggingFaceTB--Tiny/snapshots" / REVISION
    snapshot.mkdir(parents=True)
    for name, data in FILES.items():
        (snapshot / name).write_bytes(data)
    assert weights.prepared(TINY).exists()
    assert not hub.fetched
    assert {file.name: file.read_bytes() for file in snapshot.iterdir()} == FILES


def test_a_hub_that_refuses_gets_one_line(hub):
    hub.status = 403
    with pytest.raises(
        ThreadviewError, match=r"\ACannot prepare Tiny .* run again: the download resumes\.\Z"
    ):
        weights.prepared(TINY)


def test_a_full_disk_is_found_before_the_download(hub, monkeypatch):
    monkeypatch.setattr(weights.shutil, "disk_usage", lambda _: SimpleNamespace(free=10))
    with pytest.raises(ThreadviewError, match="Make room"):
        weights.prepared(TINY)
    assert not hub.fetched
