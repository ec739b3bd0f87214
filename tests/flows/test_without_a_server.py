"""`forecast run` where no Prefect server is there to report to."""

import os
import signal
import subprocess
import sys

import pytest

from flows.prefect_setup import has_server, prefect_environment
from forecasting.core.settings import load_settings
from tests.support.nights import night, rows, watch
from tests.support.serving import new_terminal, wait_for

RUN = [sys.executable, "-X", "importtime", "-c", "from flows.cli import main; main()", "run", "--offline"]
URL = "http://127.0.0.1:9/api"


@pytest.fixture
def terminal(tmp_path, database_url):
    variables = {"FORECAST_MODELS": "lstm_price,garch", "FORECAST_TRAINING_STEPS": 20}
    return new_terminal(
        tmp_path, FORECAST_HOME=tmp_path / "home", FORECAST_DATABASE_URL=database_url, **variables
    )


def test_a_night_that_does_not_train_loads_none_of_the_slow_packages(engine, terminal):
    watch(engine, "ZORB")
    night(engine, models="lstm_price,garch")
    watch(engine, "ZORB", through="2025-03-06")
    ended = subprocess.run(RUN, env=terminal, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert rows(engine, "SELECT action FROM model_versions WHERE model = 'lstm_price' ORDER BY id") == [
        ("train",),
        ("update",),
    ]
    assert "pandas" in imported
    assert not imported & {"tensorflow", "prefect", "scipy.signal", "scipy.stats"}


def test_a_run_that_is_terminated_is_recorded_and_alerts(engine, terminal, inbox):
    watch(engine, "ZORB")
    variables = terminal | {"FORECAST_MODELS": "ewma", "FORECAST_ALERT_URL": os.environ["FORECAST_ALERT_URL"]}
    with engine.connect() as blocker:
        blocker.exec_driver_sql("LOCK model_decisions")
        with subprocess.Popen(RUN, env=variables, stderr=subprocess.DEVNULL) as run:
            wait_for(
                lambda: rows(
                    engine,
                    "SELECT 1 FROM pg_locks WHERE relation = 'model_decisions'::regclass AND NOT granted",
                )
            )
            run.send_signal(signal.SIGTERM)
            blocker.rollback()
    assert run.returncode == 143
    assert rows(engine, "SELECT status FROM runs") == [("interrupted",)]
    assert "stopped before its end" in inbox.alerts[0]["message"]


@pytest.mark.parametrize(
    ("file", "content", "expected"),
    [
        ("prefect.toml", f'[api]\nurl = "{URL}"', True),
        ("pyproject.toml", f'[tool.prefect]\napi.url = "{URL}"', True),
        (".env", f"PREFECT_API_URL={URL}", True),
        ("profiles.toml", f'active = "mine"\n[profiles.mine]\nPREFECT_API_URL = "{URL}"', True),
        ("pyproject.toml", '[project]\nname = "api"', False),
        ("notes.txt", "", False),
    ],
)
def test_a_server_is_found_wherever_prefect_would_find_it(tmp_path, file, content, expected):
    (tmp_path / file).write_text(content)
    with prefect_environment(
        {"PREFECT_API_URL": None, "PREFECT_PROFILES_PATH": str(tmp_path / "profiles.toml")}
    ):
        assert has_server(load_settings()) is expected
