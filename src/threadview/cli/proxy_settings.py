"""The options that `proxy` and `run` share, and the proxy that they describe."""

import importlib.util
import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from threadview.cli.options import Tokens, together
from threadview.cli.output import say
from threadview.errors import InvalidInput, ThreadviewError

if TYPE_CHECKING:
    from threadview.proxy.app import Proxy

_DAY = 24 * 3600

proxy_options = together(
    click.option(
        "--budget",
        metavar="N",
        type=Tokens(min=1),
        help="Input tokens for one call. By default, what each model's window allows.",
    ),
    click.option(
        "--upstream",
        metavar="URL",
        help="Send everything here: an origin, maybe with a path, to which each request's own path is "
        "appended. By default, each protocol goes to its maker.",
    ),
    click.option("--model", metavar="NAME", help="Count for this model, whichever the requests name."),
    click.option("--recall/--no-recall", default=True, help="Bring back old passages, as is the default."),
    click.option(
        "--db",
        metavar="PATH|URL",
        envvar="THREADVIEW_PROXY_DB",
        show_envvar=True,
        help="Keep states in this SQLite file, or share them at this PostgreSQL URL. By default, a file in "
        "your data folder.",
    ),
    click.option(
        "--expire",
        metavar="DAYS",
        type=click.FloatRange(0, 3650, min_open=True),
        default=7,
        show_default=True,
        help="Forget a call's state after this long.",
    ),
    click.option(
        "--cache-mb",
        metavar="N",
        type=click.IntRange(min=1),
        default=256,
        show_default=True,
        help="Roughly the megabytes of read threads to keep in memory.",
    ),
    click.option(
        "--record", is_flag=True, help="Keep the conversations, for `threads`, `explain` and `replay`."
    ),
    click.option("--dry-run", is_flag=True, help="Change no request, and report what would have been saved."),
    click.option(
        "--log", metavar="FILE", type=click.Path(path_type=Path), help="Append the log to this file."
    ),
)


@dataclass
class ProxySettings:
    budget: int | None
    upstream: str | None
    model: str | None
    recall: bool
    db: str | None
    expire: float
    cache_mb: int
    record: bool
    dry_run: bool
    log: Path | None

    def __post_init__(self) -> None:
        if not all(map(importlib.util.find_spec, ("aiohttp", "msgspec", "uvicorn"))):
            raise ThreadviewError(
                'The proxy needs the "proxy" extra. In threadview\'s folder, run: pip install ".[proxy]"'
            )
        from threadview.proxy.routing import checked_upstream

        if self.upstream is not None:
            self.upstream = checked_upstream(self.upstream)
            if self.upstream.endswith("/v1"):
                say("Note: clients send /v1 themselves, so --upstream should seldom end in it.", err=True)

    @contextmanager
    def proxy(self, upstreams: Mapping[int, str]) -> Iterator["Proxy"]:
        """`upstreams` has the base URL for each port that has one."""
        from threadview.memory import Memory
        from threadview.proxy.app import Proxy
        from threadview.proxy.databases import open_states
        from threadview.relay.states import States

        memory = Memory(budget=self.budget, model=self.model, recall=self.recall, cache_mb=self.cache_mb)
        lifetime = self.expire * _DAY
        with ExitStack() as opened:
            # A dry run's states are of views that were never sent.
            database = None if self.dry_run else opened.enter_context(open_states(self.db, lifetime))
            proxy = Proxy(memory, States(database, lifetime), upstreams, self.dry_run)
            if self.record:
                from threadview.proxy.recording import recording

                proxy.record = opened.enter_context(recording(self.db, self.cache_mb))
            yield proxy

    @contextmanager
    def logging(self, *, to_terminal: bool) -> Iterator[None]:
        """Send the log to the file, if one was named, else to standard error or nowhere."""
        handler: logging.Handler = logging.StreamHandler() if to_terminal else logging.NullHandler()
        if self.log is not None:
            try:
                handler = logging.FileHandler(self.log, encoding="utf-8")
            except OSError as error:
                raise InvalidInput(f"Cannot write {self.log}: {error.strerror}. Name another file.") from None
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
        calls, root = logging.getLogger("threadview.proxy"), logging.getLogger()
        calls.setLevel(logging.INFO)
        # Each call's line says what the library and the server would warn of.
        handler.addFilter(lambda record: record.name == calls.name or record.exc_info is not None)
        root.addHandler(handler)
        try:
            yield
        finally:
            root.removeHandler(handler)
            handler.close()
