"""One run's requests to Google Trends. Whatever goes wrong is a warning: forecasts go on without."""

from collections.abc import Callable, Sequence
from datetime import UTC
from itertools import takewhile

import pandas as pd

from forecasting.core.errors import Problem, describe
from forecasting.core.run import Run
from forecasting.db.tickers import Ticker
from forecasting.inputs.trends import window_store
from forecasting.inputs.trends.google import GoogleTrends
from forecasting.inputs.trends.plan import Span, daily_ranges
from forecasting.inputs.trends.route import LAST_WEEK_BY_HOUR, Route, Search
from forecasting.inputs.trends.serpapi import SerpApi
from forecasting.inputs.trends.window_store import Series
from forecasting.inputs.trends.windows import Window
from forecasting.services.pacing import GaveUpError, ServiceError


def route_for(run: Run) -> Route:
    key = run.settings.serpapi_key
    return SerpApi(run, key) if key else GoogleTrends(run)


class Asker:
    def __init__(self, run: Run, before_query: Callable[[], None] = lambda: None) -> None:
        """`before_query` can end the asking, with a GaveUpError."""
        self.run, self.route, self._before_query = run, route_for(run), before_query
        self.today = run.now.astimezone(UTC).date()
        self.queries = 0
        self.stopped: GaveUpError | None = None
        self._answers: dict[tuple[Search, tuple[str, ...]], pd.Series] = {}  # share classes share a search

    def topics(self, name: str) -> list[dict[str, str]]:
        return self._ask(lambda: self.route.topics(name))

    def window(self, ticker: Ticker, span: Span) -> Window | None:
        """The answer for a range of days, at the step that Google chooses; None if it holds no data."""
        return self._read(self._interest(ticker, [str(span)]))

    def last_week(self, ticker: Ticker) -> Window | None:
        return self._read(self._interest(ticker, [LAST_WEEK_BY_HOUR]))

    def days(self, ticker: Ticker, span: Span) -> tuple[Window | None, Span]:
        """Daily values from one query for several ranges, and the days that they answer for.

        A range of zeros is missing data, so the answer ends at the first one, counting back.
        """
        ranges = daily_ranges(span)
        values = self._interest(ticker, [str(part) for part in ranges])
        filled = list(takewhile(lambda part: values[str(part.first) : str(part.last)].any(), ranges))
        if not filled:
            return None, ranges[0]
        return self._read(values[str(filled[-1].first) :]), Span(filled[-1].first, span.last)

    def _interest(self, ticker: Ticker, timeframes: Sequence[str]) -> pd.Series:
        search = search_of(ticker)
        if (key := (search, tuple(timeframes))) not in self._answers:
            self._answers[key] = self._ask(lambda: self.route.interest(search, timeframes))
        return self._answers[key]

    def _read(self, values: pd.Series) -> Window | None:
        window = Window.read(values).ended_by(self.run.now) if len(values) > 1 else None
        return None if window is None or window.is_blank else window

    def _ask[Answer](self, query: Callable[[], Answer]) -> Answer:
        if not self.stopped:
            try:
                self._before_query()
                answer = query()
                self.queries += 1
                return answer
            except GaveUpError as reason:
                self.stopped = reason
            except ServiceError:
                self.queries += 1
                if not self.route.pacer.gave_up:
                    raise
                # The fault that ends the asking is no fault of the ticker whose turn it was.
                self.stopped = GaveUpError(self.route.pacer.gave_up)
        raise self.stopped

    def series(self, ticker: Ticker) -> Series:
        search = search_of(ticker)
        with self.run.engine.begin() as connection:
            return window_store.open_series(
                connection,
                ticker.symbol,
                window_store.FETCHED,
                search.keyword,
                search.region,
                search.category,
            )

    def failed(self, ticker: Ticker, error: Exception) -> None:
        self.warn(ticker, f"Search interest is incomplete: {describe(error)}")

    def warn(self, ticker: Ticker | None, message: str) -> None:
        self.run.report([Problem(ticker.symbol if ticker else None, "trends", "warning", message)])


def search_of(ticker: Ticker) -> Search:
    return Search(ticker.keyword or "", ticker.trends_region, ticker.trends_category)
