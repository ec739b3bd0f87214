"""Whole commands and their steps, with peak memory, beside peers in the same run.

Run on an idle machine as `python -m benchmarks.speed DATA_FOLDER [PART...]`. The parts are backfill,
nights, year, dask and growth; `nights=3,50` picks the sizes. It works in scratch databases on the configured
server.
"""

import os
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster
from sqlalchemy import Engine, text

from benchmarks.filled import add_next_day, add_what_is_new, first_release, this_release
from benchmarks.harness import (
    FIFTY,
    FITTED_THROUGH,
    LAST_DAY,
    Timed,
    forecast,
    print_growth,
    print_table,
    scratch_database,
    sp500_files,
    table_bytes,
)
from benchmarks.peers.running import LSTM_QUICK, TREES_QUICK, Peer, basis_points, run_peer
from benchmarks.replay import HORIZONS, features
from flows.prefect_setup import prefect_session
from forecasting.core.run import start_run
from forecasting.core.settings import load_settings
from forecasting.night.night import run_night

NIGHTS = ("first", "ordinary", "morning")


def step_seconds(engine: Engine) -> dict[str, float]:
    with engine.connect() as connection:
        return connection.scalar(text("SELECT step_seconds FROM runs ORDER BY id DESC LIMIT 1"))


def listed(steps: dict[str, float]) -> str:
    slowest_first = sorted(steps.items(), key=lambda step: -step[1])
    return ", ".join(f"{name} {seconds:.1f}" for name, seconds in slowest_first if seconds >= 0.05)


def backfill(data: Path) -> None:
    span, rows = ["--from", FITTED_THROUGH, "--to", LAST_DAY, "--retrain-every", "never"], []
    for model in ("linear_price", "lstm_price"):
        with scratch_database("speed") as engine:
            forecast("import", "prices", *sp500_files(data, FIFTY))
            ours = forecast("backfill", "--offline", *span, "--models", model)
            rows.append([model, f"{ours.seconds:.1f}", "", listed(step_seconds(engine))])
            tickers = features(engine)
    for peer in (Peer("neuralforecast", LSTM_QUICK, ["price"]), Peer("lightgbm", TREES_QUICK, ["price"])):
        losses, command = run_peer(peer, tickers, FITTED_THROUGH, LAST_DAY, HORIZONS)
        scores = " / ".join(f"{loss:.2f}" for loss in basis_points(losses))
        rows.append([peer.library, f"{command.seconds:.1f}", f"{command.seconds / ours.seconds:.1f}", scores])
    print_table(
        "A backfill of the 50 tickers, whole processes",
        ["", "Seconds", "Times lstm_price", "Steps, or loss"],
        rows,
    )


def nights(data: Path, sizes: str = "3,50,500,5000") -> None:
    """0.1.0 has its six models. Today's night also has quotes, other markets, two more models and a book."""

    def rows_for(size: int) -> Iterator[list[object]]:
        ordinary = 1 if size > 500 else 3  # the median of so many
        with first_release(data, size) as engine:
            before = [next_night(engine) for _ in range(1 + ordinary)]
        with this_release(data, size) as engine:
            add_what_is_new(engine, data)
            ours = [(next_night(engine), step_seconds(engine)) for _ in range(1 + ordinary)]
            morning = forecast("run", "--offline", "--morning"), step_seconds(engine)
            with_series = ten_series(engine) if size == 500 else None
        usual = sorted(ours[1:], key=lambda night: night[0].seconds)[ordinary // 2]
        peers = before[0].seconds, *2 * [median(night.seconds for night in before[1:])]
        for name, (night, steps), peer in zip(NIGHTS, (ours[0], usual, morning), peers, strict=True):
            seconds = [f"{night.seconds:.1f}", f"{peer:.1f}", f"{peer / night.seconds:.2f}"]
            yield [size, name, *seconds, f"{night.peak_mb:.0f}", listed(steps)]
        if with_series:
            more = f"{with_series.seconds / usual[0].seconds - 1:+.0%} on the ordinary night"
            cost = [f"{with_series.seconds:.1f}", "", "", f"{with_series.peak_mb:.0f}"]
            yield [size, "ten series", *cost, more]

    rows = (row for size in sizes.split(",") for row in rows_for(int(size)))
    header = ["Tickers", "Night", "Seconds", "0.1.0", "Times faster", "Peak MB", "Steps"]
    print_table("forecast run --offline", header, rows)


def year(data: Path, size: str = "500") -> None:
    call = ["backfill", "--offline", "--from", "2023-01-03", "--to", "2023-12-29"]
    with first_release(data, int(size)):
        peer = forecast(*call)
    with this_release(data, int(size)) as engine:
        ours, steps = forecast(*call), step_seconds(engine)
    seconds = [f"{ours.seconds:.0f}", f"{peer.seconds:.0f}", f"{peer.seconds / ours.seconds:.2f}"]
    header = ["Tickers", "Seconds", "0.1.0", "Times faster", "Peak MB", "Steps"]
    print_table("A year's backfill", header, [[size, *seconds, f"{ours.peak_mb:.0f}", listed(steps)]])


def dask(data: Path, size: str = "500") -> None:
    """Each worker is held to one core. Postgres, Prefect's server and the flow share the same cores."""

    def row_for(workers: int) -> list[object]:
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with (
            this_release(data, int(size)) as engine,
            prefect_session(load_settings()),
            LocalCluster(n_workers=workers, **options) as cluster,
            Client(cluster) as client,
        ):
            for core, pid in zip(
                psutil.Process().cpu_affinity(), client.run(os.getpid).values(), strict=False
            ):
                for thread in psutil.Process(pid).threads():
                    os.sched_setaffinity(thread.id, [core])
            with mock.patch.dict(os.environ, FORECAST_DASK_ADDRESS=cluster.scheduler_address):
                return [workers, *(f"{next_night(engine).seconds:.1f}" for _ in range(2))]

    print_table(f"{size} tickers on Dask", ["Workers", "First night", "Ordinary night"], map(row_for, (1, 2)))


def ten_series(engine: Engine) -> Timed:
    """An ordinary night that also runs an LSTM for each of ten made-up series."""
    days, names = pd.bdate_range("2014-01-01", LAST_DAY), [f"own{letter}" for letter in "abcdefghij"]
    with TemporaryDirectory() as folder:
        for seed, name in enumerate(names):
            values = np.exp(0.02 * np.random.default_rng(seed).normal(size=len(days)).cumsum())
            pd.DataFrame({"date": days, "value": values}).to_csv(file := Path(folder, "own.csv"), index=False)
            forecast("import", "series", file, "--name", name)
    models = [*load_settings().models, *(f"lstm_{name}" for name in names)]
    with mock.patch.dict(os.environ, FORECAST_MODELS=",".join(models)):
        return [next_night(engine) for _ in range(2)][-1]


def next_night(engine: Engine) -> Timed:
    add_next_day(engine)
    return forecast("run", "--offline")


def growth(data: Path, settling: int = 25, measured: int = 42) -> None:
    """Counted once forecasts of every horizon come due and old weights are being pruned."""
    with this_release(data, len(FIFTY), unborn_days=settling + measured) as engine:
        sizes = []
        for _ in range(settling + measured):
            add_next_day(engine)
            with start_run(load_settings(), engine, "nightly-forecast", datetime.now(UTC)) as run:
                run_night(run, offline=True)
            sizes.append(table_bytes(engine).drop("unborn"))
    print_growth(sizes[settling - 1], sizes[-1], len(FIFTY) * measured / 252)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (backfill, nights, year, dask, growth)}
    for name, *options in (word.split("=") for word in sys.argv[2:] or parts):
        parts[name](Path(sys.argv[1]), *options)
