"""Running the proxy on uvicorn."""

import asyncio
import os
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import uvicorn

from threadview.errors import ThreadviewError
from threadview.proxy.app import Proxy

_IDLE_SECONDS = 620  # Longer than clients and load balancers keep a connection, so that they close it first.
_BACKLOG = 2_048


def listen(host: str, port: int) -> socket.socket:
    """A socket that already takes connections, so that a client may start before the server has."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "there is no such address"
        raise ThreadviewError(
            f"Cannot listen on {host} port {port}: {cause}. Choose another --port or --host."
        ) from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def serving(proxy: Proxy, listeners: Sequence[socket.socket], *, grace: int = 1) -> Iterator[None]:
    """Serve on another thread until the block ends. Calls under way then get `grace` seconds to finish."""
    config = uvicorn.Config(
        proxy,
        interface="asgi3",
        lifespan="off",
        http="h11",  # httptools loses the body of a request that offers HTTP/2, as Java's client does.
        ws="none",
        log_config=None,
        access_log=False,  # Its lines would hold the query, where Gemini takes a key.
        proxy_headers=False,
        server_header=False,
        date_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=grace,
    )
    server = uvicorn.Server(config)

    async def serve() -> None:
        async with proxy.connections:
            await server.serve(list(listeners))

    def run() -> None:
        with asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
            runner.run(serve())

    thread = threading.Thread(target=run, name="threadview-proxy", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()
