"""A throwaway Ollama server on loopback, with a 135M model. `.ci/ollama` installs the program."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from threadview.agents.local.weights import CHECKPOINTS, prepared

MODEL = "smollm2:135m"
_INSTALLED = Path(__file__).parents[2] / ".venv" / "ollama" / "bin"


@contextmanager
def server():
    """The URL of a new server that holds `MODEL`. It is stopped and removed afterwards."""
    program = shutil.which("ollama") or shutil.which("ollama", path=_INSTALLED)
    if program is None:
        raise RuntimeError("Ollama is not installed. Run .ci/ollama.")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
    url = f"http://127.0.0.1:{address[1]}"
    with tempfile.TemporaryDirectory(prefix="threadview-ollama-") as home:
        settings = {
            "HOME": home,
            "OLLAMA_HOST": url,
            "OLLAMA_MODELS": f"{home}/models",
            "OLLAMA_NO_CLOUD": "1",
        }
        environment, log = os.environ | settings, Path(home, "log")
        Path(home, "Modelfile").write_text(f"FROM {prepared(CHECKPOINTS['135m'])}\nPARAMETER num_thread 1\n")
        with (
            log.open("w") as output,
            subprocess.Popen([program, "serve"], env=environment, stdout=output, stderr=output) as process,
        ):
            try:
                _wait_for(address, log)
                subprocess.run(
                    [program, "create", MODEL], env=environment, cwd=home, capture_output=True, check=True
                )
                yield url
            finally:
                process.terminate()


def _wait_for(address, log):
    for _ in range(300):
        with socket.socket() as probe:
            if probe.connect_ex(address) == 0:
                return
        time.sleep(0.1)
    raise RuntimeError(f"Ollama did not start:\n{log.read_text()}")
