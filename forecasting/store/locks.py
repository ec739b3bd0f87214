"""Advisory locks. Postgres frees them when their holder dies, so none is ever left behind."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

from sqlalchemy import Connection, Engine, NullPool, create_engine, func, select


class Lock(IntEnum):
    MIGRATION = 0x4E460001
    RUN_ALIVE = 0x4E460002
    NIGHT = 0x4E460003
    BACKFILL = 0x4E460004
    FETCH = 0x4E460005
    SCORING = 0x4E460006


@contextmanager
def holder(engine: Engine) -> Iterator[Connection]:
    """A connection outside the pool: a pooled one would keep its locks after it is closed."""
    with create_engine(engine.url, poolclass=NullPool, isolation_level="AUTOCOMMIT").connect() as connection:
        yield connection


@contextmanager
def exclusive(engine: Engine, lock: Lock, name: str = "") -> Iterator[None]:
    """Wait until nobody else holds the lock, and hold it."""
    with holder(engine) as connection:
        # Waiting inside Postgres would be deaf to Ctrl-C, and would run into a server's statement_timeout.
        while not connection.scalar(select(func.pg_try_advisory_lock(int(lock), func.hashtext(name)))):
            time.sleep(0.25)
        yield


def hold_for_transaction(connection: Connection, lock: Lock) -> None:
    connection.execute(select(func.pg_advisory_xact_lock(int(lock), 0)))


def mark_alive(holder: Connection, run_id: int) -> None:
    holder.execute(select(func.pg_advisory_lock(int(Lock.RUN_ALIVE), run_id)))
