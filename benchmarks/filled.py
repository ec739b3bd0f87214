"""Databases of any size, as 0.1.0 fills them and as today's release upgrades them.

A filled one stays on the configured server, and later runs copy it.
"""

import io
import os
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pandas as pd
from sqlalchemy import URL, Engine, NullPool, create_engine, inspect

from benchmarks.books import hold
from benchmarks.harness import LAST_DAY, WORK, forecast, timed
from forecasting.core.settings import load_settings
from forecasting.db.database import open_database, plain_url, sibling_database
from forecasting.db.tickers import watchlist
from forecasting.inputs.markets.data import REFERENCES

FIRST_RELEASE = "76fca0e"
UNBORN_DAYS = 6
"""The last days wait in the table `unborn`, for `add_next_day`."""

_FILL = """
import sys
from benchmarks.speed import *
from forecasting.store.database import open_database
fill(open_database(load_settings()), Path(sys.argv[1]), *map(int, sys.argv[2:]))
"""
_HOLD_BACK_THE_INDICES = """
    WITH later AS (DELETE FROM prices WHERE date >= (SELECT min(date) FROM unborn) RETURNING *)
    INSERT INTO unborn SELECT (jsonb_populate_record(NULL::unborn, to_jsonb(later))).* FROM later"""


@contextmanager
def first_release(data: Path, size: int) -> Iterator[Engine]:
    """Commands in the block run 0.1.0's code."""
    url = _copy(filled(data, size, UNBORN_DAYS))
    with _using(url, PYTHONPATH=str(_first_source())):
        yield create_engine(url, poolclass=NullPool)


@contextmanager
def this_release(data: Path, size: int, unborn_days: int = UNBORN_DAYS) -> Iterator[Engine]:
    with _using(_copy(filled(data, size, unborn_days))):
        forecast("db", "upgrade")
        engine = open_database(load_settings())
        _outside_a_transaction(engine.url, "VACUUM ANALYZE")
        yield engine
        engine.dispose()


@contextmanager
def as_left(size: int) -> Iterator[Engine]:
    """The database of the last `this_release` of that size."""
    original = sibling_database(load_settings(), _name(size, UNBORN_DAYS), fresh=False)
    with _using(original.set(database=f"{original.database}_copy")):
        yield open_database(load_settings(), create=False)


def filled(data: Path, size: int, unborn_days: int) -> URL:
    """Real prices and earnings dates, renamed past 500, and five years of made-up search interest."""
    name = _name(size, unborn_days)
    url = sibling_database(load_settings(), name, fresh=False)
    if not inspect(create_engine(url, poolclass=NullPool)).has_table("unborn"):
        with _using(sibling_database(load_settings(), name, fresh=True), PYTHONPATH=str(_first_source())):
            timed(sys.executable, "-P", "-c", _FILL, data, size, unborn_days)
    return url


def add_what_is_new(engine: Engine, data: Path) -> None:
    """The reference indices, two years of made-up hourly quotes, and a book of up to fifteen shares."""
    forecast("import", "prices", *(data / "world-indices" / f"{symbol}.csv.gz" for symbol in REFERENCES))
    forecast("remove", *REFERENCES)
    quotes = f"""
        INSERT INTO quotes (symbol, day, stored_at, closed_at, seconds, moves, known_by)
        SELECT symbol, date, now(), closed_at, hours,
            ARRAY(SELECT 0.004 * (random() - 0.5) + 0 * close FROM unnest(hours)), now()
        FROM (SELECT symbol, date, close FROM prices UNION ALL SELECT symbol, date, close FROM unborn) AS bars
            JOIN tickers USING (symbol),
            LATERAL (SELECT (date + time '16:00') AT TIME ZONE 'America/New_York' AS closed_at,
                '{{3600, 7200, 10800, 14400, 46800, 50400, 54000, 57600}}'::int[] AS hours) AS night
        WHERE active AND date > date '{LAST_DAY}' - 730"""
    with engine.begin() as connection:
        connection.exec_driver_sql(quotes)
        connection.exec_driver_sql(_HOLD_BACK_THE_INDICES)
        held = [ticker.symbol for ticker in watchlist(connection)][:15]
    hold(engine, pd.DataFrame({"symbol": held, "quantity": 100}))
    _outside_a_transaction(engine.url, "VACUUM ANALYZE quotes")  # as autovacuum would have, by the evening


def add_next_day(engine: Engine) -> None:
    with engine.begin() as connection:
        connection.exec_driver_sql(
            "WITH born AS (DELETE FROM unborn WHERE date = (SELECT min(date) FROM unborn) RETURNING *) "
            "INSERT INTO prices SELECT * FROM born"
        )


def _name(size: int, unborn_days: int) -> str:
    return f"forecast_benchmark_{size}_{unborn_days}"


def _first_source() -> Path:
    source = WORK / "0.1.0"
    if not source.exists():
        archive = subprocess.check_output(["git", "archive", FIRST_RELEASE], cwd=Path(__file__).parents[1])
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(source, filter="data")
    return source


def _copy(original: URL) -> URL:
    copy = original.set(database=f"{original.database}_copy")
    _outside_a_transaction(original, f"DROP DATABASE IF EXISTS {copy.database} WITH (FORCE)")
    _outside_a_transaction(original, f"CREATE DATABASE {copy.database} TEMPLATE {original.database}")
    return copy


def _outside_a_transaction(url: URL, statement: str) -> None:
    with create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT").connect() as connection:
        connection.exec_driver_sql(statement)


@contextmanager
def _using(url: URL, **variables: str) -> Iterator[None]:
    with mock.patch.dict(os.environ, variables, FORECAST_DATABASE_URL=plain_url(url, with_password=True)):
        yield
