"""`threadview run`"""

import os
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from threadview.cli.output import say
from threadview.cli.proxy_settings import ProxySettings, proxy_options

_NOT_FOUND, _NOT_RUNNABLE, _SIGNALLED = 127, 126, 128  # A shell's exit codes.


@click.command("run", context_settings={"allow_interspersed_args": False})
@proxy_options
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def command(words: tuple[str, ...], **options: Any) -> None:
    """Run a command with a proxy of its own, and say what was saved.

    The command finds the proxy in OPENAI_BASE_URL, ANTHROPIC_BASE_URL and GOOGLE_GEMINI_BASE_URL. Where one
    of them was already set, the proxy sends those calls on to that address. For a tool that ignores them,
    write {proxy} among its arguments where it needs the proxy's origin. The exit code is the command's.

    \b
    Examples:
      threadview run --budget 64000 -- claude
      threadview run --budget 32000 --dry-run -- python agent.py
      threadview run --budget 32000 -- ./agent --base-url {proxy}/v1
    """
    settings = ProxySettings(**options)
    from threadview.proxy.server import listen, serving, url_of
    from threadview.proxy.variables import redirected

    with ExitStack() as opened:
        listeners: dict[str | None, socket.socket] = {}

        def proxy_for(upstream: str | None) -> str:
            if upstream not in listeners:
                listeners[upstream] = opened.enter_context(listen("127.0.0.1", 0))
            return url_of(listeners[upstream])

        environment = {**os.environ, **redirected(os.environ, settings.upstream, proxy_for)}
        origin = environment["THREADVIEW_PROXY_URL"] = proxy_for(settings.upstream)
        upstreams = {listener.getsockname()[1]: url for url, listener in listeners.items() if url}
        opened.enter_context(settings.logging(to_terminal=False))  # The terminal is the command's.
        proxy = opened.enter_context(settings.proxy(upstreams))
        with serving(proxy, list(listeners.values())):
            code = _run([word.replace("{proxy}", origin) for word in words], environment)
    if code not in (_NOT_FOUND, _NOT_RUNNABLE) or proxy.totals.calls:
        say(f"threadview: {proxy.totals.text(dry_run=settings.dry_run)}", err=True)
    sys.exit(code)


def _run(words: Sequence[str], environment: Mapping[str, str]) -> int:
    # The terminal sends Ctrl-C to the command as well, which may take it to mean "stop this turn".
    with _on_signal(signal.SIGINT, lambda: None):
        try:
            # `which` also finds the .cmd files that npm installs on Windows.
            process = subprocess.Popen([shutil.which(words[0]) or words[0], *words[1:]], env=environment)
        except OSError as error:
            say(f"Error: Cannot run {words[0]}: {error.strerror}.", err=True)
            return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE
        with _on_signal(signal.SIGTERM, process.terminate):
            code = process.wait()
    return _SIGNALLED - code if code < 0 else code


@contextmanager
def _on_signal(number: signal.Signals, action: Callable[[], None]) -> Iterator[None]:
    previous = signal.signal(number, lambda number, frame: action())
    try:
        yield
    finally:
        signal.signal(number, previous)
