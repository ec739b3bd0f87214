"""From the store to features."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import cached_property, partial
from typing import Any

import numpy as np

from forecasting.core.calendars import Days, get_calendar, instant
from forecasting.core.editions import EVENING, MORNING, Edition
from forecasting.core.errors import Problem, describe
from forecasting.core.labels import is_morning
from forecasting.core.run import Run
from forecasting.core.steps import ahead_of_use, batches, isolating_faults
from forecasting.db.tickers import Ticker
from forecasting.inputs.features import TickerFeatures, build_features, with_all_inputs
from forecasting.inputs.history import History
from forecasting.models.registry import series_read_by
from forecasting.night.selection import FEWEST_BARS

_READ_AT_ONCE = 25  # tickers; Postgres reads the next ones while these get their features


def bars_through(dates: Days, day: date) -> int:
    return int(np.searchsorted(dates, np.datetime64(day), side="right"))


def until(ticker: TickerFeatures, day: date) -> TickerFeatures:
    return ticker.head(bars_through(ticker.dates, day))


def finished_bars(histories: Sequence[History], now: datetime, edition: Edition = EVENING) -> list[History]:
    """As a run at that moment sees them. Those too short to forecast are left out."""
    cut = (
        each.head(bars_through(each.dates, get_calendar(each.calendar).last_closed(now)))
        for each in histories
    )
    return [replace(each, now=instant(now), edition=edition) for each in cut if len(each) >= FEWEST_BARS]


class Loader:
    """Features of the finished bars through a day, in the run's edition. Only the pool's stay in memory."""

    def __init__(
        self,
        run: Run,
        watchlist: Sequence[Ticker],
        through: date | None = None,
        pool_from: date | None = None,
    ):
        self.run, self.watchlist, self.through, self.pool_from = run, watchlist, through, pool_from
        self._common: dict[str, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Loader, (self.run, self.watchlist, self.through, self.pool_from)

    def features(self, tickers: Sequence[Ticker]) -> list[TickerFeatures]:
        """Of those that have enough history."""
        held = self.__dict__.get("_candidates", {})
        loaded = self._load([ticker for ticker in tickers if ticker.symbol not in held])
        found = (held.get(ticker.symbol) or loaded.get(ticker.symbol) for ticker in tickers)
        return [features for features in found if features]

    def pool(self, day: date | None = None) -> list[TickerFeatures]:
        """The first tickers in pool order that had enough history on that day, as they stood that evening."""
        evenings = (ticker.in_edition(EVENING) for ticker in self._candidates.values())
        seen = (until(ticker, day) if day else ticker for ticker in evenings)
        return [ticker for ticker in seen if len(ticker) >= FEWEST_BARS][: self.run.settings.pool_size]

    @cached_property
    def _candidates(self) -> dict[str, TickerFeatures]:
        """Enough of the watchlist to fill the pool on `pool_from`, and so on every later day."""
        settings, candidates, old_enough = self.run.settings, {}, 0
        for batch in batches(self.watchlist, min(settings.batch_tickers, settings.pool_size)):
            for symbol, ticker in self._load(batch).items():
                candidates[symbol] = ticker
                old_enough += not self.pool_from or bars_through(ticker.dates, self.pool_from) >= FEWEST_BARS
            if old_enough >= settings.pool_size:
                break
        return candidates

    def _load(self, tickers: Sequence[Ticker]) -> dict[str, TickerFeatures]:
        def report(ticker: Ticker, error: Exception) -> None:
            self.run.report([Problem(ticker.symbol, "features", "error", describe(error))])

        build = partial(self.run.through_outages, self._build)
        built = {ticker.symbol: ticker for ticker in isolating_faults(tickers, build, report)}
        return {ticker.symbol: built[ticker.symbol] for ticker in tickers if ticker.symbol in built}

    def _build(self, tickers: Sequence[Ticker]) -> list[TickerFeatures]:
        run, features, groups = self.run, [], batches(tickers, _READ_AT_ONCE)
        with ahead_of_use(self._read, groups) as reads:
            for _ in groups:
                with run.timing("load"):
                    histories = next(reads)
                with run.timing("features"):
                    complete = finished_bars(
                        histories, run.now, MORNING if is_morning(run.label) else EVENING
                    )
                    features += build_features(complete, run.settings)
        return features

    def _read(self, tickers: Sequence[Ticker]) -> list[History]:
        series = series_read_by(self.run.settings.models)
        with self.run.engine.connect() as connection:
            return with_all_inputs(connection, tickers, self.through, series, self._common)
