"""Forecasting a batch of tickers, checking the outputs and writing them, for a night or a backfill."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forecasting.calendars import instant
from forecasting.errors import Problem, describe
from forecasting.features.build import TickerFeatures
from forecasting.pipeline.explain import explain_night
from forecasting.pipeline.holdout import holdout_rows
from forecasting.pipeline.loading import Loader, bars_through
from forecasting.pipeline.rows import Forecast, is_sane, prediction_rows
from forecasting.pipeline.run import Run
from forecasting.pipeline.scoring import save_holdout
from forecasting.pipeline.selection import FEWEST_BARS
from forecasting.pipeline.serving import Serving
from forecasting.pipeline.steps import Steps, batches, isolating_faults
from forecasting.store import predictions
from forecasting.store.tickers import Ticker
from forecasting.store.versions import Version

_ROWS_PER_WRITE = 200_000


@dataclass(frozen=True)
class Term:
    """A version's time in service during a backfill, both ends included."""

    version: Version
    first: date
    last: date


@dataclass(frozen=True)
class Published:
    written: int = 0
    already_there: int = 0

    def __add__(self, other: "Published") -> "Published":
        return Published(self.written + other.written, self.already_there + other.already_there)


Wanted = tuple[TickerFeatures, NDArray[np.intp]]
"""A ticker, and the bars to forecast from."""


def publish_in_batches(
    run: Run, steps: Steps, tickers: Sequence[Ticker], publish: Callable[[Sequence[Ticker]], Published]
) -> Published:
    groups = batches(tickers, run.settings.batch_tickers)
    results = steps.anywhere("forecast", [partial(publish, group) for group in groups])
    total = Published()
    for group, result in zip(groups, run.track(results, "Forecasting", len(groups)), strict=True):
        if isinstance(result, Exception):
            run.report(Problem(ticker.symbol, "predict", "error", describe(result)) for ticker in group)
        else:
            total += result
    return total


def publish_night(loader: Loader, in_service: Sequence[Version], batch: Sequence[Ticker]) -> Published:
    """Forecast from each ticker's last bar, and refresh its errors on the held-out days."""
    run, tickers = loader.run, loader.features(batch)
    if not tickers:
        return Published()
    output = _Output(run, tickers, None, min(ticker.dates[-1] for ticker in tickers).item())
    for version in in_service:
        output.forecast(version, [(ticker, np.array([len(ticker) - 1])) for ticker in tickers])
    published = output.flush()
    explain_night(run, in_service, tickers)
    return published


def publish_backfill(loader: Loader, label: str, terms: Sequence[Term], batch: Sequence[Ticker]) -> Published:
    """Forecast from every bar in each term."""
    run, tickers = loader.run, loader.features(batch)
    output = _Output(run, tickers, label, min(term.first for term in terms))
    for term in run.track(terms, "Replaying"):
        wanted = []
        for ticker in tickers:
            first = max(int(np.searchsorted(ticker.dates, np.datetime64(term.first))), FEWEST_BARS - 1)
            end = bars_through(ticker.dates, term.last)
            wanted.append((ticker.head(end), np.arange(first, end)))
        output.forecast(term.version, wanted)
    return output.flush()


class _Output:
    """Collects a batch's rows, and writes them so that one ticker's fault costs no other its forecast."""

    def __init__(self, run: Run, tickers: Sequence[TickerFeatures], backfill: str | None, since: date):
        self.run, self.backfill = run, backfill
        self.rows: list[pd.DataFrame] = []
        self.holdout: list[pd.DataFrame] = []
        self.total = Published()
        with run.engine.connect() as connection:
            symbols = [ticker.symbol for ticker in tickers]
            self.done = predictions.days_done(connection, symbols, run.settings.horizons, backfill, since)

    def forecast(self, version: Version, wanted: Sequence[Wanted]) -> None:
        missing = []
        for ticker, bars in wanted:
            if (done := self.done.get((ticker.symbol, version.model))) is not None:
                is_done = np.isin(ticker.dates[bars], done)
                self.total += Published(already_there=int(is_done.sum()) * len(self.run.settings.horizons))
                bars = bars[~is_done]
            if len(bars):
                missing.append((ticker, bars))
        if not missing:
            return
        serving = Serving.load(self.run, version)
        forecasts = isolating_faults(
            missing,
            partial(self._predict, serving),
            lambda item, error: self._fail(item[0].symbol, "predict", f"{version.model}: {describe(error)}"),
        )
        with self.run.timing("write"):
            if sane := [
                forecast for forecast in map(partial(self._checked, version), forecasts) if len(forecast.bars)
            ]:
                self.rows.append(prediction_rows(serving.model, version, sane, self.run.settings.horizons))
        if sum(map(len, self.rows)) > _ROWS_PER_WRITE:
            self.flush()

    def flush(self) -> Published:
        if self.rows:
            with self.run.timing("write"):
                rows = pd.concat(self.rows, ignore_index=True)
                holdout = pd.concat(self.holdout, ignore_index=True) if self.holdout else None
                counts = isolating_faults(
                    list(rows["symbol"].unique()),
                    partial(self._write, rows, holdout),
                    lambda symbol, error: self._fail(symbol, "write", describe(error)),
                )
            self.total += Published(written=sum(counts))
            self.rows, self.holdout = [], []
        return self.total

    def _predict(self, serving: Serving, wanted: Sequence[Wanted]) -> list[Forecast]:
        settings, tickers = self.run.settings, [ticker for ticker, _ in wanted]
        held_out = settings.holdout_days if self.backfill is None else 0
        returns = serving.predict(tickers, [int(len(ticker) - bars[0]) + held_out for ticker, bars in wanted])
        if held_out:
            self.holdout.append(
                holdout_rows(serving.model.name, tickers, np.array(returns), settings.horizons)
            )
        return [
            Forecast(ticker, bars, by_day[bars - len(ticker)])
            for (ticker, bars), by_day in zip(wanted, returns, strict=True)
        ]

    def _checked(self, version: Version, forecast: Forecast) -> Forecast:
        sane = is_sane(forecast.returns)
        if not sane.all():
            days = forecast.ticker.dates[forecast.bars[~sane]]
            which = f"the forecast from {days[0]}" + (
                f" and {len(days) - 1} later ones" if len(days) > 1 else ""
            )
            reason = "quantiles that were not finite, ordered and plausible"
            self._fail(forecast.ticker.symbol, "check", f"{version.model}: {which} withheld for {reason}")
        return Forecast(forecast.ticker, forecast.bars[sane], forecast.returns[sane])

    def _write(self, rows: pd.DataFrame, holdout: pd.DataFrame | None, symbols: Sequence[str]) -> list[int]:
        rows = rows[rows["symbol"].isin(symbols)]
        with self.run.engine.begin() as connection:
            if holdout is not None:
                save_holdout(self.run, connection, holdout[holdout["symbol"].isin(symbols)])
            now = self.run.clock()
            kind = "backfill" if self.backfill else np.where(rows["deadline"] > instant(now), "live", "late")
            stamped = rows.assign(
                kind=kind, label=self.backfill or "default", run_id=self.run.id, created_at=now
            )
            return [predictions.write(connection, stamped.drop(columns="deadline"))]

    def _fail(self, symbol: str, step: str, message: str) -> None:
        self.run.report([Problem(symbol, step, "error", message)])
