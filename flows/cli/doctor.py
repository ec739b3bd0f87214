"""`forecast doctor`"""

import platform
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

import typer

from flows import clock
from flows.cli.common import out
from forecasting.core.errors import ForecastError

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from forecasting.core.settings import Settings
    from forecasting.doctor import Check

app = typer.Typer()

_PACKAGES = ("nightly-forecast", "yfinance", "pytrends", "prefect", "exchange_calendars")
_STYLES = {"ok": None, "warning": "yellow", "FAILED": "red"}


@app.command()
def doctor() -> None:
    """Try the database, Prefect and each configured service once. The output holds no secret."""
    from forecasting.core.settings import load_settings, salvaged_settings
    from forecasting.doctor import examine

    try:
        settings = load_settings()
    except ForecastError:  # the first check says why
        settings = salvaged_settings()[0]
    versions = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    out.print(f"{versions}, Python {platform.python_version()} on {platform.system()}")
    has_failed = False
    for check in _checks(settings, clock.now()):
        finding = examine(check, settings)
        out.print(f"{finding.verdict:<8} {finding.subject}: {finding.found}", style=_STYLES[finding.verdict])
        if finding.remedy:
            out.print(f"{'':<8} Remedy: {finding.remedy}")
        has_failed |= finding.verdict == "FAILED"
    raise typer.Exit(int(has_failed))


def _checks(settings: Settings, now: datetime) -> Iterator[Check]:
    """Each is examined before the next is made."""
    from forecasting.db.database import open_database
    from forecasting.doctor import Check, calendar_checks, service_checks

    engine = None

    def database() -> str:
        nonlocal engine
        engine = open_database(settings, create=False)
        major = (engine.dialect.server_version_info or "?")[0]
        return f"PostgreSQL {major}, schema {settings.schema}, up to date"

    yield Check("Settings", _settings, "Correct it in forecast.toml or the environment")
    remedy = (
        "Check FORECAST_DATABASE_URL and the current folder; `forecast db upgrade` makes or updates it. "
        "Until then, services whose requests are counted in it are not tried"
    )
    yield Check("Database", database, remedy)
    yield Check(
        "Schedule", partial(_schedule, settings, engine, now), "Correct or unset the setting schedule"
    )
    remedy = "Start `forecast serve`, or a worker for prefect.yaml; check PREFECT_API_URL and its login"
    yield Check("Prefect", partial(_prefect, settings), remedy)
    yield from calendar_checks(engine, now)
    yield from service_checks(settings, engine, now)


def _settings() -> str:
    from forecasting.core.settings import load_settings, unknown_variables
    from forecasting.doctor import Advice

    sources = ", ".join(load_settings().price_sources)
    if unknown := unknown_variables():
        raise Advice(f"there is no setting {', '.join(unknown)}")
    return f"prices come from {sources}"


def _schedule(settings: Settings, engine: Engine | None, now: datetime) -> str:
    from flows.prefect_setup import base_variables, prefect_environment
    from forecasting.doctor import calendars_in_use

    with prefect_environment(base_variables(settings)):
        from flows.schedules import nightly_schedules

        schedules = nightly_schedules(settings, calendars_in_use(engine), now.date())
    return "; ".join(f"{each.cron} ({each.timezone})" for each in schedules)


def _prefect(settings: Settings) -> str:
    from flows.prefect_setup import base_variables, configured_api, prefect_environment, prefect_folder
    from flows.served import find_served
    from forecasting.doctor import Advice

    with prefect_environment(base_variables(settings)):
        server = {} if configured_api() else find_served(prefect_folder(settings))
        if server is None:
            raise Advice("no server is configured or running, so nights run only by `forecast run`")
        with prefect_environment(server):
            return _deployment()


def _deployment() -> str:
    from prefect import get_client
    from prefect.exceptions import ObjectNotFound

    from forecasting.db.health import NIGHTLY_FLOW
    from forecasting.doctor import Advice

    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise ForecastError(f"the server does not answer ({type(error).__name__})")
        try:
            deployment = client.read_deployment_by_name(f"{NIGHTLY_FLOW}/{NIGHTLY_FLOW}")
        except ObjectNotFound:
            raise Advice(f"the server answers, but has no deployment {NIGHTLY_FLOW}") from None
    if deployment.paused or not any(each.active for each in deployment.schedules):
        raise Advice(f"{NIGHTLY_FLOW} is paused, or has no active schedule")
    if deployment.status != "READY":
        raise Advice(f"{NIGHTLY_FLOW} is scheduled, but nothing is serving it")
    return f"{NIGHTLY_FLOW} is scheduled and being served"
