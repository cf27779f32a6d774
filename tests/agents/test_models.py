import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest import mock

import pytest

from threadview import Memory, ThreadviewError
from threadview.agents.models import load_model, split_name


@pytest.fixture(autouse=True)
def no_settings(tmp_path):
    with mock.patch.dict(os.environ, {"THREADVIEW_MODELS": str(tmp_path)}, clear=True):
        yield


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("ollama:llama3.2:1b", ("ollama", "llama3.2:1b")),
        ("OpenAI:gpt-4o", ("openai", "gpt-4o")),
        ("models/mine.GGUF", ("local", "models/mine.GGUF")),
        ("local:models/mine.gguf", ("local", "models/mine.gguf")),
        (r"C:\models\mine.gguf", ("local", r"C:\models\mine.gguf")),
        ("openai:mine.gguf", ("openai", "mine.gguf")),
    ],
)
def test_names(name, parts):
    assert split_name(name) == parts


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("openai:gpt-4o", "Set OPENAI_API_KEY"),
        ("anthropic:claude-haiku-4-5", "Set ANTHROPIC_API_KEY"),
        ("gemini:gemini-2.5-flash", "Set GOOGLE_API_KEY"),
        ("gpt-4o", "Write provider:name"),
        ("openai:", "Write provider:name"),
        ("opnai:gpt-4o", "no provider called 'opnai'"),
        ("groq:llama", "pip install langchain-groq"),
        ("local:7b", "local:1.7b, local:135m"),
        (f"local:{__file__}", "not a GGUF file"),
    ],
)
def test_what_is_wrong_gets_one_line_with_the_fix(name, fix):
    with pytest.raises(ThreadviewError) as raised:
        load_model(name)
    assert fix in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [(None, "threadview.agents.local.server", "local"), ("ollama:smol", "ollama", "ollama")],
)
def test_a_missing_package_names_its_extra(monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ThreadviewError, match=rf'pip install "\.\[{extra}\]"'):
        load_model(name)


class Ollama(BaseHTTPRequestHandler):
    """`POST /api/show`, for models with these Modelfile parameters and trained windows."""

    def do_POST(self):
        models = {
            "plain": ("", 131_072),
            "short": ("", 2_048),
            "set": ('stop "x"\nnum_ctx      512', 131_072),
        }
        name = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["model"]
        self.send_response(200 if name in models else 404)
        self.end_headers()
        body = {"error": f"model '{name}' not found"}
        if name in models:
            info = {"general.architecture": "llama", "llama.context_length": models[name][1]}
            body = {"parameters": models[name][0], "model_info": info}
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def ollama():
    with HTTPServer(("127.0.0.1", 0), Ollama) as server:
        os.environ["OLLAMA_HOST"] = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "asked", "window"),
    [("plain", "", 8_192), ("plain", "16384", 16_384), ("short", "", 2_048), ("set", "16384", 512)],
)
def test_on_ollama_the_budget_never_exceeds_num_ctx(ollama, name, asked, window):
    os.environ["OLLAMA_CONTEXT_LENGTH"] = asked
    model = load_model(f"ollama:{name}")
    assert model.num_ctx == window
    assert Memory(budget=100_000, model=model).budget_for() < window


def test_a_model_that_ollama_lacks_and_a_stopped_ollama(ollama):
    with pytest.raises(ThreadviewError, match="ollama pull absent"):
        load_model("ollama:absent")
    ollama.shutdown()
    ollama.server_close()
    with pytest.raises(ThreadviewError, match="ollama serve"):
        load_model("ollama:plain")
