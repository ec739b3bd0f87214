"""Real Postgres for every test, a clean environment, and no network."""

import os
import socket
import sys
import uuid
from contextlib import redirect_stderr
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings as hypothesis_settings
from sqlalchemy import NullPool, create_engine, make_url

from flows.prefect_setup import NO_ANALYTICS
from forecasting.core.processes import collect_garbage_rarely
from forecasting.core.run import start_run
from forecasting.core.settings import load_settings
from forecasting.db.database import open_database
from tests.support.inbox import inbox  # noqa: F401
from tests.support.prefect import prefect_server  # noqa: F401

os.environ.update(NO_ANALYTICS)  # Prefect reads them on import
collect_garbage_rarely()

# When Prefect sets up logging, TensorFlow's handler closes the stream that it began with: not pytest's.
with redirect_stderr(sys.__stderr__):
    import absl.logging  # noqa: F401

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None
)
hypothesis_settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the real data sets beside the project")
    return SHARED_DATA


@pytest.fixture(scope="session", autouse=True)
def no_outside_world():
    """Keeps the developer's own settings out, and every connection on this machine."""
    resolve = socket.getaddrinfo

    def loopback_only(host, *args, **kwargs):
        if host not in (None, "", "localhost", "127.0.0.1", "::1", b"127.0.0.1", b"localhost"):
            raise OSError(f"Tests must not reach {host}")
        return resolve(host, *args, **kwargs)

    def refuse(*args, **kwargs):
        raise OSError("Tests must not use curl_cffi, which bypasses Python's sockets")

    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("FORECAST_", "PREFECT_API"))]:
            patch.delenv(name)
        patch.setattr(socket, "getaddrinfo", loopback_only)
        patch.setattr("curl_cffi.requests.Session.request", refuse)
        yield


@pytest.fixture
def own_environment():
    """Outlasts monkeypatch, which can put back a variable that a stand-in has already removed."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture(autouse=True)
def own_folders(own_environment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FORECAST_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def server(no_outside_world, tmp_path_factory):
    """An engine on the session's Postgres: TEST_DATABASE_URL, or else a private server."""
    if url := os.environ.get("TEST_DATABASE_URL"):
        yield create_engine(
            make_url(url).set(drivername="postgresql+psycopg2"),
            poolclass=NullPool,
            isolation_level="AUTOCOMMIT",
        )
        return
    from tests.support.postgres import private_server

    with private_server() as url:
        yield create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT")


@pytest.fixture(scope="session")
def new_database(server):
    """Makes a database, empty or as a copy of the one at a URL, and returns its URL."""
    names = []

    def create(like=None):
        names.append(f"test_{uuid.uuid4().hex}")
        with server.connect() as connection:
            template = make_url(like).database if like else "template0"
            connection.exec_driver_sql(f"CREATE DATABASE {names[-1]} TEMPLATE {template}")
        return server.url.set(database=names[-1]).render_as_string(hide_password=False)

    yield create
    with server.connect() as connection:
        for name in names:
            connection.exec_driver_sql(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def migrated_template(new_database):
    url = new_database()
    open_database(load_settings({"database_url": url})).dispose()
    return url


@pytest.fixture
def database_url(server, new_database, migrated_template, monkeypatch):
    """A migrated database of the test's own, which commands and child processes also use."""
    url = new_database(like=migrated_template)
    monkeypatch.setenv("FORECAST_DATABASE_URL", url)
    yield url
    with server.connect() as connection:  # at once, before its files reach the disk
        connection.exec_driver_sql(f"DROP DATABASE IF EXISTS {make_url(url).database} WITH (FORCE)")


@pytest.fixture
def settings(database_url):
    return load_settings()


@pytest.fixture
def engine(settings):
    engine = open_database(settings)
    yield engine
    engine.dispose()


@pytest.fixture
def other_engine(new_database, migrated_template):
    """A second database, to compare two worlds."""
    engine = open_database(load_settings({"database_url": new_database(like=migrated_template)}))
    yield engine
    engine.dispose()


@pytest.fixture
def run_at(engine):
    """`with run_at("2025-03-06 02:30", seed=1) as run:` starts a run at that UTC time, so set."""

    def start(moment, flow="nightly-forecast", **flags):
        now = datetime.fromisoformat(moment).replace(tzinfo=UTC) if isinstance(moment, str) else moment
        return start_run(load_settings(flags), engine, flow, now)

    return start


@pytest.fixture
def forecast(capsys, monkeypatch):
    """Calls the `forecast` command in this process; returns its exit status and all that it printed."""
    from flows.cli import main

    def call(*arguments):
        capsys.readouterr()
        monkeypatch.setattr("sys.argv", ["forecast", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        return ended.value.code, printed.out + printed.err

    return call
