"""`threadview proxy`"""

import gc
import signal
import sys
import time
from contextlib import suppress
from typing import Any

import click

from threadview.cli.output import say
from threadview.cli.proxy_settings import ProxySettings, proxy_options

_GRACE_SECONDS = 25  # Kubernetes kills a process 30 seconds after it has asked it to stop.
_SWITCH_SECONDS = 0.0005  # The longest that a compaction on a worker keeps the event loop waiting at a time.


@click.command("proxy")
@proxy_options
@click.option("--host", metavar="ADDRESS", default="127.0.0.1", show_default=True, help="Listen here.")
@click.option(
    "--port",
    metavar="N",
    type=click.IntRange(0, 65535),
    default=8484,
    show_default=True,
    help="Listen on this port, or with 0 on any that is free.",
)
def command(host: str, port: int, **options: Any) -> None:
    """Give any client views, through a base URL.

    Calls to OpenAI Chat, OpenAI Responses, Anthropic Messages and Gemini are sent on as a view that fits the
    budget. Everything else passes through. Clients go on sending the whole thread and their own keys.

    \b
    Examples:
      threadview proxy --budget 32000
      threadview proxy --budget 4000 --upstream http://localhost:11434
      threadview proxy --budget 32000 --db postgresql://proxy@db/agents --host 0.0.0.0
    """
    settings = ProxySettings(**options)
    from threadview.proxy.server import listen, serving, url_of

    with listen(host, port) as listener, settings.logging(to_terminal=True):
        upstreams = {listener.getsockname()[1]: settings.upstream} if settings.upstream else {}
        with settings.proxy(upstreams) as proxy:
            _tune_process()
            with serving(proxy, [listener], grace=_GRACE_SECONDS), suppress(KeyboardInterrupt):
                signal.signal(signal.SIGTERM, signal.default_int_handler)
                _announce(url_of(listener), settings)
                while True:
                    time.sleep(3600)
            say(proxy.totals.text(dry_run=settings.dry_run), err=True)


def _tune_process() -> None:
    """This process does nothing but serve, so it can be set up for that."""
    gc.freeze()  # Full collections, which stop every stream, then leave out all that was imported.
    sys.setswitchinterval(_SWITCH_SECONDS)


def _announce(url: str, settings: ProxySettings) -> None:
    from threadview.proxy.variables import BASE_URLS

    upstream = settings.upstream or "each protocol's maker"
    dry_run = " This is a dry run: requests go on unchanged." if settings.dry_run else ""
    say(f"Listening on {url} and sending to {upstream}.{dry_run} Point a client at it with one of:", err=True)
    for names, path in BASE_URLS.items():
        say(f"  {names[0]}={url}{path}", err=True)
