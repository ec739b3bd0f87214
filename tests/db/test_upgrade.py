"""A database and a backup that release 0.1.0 filled: see release_0_1_0/make.py."""

import subprocess
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal
from sqlalchemy import inspect

from forecasting.core.run import start_run
from forecasting.core.settings import load_settings
from forecasting.db.database import connect, plain_url
from forecasting.db.server_programs import find_program
from forecasting.scoring.due import score_due
from tests.support.forecasts import ask, bars_of, store_bars
from tests.support.nights import errors, night, rows, utc

BACKUP = Path(__file__).with_name("release_0_1_0") / "backup.dump"
WORK_TO_DO = {"alembic_version", "scoring_queue", "scoring_rebuilds"}


@pytest.fixture(scope="module")
def as_released(new_database):
    """Loaded by Postgres's own program, so it has 0.1.0's views, functions and triggers too."""
    settings = load_settings({"database_url": (url := new_database())})
    engine = connect(settings)
    target = f"--dbname={plain_url(engine.url, with_password=True)}"
    subprocess.run(
        [find_program(settings, "pg_restore"), "--no-owner", "--exit-on-error", target, BACKUP], check=True
    )
    engine.dispose()
    return url


@pytest.fixture(scope="module")
def released_rows(as_released):
    """By a query for each table's columns as they were then."""
    engine = connect(load_settings({"database_url": as_released}))
    catalog, found = inspect(engine), {}
    for table in set(catalog.get_table_names()) - WORK_TO_DO:
        columns = ", ".join(f'"{column["name"]}"::text' for column in catalog.get_columns(table))
        query = f"SELECT {columns} FROM {table}"
        found[query] = rows(engine, query)
    engine.dispose()
    return found


def assert_whole(engine, released_rows):
    for query, expected in released_rows.items():
        assert sorted(rows(engine, query), key=str) == sorted(expected, key=str), query
    assert rows(engine, "SELECT DISTINCT kind FROM predictions ORDER BY 1") == [
        ("backfill",),
        ("late",),
        ("live",),
    ]
    assert rows(
        engine, "SELECT max(length(weights)) > 1000 FROM model_versions WHERE model = 'lstm_full'"
    ) == [(True,)]


def assert_a_night_runs(engine, models):
    for symbol, close in rows(engine, "SELECT symbol, close FROM prices WHERE date = '2025-03-06'"):
        store_bars(engine, bars_of([close * 1.01], "2025-03-07", symbol))
    run = night(engine, "2025-03-08 02:30", models=models, layer_sizes="8", dense_size=8)
    assert errors(engine) == []
    written = f"SELECT kind, count(*) FROM predictions WHERE run_id = {run} GROUP BY kind"
    assert rows(engine, written) == [("live", 2 * 3 * len(models.split(",")))]
    scored = "SELECT sum(n) FROM metrics WHERE kind = 'live' AND model = 'lstm_full' AND horizon = 1"
    assert rows(engine, scored) == [(4,)]
    return run


def test_a_database_is_upgraded_whole_and_its_network_goes_on(
    as_released, released_rows, new_database, monkeypatch, forecast
):
    monkeypatch.setenv("FORECAST_DATABASE_URL", new_database(like=as_released))
    engine = connect(load_settings())
    ask(engine, "CREATE VIEW mine AS SELECT symbol, q50 FROM recommended")
    assert "forecast db upgrade" in forecast("show")[1]
    assert forecast("db", "backup")[0] == 0
    assert forecast("db", "upgrade")[0] == 0
    assert_whole(engine, released_rows)
    run = assert_a_night_runs(engine, "lstm_full,naive,ewma")
    ((reason,),) = rows(
        engine, f"SELECT reason FROM model_decisions WHERE run_id = {run} AND model = 'lstm_full'"
    )
    assert reason != "none yet"  # its weights were found, whether they are updated or due to be replaced
    assert len(rows(engine, "SELECT * FROM mine")) == 6


def test_the_upgrade_fills_the_tails_sums_as_scoring_would(as_released, new_database, monkeypatch, forecast):
    monkeypatch.setenv("FORECAST_DATABASE_URL", new_database(like=as_released))
    assert forecast("db", "upgrade")[0] == 0
    engine, query = (
        connect(load_settings()),
        "SELECT *, days::text AS digits FROM tail_sums ORDER BY 1, 2, 3, 4, 5, 6",
    )
    filled = ask(engine, query)
    ask(engine, "INSERT INTO scoring_rebuilds SELECT DISTINCT kind, label FROM predictions")
    with start_run(load_settings(), engine, "backfill", utc("2025-03-07 02:30")) as run:
        score_due(run)
    assert filled["lower_n"].sum() == 66
    assert_frame_equal(filled, ask(engine, query))


@pytest.mark.parametrize("into", ["nothing", "today's tables", "another schema"])
def test_a_backup_is_restored_whole(
    into, released_rows, new_database, migrated_template, monkeypatch, forecast
):
    monkeypatch.setenv(
        "FORECAST_DATABASE_URL", new_database(migrated_template if into == "today's tables" else None)
    )
    monkeypatch.setenv("FORECAST_SCHEMA", "moved" if into == "another schema" else "public")
    status, printed = forecast("db", "restore", BACKUP)
    assert status == 0, printed
    assert_whole(engine := connect(load_settings()), released_rows)
    assert_a_night_runs(engine, "naive,ewma")
