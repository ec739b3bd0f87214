"""Prefect's server as a child process, on a socket that its parent has already opened.

Clients can therefore connect at once: their first request waits until the server has loaded, and the parent
is free to work meanwhile. The child ends when its parent does, however that happens.
"""

import gc
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import IO, TYPE_CHECKING

from forecasting.core.errors import ForecastError
from forecasting.core.whole_file import whole_file

if TYPE_CHECKING:
    from fastapi import FastAPI

_THROWAWAY = {
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": "false",
}


@contextmanager
def server_process(
    listener: socket.socket, log: Path, environment: Mapping[str, str], *, lock: IO[str] | None
) -> Iterator[subprocess.Popen[bytes]]:
    """Hand the listener over to a new server.

    With a lock, which it holds to its end, it uses Prefect's lasting database. Without one it is a
    throwaway that keeps nothing, so any number can run.
    """
    with listener, log.open("w") as output:
        child = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                __name__,
                str(listener.fileno()),
                "lasting" if lock else "throwaway",
                str(log.parent),
            ],
            env={**os.environ, **environment},
            pass_fds=[held.fileno() for held in (listener, lock) if held],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,  # Ctrl-C must leave it up for the flow to report its state
        )
    try:
        yield child
    finally:
        with suppress(subprocess.TimeoutExpired):
            child.communicate(timeout=20)  # closes its stdin
        child.kill()


def _when_parent_leaves(action: Callable[[], None]) -> None:
    def watch() -> None:
        while os.read(sys.stdin.fileno(), 1):
            pass
        action()

    threading.Thread(target=watch, daemon=True).start()


def _use_throwaway_database(template: Path) -> Path:
    """A copy of an empty database, where there is one: migrating anew would take seconds in every run."""
    folder = Path(tempfile.mkdtemp(prefix="forecast-prefect-"))

    def vanish() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)

    _when_parent_leaves(vanish)
    os.environ.pop("PREFECT_API_DATABASE_CONNECTION_URL", None)
    os.environ.update(
        _THROWAWAY,
        PREFECT_SERVER_DATABASE_CONNECTION_URL=f"sqlite+aiosqlite:///{folder}/db",
        PREFECT_SERVER_DATABASE_MIGRATE_ON_START="true",
    )
    with suppress(FileNotFoundError):
        shutil.copyfile(template, folder / "db")
        os.environ["PREFECT_SERVER_DATABASE_MIGRATE_ON_START"] = "false"
    return folder / "db"


def _save_once_migrated(app: FastAPI, database: Path, template: Path) -> None:
    """Between the server's start, which migrates, and its first request."""
    start = app.router.lifespan_context

    @asynccontextmanager
    async def start_and_save(app: FastAPI) -> AsyncIterator[None]:
        async with start(app):
            if not template.exists():
                with (
                    suppress(ForecastError, sqlite3.Error),  # then the next run migrates too
                    whole_file(template, overwrite=True) as draft,
                    closing(sqlite3.connect(database)) as migrated,
                ):
                    migrated.execute("VACUUM INTO ?", [str(draft)])
            yield

    app.router.lifespan_context = start_and_save


def main() -> None:
    gc.disable()  # loading makes millions of objects that all stay, so searching them is wasted
    throwaway = sys.argv[2] == "throwaway"
    template = Path(sys.argv[3]) / f"empty-{version('prefect')}.db"
    database = _use_throwaway_database(template) if throwaway else None

    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=throwaway)  # without scheduler and dashboard
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=5))
    if database:
        _save_once_migrated(app, database, template)
    else:
        _when_parent_leaves(lambda: setattr(server, "should_exit", True))
    gc.freeze()
    gc.enable()
    server.run(sockets=[socket.socket(fileno=int(sys.argv[1]))])


if __name__ == "__main__":
    main()
