"""A throwaway PostgreSQL server on loopback. `.ci/services` installs the programs."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg


def programs() -> Path | None:
    """The folder with `initdb` and `pg_ctl`, which Debian keeps off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(found).resolve().parent if found else None


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@contextmanager
def server() -> Iterator[str]:
    """The URL of a new server with default settings, which is stopped and removed afterwards."""
    folder = programs()
    if folder is None:
        raise RuntimeError("PostgreSQL is not installed. On Debian or Ubuntu, run .ci/services.")
    owner = "postgres" if os.geteuid() == 0 else None  # The server refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="threadview-postgres-") as home:
        if owner:
            shutil.chown(home, owner)

        def command(name: str, *arguments: str) -> None:
            line = [folder / name, "-D", f"{home}/data", *arguments]
            done = subprocess.run(line, user=owner, cwd=home, capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(f"{name} failed: {done.stdout}{done.stderr}")

        port = free_port()
        command("initdb", "--username=test", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
        command("pg_ctl", "start", "-l", f"{home}/log", "-o", f"-h 127.0.0.1 -p {port} -k {home}")
        try:
            yield f"postgresql://test@127.0.0.1:{port}/postgres"
        finally:
            command("pg_ctl", "stop", "--mode=immediate")


@contextmanager
def database(server_url: str) -> Iterator[str]:
    """The URL of a new, empty database on that server."""
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield f"{server_url.rpartition('/')[0]}/{name}"
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
