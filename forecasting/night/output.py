"""Forecasting from a model version, checking the outputs and writing them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forecasting.core.calendars import Days, instant
from forecasting.core.errors import DatabaseLostError, ForecastError, Problem, describe
from forecasting.core.labels import is_morning
from forecasting.core.run import Run
from forecasting.core.steps import isolating_faults
from forecasting.db.live_record import state_moment
from forecasting.inputs.features import TickerFeatures
from forecasting.models.registry import get_model
from forecasting.night import predictions
from forecasting.night.holdout import holdout_rows
from forecasting.night.rows import Forecast, can_forecast, is_sane, prediction_rows
from forecasting.night.serving import Serving
from forecasting.night.versions import Version
from forecasting.scoring.due import save_holdout

_ROWS_PER_WRITE = 200_000


@dataclass(frozen=True)
class Published:
    written: int = 0
    already_there: int = 0

    def __add__(self, other: Published) -> Published:
        return Published(self.written + other.written, self.already_there + other.already_there)


Wanted = tuple[TickerFeatures, NDArray[np.intp]]
"""A ticker, and the bars to forecast from."""
Done = Mapping[tuple[str, str], Days]
"""By symbol and model, the days that are forecast already."""
Key = tuple[str, str, date]
"""Symbol, model and as_of."""


class Output:
    """Collects a batch's rows, and writes them so that one ticker's fault costs no other its forecast."""

    def __init__(self, run: Run, done: Done, outdated: Sequence[Key] = (), is_backfill: bool = False):
        self.run, self.done, self.outdated, self.is_backfill = run, done, outdated, is_backfill
        self.rows: list[pd.DataFrame] = []
        self.holdout: list[pd.DataFrame] = []
        self.total = Published()

    def forecast(self, version: Version, wanted: Sequence[Wanted]) -> None:
        model, missing = get_model(version.model, self.run.settings), []
        for ticker, bars in wanted:
            if model.needs:
                bars = bars[can_forecast(model, ticker)[bars]]
            if (done := self.done.get((ticker.symbol, version.model))) is not None:
                is_done = np.isin(ticker.dates[bars], done)
                self.total += Published(already_there=int(is_done.sum()) * len(self.run.settings.horizons))
                bars = bars[~is_done]
            if len(bars):
                missing.append((ticker, bars))
        if not missing:
            return
        try:
            serving = self.run.through_outages(Serving.load, self.run, version)
        except DatabaseLostError:
            raise
        except ForecastError as error:  # its weights are damaged or gone, and the other models' are not
            for ticker, _ in missing:
                self._fail(ticker.symbol, "predict", f"{version.model}: {error}")
            return
        forecasts = isolating_faults(
            missing,
            partial(self.run.through_outages, self._predict, serving),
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
                    partial(self.run.through_outages, self._write, rows, holdout),
                    lambda symbol, error: self._fail(symbol, "write", describe(error)),
                )
            self.total = sum(counts, self.total)
            self.rows, self.holdout = [], []
        return self.total

    def _predict(self, serving: Serving, wanted: Sequence[Wanted]) -> list[Forecast]:
        settings, tickers = self.run.settings, [ticker for ticker, _ in wanted]
        held_out = 0 if self.is_backfill or is_morning(self.run.label) else settings.holdout_days
        returns = serving.predict(tickers, [int(len(ticker) - bars[0]) + held_out for ticker, bars in wanted])
        if held_out:
            self.holdout.append(holdout_rows(serving.model, tickers, np.array(returns), settings.horizons))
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

    def _write(
        self, rows: pd.DataFrame, holdout: pd.DataFrame | None, symbols: Sequence[str]
    ) -> list[Published]:
        rows = rows[rows["symbol"].isin(symbols)]
        with self.run.engine.begin() as connection:
            if holdout is not None:
                save_holdout(self.run, connection, holdout[holdout["symbol"].isin(symbols)])
            predictions.delete_late(connection, self.run.label, self._displaced_by(rows))
            now = self.run.clock()
            state_moment(connection, now)
            kind = (
                "backfill" if self.is_backfill else np.where(rows["deadline"] > instant(now), "live", "late")
            )
            stamped = rows.assign(kind=kind, label=self.run.label, run_id=self.run.id, created_at=now)
            written = predictions.write(connection, stamped.drop(columns="deadline"))
        return [Published(written, len(rows) - written)]

    def _displaced_by(self, rows: pd.DataFrame) -> list[Key]:
        """An outdated forecast goes when it is made again, or with its ticker's if its model is not run."""
        if not self.outdated:
            return []
        made, symbols = set(zip(rows["symbol"], rows["model"], strict=True)), set(rows["symbol"])
        return [
            (symbol, model, as_of)
            for symbol, model, as_of in self.outdated
            if (symbol, model) in made or (symbol in symbols and model not in self.run.settings.models)
        ]

    def _fail(self, symbol: str, step: str, message: str) -> None:
        self.run.report([Problem(symbol, step, "error", message)])
