"""Seconds through each command, Python call and view that needs no network, on several databases.

Run as `python -m benchmarks.doors DATA_FOLDER [CASE...]`. The cases are japan and crypto, on which nothing
was tuned, and the sizes whose databases `benchmarks.speed nights` has left.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sqlalchemy import Engine, inspect

import forecasting
from benchmarks.books import hold
from benchmarks.filled import as_left
from benchmarks.harness import forecast, print_table, scratch_database
from flows.prefect_setup import prefect_session
from forecasting.core.settings import load_settings
from forecasting.inputs.markets.data import REFERENCES

FOLDERS = {"japan": "japan-2015-2025", "crypto": "crypto-2017-2024"}
Doors = dict[str, Callable[[], object]]


def command(*words: object) -> Callable[[], object]:
    return partial(
        forecast, *words, statuses=(0, 1) if words == ("status",) else (0,)
    )  # old prices are stale


@contextmanager
def database_for(data: Path, case: str) -> Iterator[tuple[Engine, dict[str, float]]]:
    if case not in FOLDERS:
        with as_left(int(case)) as engine:
            yield engine, {}
        return
    with scratch_database("doors") as engine:
        forecast("import", "prices", *(data / "world-indices" / f"{symbol}.csv.gz" for symbol in REFERENCES))
        forecast("remove", *REFERENCES)
        taken = seconds_of(
            {"import prices, all": command("import", "prices", *(data / FOLDERS[case]).glob("*.gz"))}
        )
        hold(engine, pd.read_sql("SELECT symbol, 100 AS quantity FROM tickers WHERE active LIMIT 15", engine))
        quarter = ("--from", "2023-10-01", "--to", "2023-12-31")
        doors = {"backfill, a quarter": command("backfill", "--offline", *quarter)}
        doors["run, first night"] = command("run", "--offline")
        if case != "crypto":  # which has no morning
            doors["run --morning"] = command("run", "--offline", "--morning")
        yield engine, taken | seconds_of(doors)


def commands(engine: Engine, symbol: str, folder: Path) -> Doors:
    bars = pd.read_sql("SELECT * FROM prices WHERE symbol = %s ORDER BY date", engine, params=(symbol,))
    files = {
        "prices": bars[["symbol", "date", "open", "high", "low", "close", "adj_close", "volume"]],
        "earnings": bars[["symbol", "date"]][::63],
        "headlines": bars[["symbol", "date"]].assign(title="Shares close at " + bars["close"].astype(str)),
        "series": bars[["date"]].assign(value=bars["close"]),
        "forecasts": bars[["symbol"]].assign(as_of=bars["date"], horizon=1, predicted_close=bars["close"]),
        "positions": bars[["symbol"]][:1].assign(quantity=10),
    }
    options = {"series": ("--name", "own"), "forecasts": ("--model", "own"), "positions": ("--book", "own")}
    for kind, table in files.items():
        table.to_csv(folder / f"{kind}.csv", index=False)
    month = (
        "--offline",
        "--from",
        "2024-01-02",
        "--to",
        "2024-01-31",
        "--symbols",
        symbol,
        "--models",
        "ewma",
    )
    simple = (
        "--help",
        "status",
        "list",
        "show",
        "book",
        "experiments list",
        "trends list",
    )
    return {name: command(*name.split()) for name in simple} | {
        "show, a ticker": command("show", symbol),
        "chance": command("chance", symbol, "--below", 0.95 * bars["close"].iloc[-1], "--days", 5),
        "prices rebasings": command("prices", "rebasings", symbol),
        "explain": command("explain", symbol),
        "sql": command("sql", "SELECT * FROM recommended"),
        "export predictions": command("export", "predictions", "--out", folder / "all.parquet"),
        "report": command("report", "--out", folder / "page.html"),
        "backfill, a ticker's month": command("backfill", *month, "--label", "one"),
        "backfill, another": command("backfill", *month, "--label", "two"),
        "compare": command("compare", "one", "two"),
        "run, a ticker with nothing new": command("run", "--offline", "--symbols", symbol),
        "the same as a flow": partial(as_a_flow, command("run", "--offline", "--symbols", symbol)),
        **{
            f"import {kind}, a file": command("import", kind, folder / f"{kind}.csv", *options.get(kind, ()))
            for kind in files
        },
        "db backup": command("db", "backup", folder / "backup.dump"),
    }


def as_a_flow(door: Callable[[], object]) -> None:
    """With the start of a server to report to."""
    with prefect_session(load_settings()):
        door()


def python_calls(symbol: str) -> Doors:
    job = forecasting.connect()
    bars = job.read("prices", symbol=symbol)[["symbol", "date", "close", "adj_close"]]
    return {
        "job.read": partial(job.read, "recommended"),
        "job.features": partial(job.features, symbol),
        "job.import_prices": partial(job.import_prices, bars),
        "job.compare": partial(job.compare, "one", "two"),
        "job.run, which trains on the headlines": partial(job.run, offline=True, symbols=symbol),
        "job.run, a ticker with nothing new": partial(job.run, offline=True, symbols=symbol),
    }


def views(engine: Engine, symbol: str) -> Doors:
    """For one ticker, or whole if it has none."""

    def read(query: str) -> None:
        with engine.connect() as connection:
            connection.exec_driver_sql(query).all()

    catalog, doors = inspect(engine), {}
    for view in sorted(catalog.get_view_names()):
        has_symbol = any(column["name"] == "symbol" for column in catalog.get_columns(view))
        doors[f"view {view}"] = partial(
            read, f"SELECT * FROM {view}" + f" WHERE symbol = '{symbol}'" * has_symbol
        )
    return doors


def seconds_of(doors: Doors) -> dict[str, float]:
    taken = {}
    for name, door in doors.items():
        began = time.perf_counter()
        door()
        taken[name] = time.perf_counter() - began
    return taken


def measure(data: Path, case: str) -> dict[str, float]:
    with database_for(data, case) as (engine, taken), TemporaryDirectory() as folder:
        symbol = pd.read_sql("SELECT max(symbol) AS last FROM tickers WHERE active", engine)["last"].item()
        taken |= seconds_of(views(engine, symbol)) | seconds_of(commands(engine, symbol, Path(folder)))
        with warnings.catch_warnings(action="ignore"):  # that the prices are old
            return taken | seconds_of(python_calls(symbol))


if __name__ == "__main__":
    cases = sys.argv[2:] or ["3", "50", "500", "5000", *FOLDERS]
    table = pd.DataFrame({case: measure(Path(sys.argv[1]), case) for case in cases})
    print_table("Seconds", ["Door", *cases], table.round(2).astype(object).fillna("").itertuples())
