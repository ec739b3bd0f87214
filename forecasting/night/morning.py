"""The morning edition: the evening's models again, with what has happened since."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from forecasting.core.calendars import get_calendar, instant
from forecasting.core.editions import EVENING, MORNING, cutoffs
from forecasting.core.errors import ForecastError, Problem
from forecasting.core.labels import DEFAULT, evening_of
from forecasting.core.run import Run
from forecasting.core.settings import load_settings
from forecasting.core.steps import Steps
from forecasting.db import locks
from forecasting.db.tickers import Ticker
from forecasting.inputs.fetching import fetch_morning, read_folders
from forecasting.inputs.prices import store as prices
from forecasting.models.registry import get_model
from forecasting.night import versions
from forecasting.night.batching import Workload
from forecasting.night.loading import Loader
from forecasting.night.night import publish_and_score
from forecasting.night.output import Published
from forecasting.night.production import forecast_settings
from forecasting.night.publishing import publish_night
from forecasting.night.selection import check_call, forecastable, with_a_morning
from forecasting.night.versions import Line, Version
from forecasting.scoring.due import score_ahead

_EARLIEST = np.timedelta64(3, "h")
"""Before the cut-off. A live forecast never changes, so one made too early would keep the real one out."""


def run_morning(
    run: Run,
    offline: bool = False,
    symbols: Sequence[str] | None = None,
    steps: Steps | None = None,
    markets: Collection[str] | None = None,
) -> Published:
    """For a run under a morning's label. `markets` limits it to the tickers of those calendars."""
    steps, line = steps or Steps(), Line(evening_of(run.label))
    _, chosen = check_call(run.settings, run.engine, symbols)
    chosen = [t for t in with_a_morning(chosen, run.settings) if markets is None or t.calendar in markets]
    if not (due := _due(run, chosen, offline, is_named=bool(symbols))):
        message = "No ticker's morning is due: that begins 4 hours before its market opens"
        run.report([Problem(None, "check", "warning" if markets is None else "info", message)])
        return Published()
    with locks.exclusive(run.engine, locks.Lock.NIGHT, name=line.label):
        run = _as_in_the_evening(run, line)
        if offline:
            read_folders(run, steps, due)
        else:
            due = fetch_morning(run, steps, due)
        return publish_and_score(run, steps, partial(_forecast, run, steps, line, due, offline))


def _due(run: Run, chosen: Sequence[Ticker], offline: bool, is_named: bool) -> list[Ticker]:
    """Those whose cut-off is near or past, and any that the user has named."""
    last_closed = {name: get_calendar(name).last_closed(run.now) for name in {t.calendar for t in chosen}}
    near = {
        name
        for name, day in last_closed.items()
        if instant(run.now)
        >= max(
            cutoffs(name, day, MORNING, run.settings) - _EARLIEST, cutoffs(name, day, EVENING, run.settings)
        )
    }
    early = [ticker for ticker in chosen if ticker.calendar not in near and not is_named]
    if offline and early:  # the morning after an older close is long past
        with run.engine.connect() as connection:
            spans = prices.spans(connection, [ticker.symbol for ticker in early])
        early = [t for t in early if t.symbol not in spans or spans[t.symbol].last >= last_closed[t.calendar]]
    waiting = set(early)
    return [ticker for ticker in chosen if ticker not in waiting]


def _as_in_the_evening(run: Run, line: Line) -> Run:
    """Stored weights fit only their own settings, so a change waits for the next evening."""
    with run.engine.connect() as connection:
        then = versions.last_evening_settings(connection, line.label)
    kept = {name: then[name] for name in (forecast_settings() - {"models"}) & then.keys()}
    return replace(run, settings=load_settings(dict(run.settings) | kept))


def _forecast(run: Run, steps: Steps, line: Line, due: Sequence[Ticker], offline: bool) -> Published:
    publish = partial(publish_night, Loader(run, due), _in_service(run, line))
    workload = Workload(run, forecastable(run, due, offline))
    with steps.shared_by(workload.processes) as shared:
        shared.meanwhile(partial(score_ahead, run))
        return workload.publish(shared, publish)


def _in_service(run: Run, line: Line) -> list[Version]:
    with run.engine.connect() as connection:
        found = [versions.in_service(connection, name, line) for name in run.settings.models]
    usable = [
        version
        for version in found
        if version and get_model(version.model, run.settings).recipe.items() <= version.settings.items()
    ]
    evening = "`forecast run`" if line.label == DEFAULT else f"`forecast run --label {line.label}`"
    if not usable:
        raise ForecastError(f"the morning trains nothing, and serves the models of {evening}: run that first")
    if lacking := sorted(set(run.settings.models) - {version.model for version in usable}):
        run.report(
            [Problem(None, "train", "warning", f"Left out until after {evening}: {', '.join(lacking)}")]
        )
    return usable
