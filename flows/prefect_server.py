"""Prefect's server as a child process, on a socket that its parent has already opened.

Clients can therefore connect at once: their first request waits until the server has loaded, and the parent
is free to work meanwhile. The child ends when its parent does, however that happens.
"""

import gc
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_THROWAWAY = {
    "PREFECT__SERVER_EPHEMERAL": "1",  # no scheduler and no UI
    "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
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


def _use_throwaway_database() -> None:
    folder = tempfile.mkdtemp(prefix="forecast-prefect-")

    def vanish() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)

    _when_parent_leaves(vanish)
    os.environ.pop("PREFECT_API_DATABASE_CONNECTION_URL", None)
    os.environ.update(_THROWAWAY, PREFECT_SERVER_DATABASE_CONNECTION_URL=f"sqlite+aiosqlite:///{folder}/db")

    from prefect.server.database.orm_models import Base
    from sqlalchemy import create_engine
    from sqlalchemy.schema import CreateIndex, CreateTable

    # Today's tables, in place of replaying a hundred migrations.
    with create_engine(f"sqlite:///{folder}/db").begin() as connection:
        connection.exec_driver_sql("PRAGMA synchronous = OFF")
        for table in Base.metadata.tables.values():
            connection.execute(CreateTable(table))
            for index in table.indexes:
                if index.unique:  # the others only speed up a long history
                    connection.execute(CreateIndex(index, if_not_exists=True))


def main() -> None:
    gc.disable()  # loading makes millions of objects that all stay, so searching them is wasted
    throwaway = sys.argv[2] == "throwaway"
    if throwaway:
        _use_throwaway_database()

    import uvicorn
    from prefect.server.api.server import create_app

    server = uvicorn.Server(uvicorn.Config(create_app(), log_level="error", timeout_graceful_shutdown=5))
    if not throwaway:
        _when_parent_leaves(lambda: setattr(server, "should_exit", True))
    gc.freeze()
    gc.enable()
    server.run(sockets=[socket.socket(fileno=int(sys.argv[1]))])


if __name__ == "__main__":
    main()
