"""Which forecasts a night or a backfill has to make for a batch of tickers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

from forecasting.core.calendars import get_calendar
from forecasting.core.errors import Problem
from forecasting.core.labels import is_morning
from forecasting.core.run import Run
from forecasting.db.tickers import Ticker
from forecasting.inputs.features import TickerFeatures
from forecasting.models.registry import get_model
from forecasting.night import predictions
from forecasting.night.explain import explain_night
from forecasting.night.loading import Loader, bars_through
from forecasting.night.output import Done, Key, Output, Published
from forecasting.night.selection import FEWEST_BARS
from forecasting.night.versions import Version
from forecasting.scoring import store as scores
from forecasting.scoring.due import score_ahead

_DOUBTFUL_MOVE = 0.3


@dataclass(frozen=True)
class Term:
    """A version's time in service during a backfill, both ends included."""

    version: Version
    first: date
    last: date


def publish_night(loader: Loader, in_service: Sequence[Version], batch: Sequence[Ticker]) -> Published:
    """Forecast from each ticker's last bar, and in the evening refresh its errors on the held-out days."""
    run = loader.run
    tickers = [
        sound for ticker in loader.features(batch) if (sound := _through_last_sound_close(run, ticker))
    ]
    output = Output(run, *_already_tonight(run, tickers))
    for version in in_service:
        output.forecast(version, [(ticker, np.array([len(ticker) - 1])) for ticker in tickers])
    published = output.flush()
    if not is_morning(run.label):
        # A long watchlist's other tickers are explained when somebody asks.
        pooled = {ticker.symbol for ticker in loader.watchlist[: run.settings.pool_size]}
        explain_night(run, in_service, [ticker for ticker in tickers if ticker.symbol in pooled])
    return published


def publish_backfill(loader: Loader, terms: Sequence[Term], batch: Sequence[Ticker]) -> Published:
    """Forecast from every bar in each term."""
    run, tickers = loader.run, loader.features(batch)
    with run.engine.connect() as connection:
        symbols, since = [ticker.symbol for ticker in tickers], min(term.first for term in terms)
        done = predictions.backfilled_days(connection, symbols, run.settings.horizons, run.label, since)
    output = Output(run, done, is_backfill=True)
    usable = [(ticker, _usable_bars(ticker)) for ticker in tickers]
    for term in run.track(terms, "Replaying"):
        wanted = []
        for ticker, bars in usable:
            first, end = (bars_through(ticker.dates, day) for day in (term.first - timedelta(1), term.last))
            wanted.append((ticker.head(end), bars[(bars >= first) & (bars < end)]))
        output.forecast(term.version, wanted)
    published = output.flush()
    with run.timing("score"):  # one process scores while the other forecasts
        score_ahead(run)
    return published


def _usable_bars(ticker: TickerFeatures) -> NDArray[np.intp]:
    """Those with enough history behind them, unless a suspect jump puts the close itself in doubt."""
    level = np.log(ticker.history.close)
    doubtful = ticker.history.suspect & (np.abs(np.diff(level, prepend=level[0])) > _DOUBTFUL_MOVE)
    return FEWEST_BARS - 1 + np.flatnonzero(~doubtful[FEWEST_BARS - 1 :])


def _through_last_sound_close(run: Run, ticker: TickerFeatures) -> TickerFeatures | None:
    if not ticker.history.suspect[-1]:
        return ticker
    bars = _usable_bars(ticker)
    sound = ticker.head(int(bars[-1]) + 1) if len(bars) else None
    remedy = f"the forecast starts from the close of {sound.dates[-1]}" if sound else "there is no forecast"
    message = f"The move into the latest close is suspect; {remedy}"
    run.report([Problem(ticker.symbol, "check", "warning", message, ticker.dates[-1].item())])
    return sound


def _already_tonight(run: Run, tickers: Sequence[TickerFeatures]) -> tuple[Done, list[Key]]:
    """The forecasts that stand with their held-out errors, and the late ones that are outdated."""
    by_symbol = {ticker.symbol: ticker for ticker in tickers}
    nights = {ticker.symbol: ticker.dates[-1].item() for ticker in tickers}
    with run.engine.connect() as connection:
        stored = predictions.of_nights(connection, run.label, nights)
        measured = scores.with_holdout(connection, run.label, list(nights)) if stored else set()
    done, outdated, warnings = {}, [], {}
    for row in stored:
        ticker = by_symbol[row.symbol]
        corrected = not math.isclose(row.last_close, ticker.history.close[-1], rel_tol=1e-4)
        target = get_calendar(ticker.history.calendar).after(ticker.dates[-1], max(row.horizons)).item()
        inputs = get_model(row.model, run.settings).inputs if row.model in run.settings.models else ()
        has_new_input = any(ticker.blocks[name].known[-1] and name not in row.inputs for name in inputs)
        is_measured = is_morning(run.label) or (row.symbol, row.model) in measured
        if row.kind == "late" and (corrected or has_new_input or target != row.last_target):
            outdated.append((row.symbol, row.model, nights[row.symbol]))
        elif set(run.settings.horizons) <= set(row.horizons) and is_measured:
            done[row.symbol, row.model] = ticker.dates[-1:]
        if row.kind == "live" and corrected:
            message = (
                f"The close was {row.last_close:g} when the live forecast was written, which stays as it is"
            )
            warnings[row.symbol] = Problem(row.symbol, "check", "warning", message, nights[row.symbol])
    run.report(warnings.values())
    return done, outdated
