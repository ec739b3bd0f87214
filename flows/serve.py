"""`forecast serve`: Prefect's server if none is configured, and the process that runs the deployments."""

import fcntl
import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Engine

from flows.prefect_internals import runner_working_in
from flows.prefect_server import server_process
from flows.prefect_setup import (
    base_variables,
    configured_api,
    prefect_environment,
    prefect_folder,
    require_reachable,
)
from flows.served import announced
from forecasting.core.errors import ForecastError, describe
from forecasting.core.settings import Settings
from forecasting.db.tickers import watchlist
from forecasting.services.notifications import recipients

if TYPE_CHECKING:
    from prefect.runner import Runner
    from prefect.schedules import Schedule

Say = Callable[[str], None]

_OFFLINE_TAG = "served-offline"  # tells the parameter that `serve --offline` set from one that a user did
_POLL_SECONDS = 3
_WATCHLIST_SECONDS = 15
_WATCHDOG_SECONDS = 5
_SERVER_DEFAULTS = {
    "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}


def serve_deployments(settings: Settings, engine: Engine, say: Say, offline: bool = False) -> None:
    if settings.alert_url:
        recipients(settings.alert_url)  # a wrong one is refused now, not on the night that it is needed
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # until Prefect's runner sets its own
    with ExitStack() as stack:
        stack.enter_context(prefect_environment(base_variables(settings)))
        schedules = _schedules(settings, engine)
        server = None if configured_api() else stack.enter_context(_own_server(settings, say))
        require_reachable()

        import anyio

        from flows.backfill import backfill
        from flows.collect import collect_trends
        from flows.nightly import nightly_forecast
        from flows.watchdog import report_lost_nights

        started = datetime.now(UTC)
        runners = [_runner(settings, flow.name) for flow in (nightly_forecast, backfill, collect_trends)]
        nights, backfills, collections = runners
        nightly_id: Any = nights.add_deployment(nightly := _nightly(schedules, offline))
        collections.add_deployment(_collection(settings, offline=bool(nightly.parameters.get("offline"))))
        backfills.add_deployment(_deployment(backfill, offline))
        say(f"Serving nightly-forecast, backfill and collect-trends. {_in_words(schedules)}")
        if offline:
            say("Offline: runs ask no service, and read only the folders in price_sources")
        say("To run now: prefect deployment run nightly-forecast")
        for seconds, what, look in (
            (
                _WATCHLIST_SECONDS,
                "the schedule",
                lambda: _follow_watchlist(settings, engine, schedules, say, offline),
            ),
            (
                _WATCHDOG_SECONDS,
                "for failed nights",
                lambda: report_lost_nights(settings, engine, nightly_id, started),
            ),
        ):
            stack.enter_context(_every(seconds, _undaunted(what, look, say)))
        if server:
            stack.enter_context(_every(_POLL_SECONDS, lambda: _stop_without(server)))
        anyio.run(_run_together, runners)
        if server and server.poll() is not None:
            raise ForecastError(f"Prefect's server stopped: see {prefect_folder(settings) / 'server.log'}")


def _runner(settings: Settings, name: str) -> Runner:
    """One run at a time. The others queue: each works out for itself what is still due.

    A limit on the deployment would do that too, but is a lease on Prefect's server, which cancels the run
    when it cannot be renewed.
    """
    folder = prefect_folder(settings)
    return runner_working_in(folder, name, query_seconds=_POLL_SECONDS, limit=1, pause_on_shutdown=False)


async def _run_together(runners: list[Runner]) -> None:
    """Only one of them gets SIGTERM, so the first to end stops the others."""
    import anyio

    async def run(runner: Runner) -> None:
        await runner.start()
        for other in runners:
            if other.started and not other.stopping:
                await other.astop()

    async with anyio.create_task_group() as group:
        for runner in runners:
            group.start_soon(run, runner)


def _deployment(flow: Any, offline: bool = False, **options: Any) -> Any:
    """With the parameters and the like that users have given it since it was last registered."""
    from prefect import get_client
    from prefect.exceptions import ObjectNotFound
    from prefect.types.entrypoint import EntrypointType

    with suppress(ObjectNotFound), get_client(sync_client=True) as client:
        stored = client.read_deployment_by_name(f"{flow.name}/{flow.name}")
        options |= {name: getattr(stored, name) for name in ("parameters", "tags", "job_variables")}
        given = {each.slug: each.parameters for each in stored.schedules}
        if "schedules" in options:
            options["schedules"] = [
                replace(each, parameters=(given.get(each.slug) or {}) | (each.parameters or {}))
                for each in options["schedules"]
            ]
    parameters, tags = dict(options.pop("parameters", {})), set(options.pop("tags", ()))
    if _OFFLINE_TAG in tags:
        parameters.pop("offline", None)
        tags.remove(_OFFLINE_TAG)
    if offline and not parameters.get("offline"):
        parameters["offline"] = True
        tags.add(_OFFLINE_TAG)
    options |= {"parameters": parameters, "tags": sorted(tags)}
    return flow.to_deployment(flow.name, entrypoint_type=EntrypointType.MODULE_PATH, **options)


def _nightly(schedules: list[Schedule], offline: bool = False) -> Any:
    from flows.nightly import nightly_forecast

    return _deployment(nightly_forecast, offline, schedules=schedules)


def _collection(settings: Settings, offline: bool) -> Any:
    """Its schedule is inactive where the nights do not fetch search interest either."""
    from prefect.schedules import Cron

    from flows.collect import collect_trends
    from forecasting.inputs.trends.fetch import COLLECT_MINUTES

    cron = f"{','.join(map(str, COLLECT_MINUTES))} * * * *"
    active = settings.trends_budget_seconds > 0 and not offline
    return _deployment(
        collect_trends, schedules=[Cron(cron, timezone="UTC", slug="half-hourly", active=active)]
    )


def _schedules(settings: Settings, engine: Engine) -> list[Schedule]:
    from flows.schedules import nightly_schedules

    with engine.connect() as connection:
        calendars = {ticker.calendar for ticker in watchlist(connection)}
    return nightly_schedules(settings, calendars, datetime.now(UTC).date())


def _in_words(schedules: list[Schedule]) -> str:
    def in_words(schedule: Schedule) -> str:
        markets = (schedule.parameters or {}).get("markets")
        return f"{schedule.cron} ({schedule.timezone})" + (f", the morning of {markets}" if markets else "")

    return "Schedule: " + "; ".join(map(in_words, schedules))


def _follow_watchlist(
    settings: Settings, engine: Engine, in_force: list[Schedule], say: Say, offline: bool = False
) -> None:
    """Register the schedules anew when a ticker from another market joins or leaves."""
    wanted = _schedules(settings, engine)
    if _in_words(wanted) != _in_words(in_force):
        _nightly(wanted, offline).apply()
        in_force[:] = wanted
        say(_in_words(wanted))


def _undaunted(what: str, look: Callable[[], None], say: Say) -> Callable[[], None]:
    """The next look tries again, and a lasting fault is said once."""
    say_once = lru_cache(maxsize=1)(say)

    def attempt() -> None:
        try:
            look()
        except Exception as error:
            say_once(f"Could not check {what}: {describe(error)}")

    return attempt


def _stop_without(server: subprocess.Popen[bytes]) -> None:
    """Nothing can run without the server, so end and let the service manager start both again."""
    if server.poll() is not None:
        os.kill(os.getpid(), signal.SIGTERM)


@contextmanager
def _every(seconds: float, action: Callable[[], None]) -> Iterator[None]:
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.wait(seconds):
            action()

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


@contextmanager
def _own_server(settings: Settings, say: Say) -> Iterator[subprocess.Popen[bytes]]:
    """Prefect's server on loopback. It has a password: whoever reaches it can run code as this user."""
    folder = prefect_folder(settings)
    with (folder / "server.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say("Another `forecast serve` is running. This one takes over when it stops.")
            fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            listener = socket.create_server(("127.0.0.1", settings.prefect_port))
        except OSError as error:
            raise ForecastError(
                f"Cannot start Prefect's server on port {settings.prefect_port}: "
                f"{os.strerror(error.errno or 0)}. "
                "Set FORECAST_PREFECT_PORT, or PREFECT_API_URL to use a server of your own"
            ) from None
        address, password = f"http://127.0.0.1:{settings.prefect_port}", _password(folder / "password")
        client = {"PREFECT_API_URL": f"{address}/api", "PREFECT_API_AUTH_STRING": password}
        environment = {
            **{name: os.environ.get(name, value) for name, value in _SERVER_DEFAULTS.items()},
            **client,
            "PREFECT_SERVER_API_AUTH_STRING": password,
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(folder / "ui"),
        }
        # In the project's folder too, where `prefect` then finds it without knowing FORECAST_HOME.
        places = [folder, *([Path.cwd()] if Path("pyproject.toml").exists() else [])]
        with (
            server_process(listener, folder / "server.log", environment, lock=lock) as server,
            prefect_environment(client),
            announced(places, client),
        ):
            say(f"Prefect's dashboard: {address} (its password is in {folder / 'password'})")
            yield server


def _password(file: Path) -> str:
    file.touch(0o600)
    if not file.read_text().strip():
        file.write_text(f"forecast:{secrets.token_urlsafe(24)}\n")
    return file.read_text().strip()
