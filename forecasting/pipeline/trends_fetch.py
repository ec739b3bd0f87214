"""One run's requests to Google Trends. Whatever goes wrong is a warning: forecasts go on without."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pandas as pd

from forecasting.errors import ForecastError, Problem, describe
from forecasting.ingest import trends_keyword, trends_plan
from forecasting.ingest.trends_plan import Span
from forecasting.ingest.trends_windows import FIRST_DAY, Window, day_number, day_of
from forecasting.pipeline.run import Run
from forecasting.pipeline.trends_rebuild import OPEN_DAYS, refresh
from forecasting.sources.google_trends import GoogleTrends, Search
from forecasting.sources.pacing import ServiceError
from forecasting.store import tickers as ticker_store
from forecasting.store import trends, trends_windows
from forecasting.store.tickers import Ticker
from forecasting.store.trends_windows import Series

_MOST_BLANKS = 3
_NEVER = datetime.min.replace(tzinfo=UTC)


class TrendsFetch:
    def __init__(self, run: Run, since: date | None) -> None:
        self.run = run
        self.google = GoogleTrends(run.settings)
        self.today = run.now.astimezone(UTC).date()
        self.start = max(since or self.today - timedelta(365.25 * run.settings.history_years), FIRST_DAY)
        self.answers: dict[tuple[Search, Span | None], Window | None] = {}  # share classes share a search

    def fetch(self, tickers: Sequence[Ticker]) -> None:
        with self.run.engine.connect() as connection:
            stored = trends_windows.series_of(connection, [ticker.symbol for ticker in tickers])
        tried = {
            (one.symbol, Search(one.keyword, one.region, one.category)): one.tried_at
            for one in stored
            if one.source == "google"
        }
        waiting = deque(sorted(tickers, key=lambda one: tried.get((one.symbol, _search(one))) or _NEVER))
        fresh: list[Ticker] = []
        for ticker in self.run.track(list(waiting), "Fetching search interest"):
            self._guarded(ticker, lambda one: fresh.extend(self._recent(one)))
            if self.google.pacer.gave_up:
                break
            waiting.popleft()
        unfinished = self._history(fresh)

        if why := self.google.pacer.gave_up:
            left = [f"{len(waiting)} ticker(s) keep their stored search interest, if any"] * bool(waiting)
            left += [f"older days of {unfinished} ticker(s) are still to fetch"] * bool(unfinished)
            self._warn(None, f"Stopped because {why}: {'; '.join(left)}. The next run resumes")

    def _recent(self, ticker: Ticker) -> list[Ticker]:
        """Bring one ticker up to date. Returns it with its keyword, if it has a series to extend."""
        ticker = self._with_keyword(ticker)
        series = self._series(ticker)
        with self.run.engine.connect() as connection:
            stored = trends_windows.windows_of(
                connection, series.id, self.today - timedelta(trends_plan.DAILY_DAYS)
            )
        done = {one.window.step for one in stored if one.fetched_at.astimezone(UTC).date() >= self.today}
        last_daily = max(
            (day_of(one.window.stop - 1) for one in stored if one.window.step == "day"), default=None
        )
        top_up = trends_plan.top_up(self.today, last_daily)
        span = top_up or Span.ending(self.today, trends_plan.DAILY_DAYS)
        windows = []
        try:
            if "day" not in done:
                daily = self._window(ticker, span)
                if daily is None:
                    self._warn(ticker, f"No usable answer for '{ticker.keyword}'; stored values are kept")
                    return []
                windows.append(daily)
                if daily.step != "day":
                    self._warn(
                        ticker, f"Asked for days of '{ticker.keyword}', Google answered by {daily.step}"
                    )
                    return []
            if self.run.settings.trends_hourly_tail and "hour" not in done:
                hourly = self._window(ticker, None)
                if hourly is not None and hourly.step == "hour":
                    windows.append(hourly)
                else:
                    self._warn(
                        ticker, f"No usable hourly answer for '{ticker.keyword}'; its last days are missing"
                    )
        finally:
            self._save_recent(ticker, series, windows, span, last_daily if top_up else None)
        return [ticker]

    def _save_recent(
        self, ticker: Ticker, series: Series, windows: list[Window], span: Span, last_daily: date | None
    ) -> None:
        """`last_daily` is the stored day that the windows continue from; None for a fresh start."""
        run = self.run
        with run.engine.begin() as connection:
            trends.lock_ticker(connection, ticker.symbol)
            if windows or not self.google.pacer.gave_up:
                trends_windows.change_series(connection, series.id, tried_at=run.now)
            if not windows:
                return
            routine = last_daily is not None and not windows[0].is_coarse
            for window in windows:
                trends_windows.add_window(connection, series.id, window, run.id, run.now, routine)
            if not routine:
                trends_windows.change_series(
                    connection, series.id, history_from=span.first, needs_rebuild=True
                )
            problems = refresh(run, connection, ticker, last_daily and last_daily + timedelta(1))
            trends_windows.prune_windows(connection, series.id, run.now - OPEN_DAYS)
        run.report(problems)

    def _history(self, tickers: Sequence[Ticker]) -> int:
        """One request for each ticker in turn, so that all get recent years first. Counts the unfinished."""
        reached = {ticker: self._series(ticker).history_from or self.today for ticker in tickers}
        behind = [ticker for ticker in tickers if trends_plan.older_window(reached[ticker], self.start)]
        behind.sort(key=reached.__getitem__, reverse=True)
        walks = {ticker: self._walk_back(ticker) for ticker in behind}

        def step(ticker: Ticker) -> None:
            walk = walks.pop(ticker)
            try:
                if next(walk, False):
                    walks[ticker] = walk
            finally:
                if self.google.pacer.gave_up:
                    walks[ticker] = walk

        def turns() -> Iterator[Ticker]:
            while walks and not self.google.pacer.gave_up:
                yield next(iter(walks))

        for ticker in self.run.track(turns(), "Fetching older search interest") if walks else ():
            self._guarded(ticker, step)
        for ticker in tickers:
            if self._series(ticker).needs_rebuild:
                self._guarded(ticker, self._rebuild)
        return len(walks)

    def _walk_back(self, ticker: Ticker) -> Iterator[bool]:
        """Fetch older and older windows, pausing after each request."""
        series = self._series(ticker)
        with self.run.engine.connect() as connection:
            stored = [one.window for one in trends_windows.windows_of(connection, series.id)]
        daily = [_span_of(window) for window in stored if window.step == "day"]
        coarse = [window for window in stored if window.is_coarse]
        anchored = [_span_of(window) for window in coarse]
        reached, blanks = series.history_from or self.today, series.blanks

        def keep(window: Window | None, **progress: object) -> None:
            with self.run.engine.begin() as connection:
                if window is not None:
                    trends_windows.add_window(connection, series.id, window, self.run.id, self.run.now)
                    progress["needs_rebuild"] = True
                if progress:
                    trends_windows.change_series(connection, series.id, **progress)

        while span := trends_plan.older_window(
            reached := trends_plan.reached_through(reached, daily), self.start
        ):
            if anchor := trends_plan.missing_anchor(span, self.start, self.today, anchored):
                anchored.append(anchor)
                keep(window := self._window(ticker, anchor))
                coarse += [window] if window is not None else []
                yield True
            # A weekly zero may be rounding beside a spike, so it is believed only after one blank answer.
            silent = _is_silent(coarse, span.first, reached)
            window = None if silent and blanks else self._window(ticker, span)
            if window is None and not silent and blanks + 1 < _MOST_BLANKS:
                keep(None, blanks=blanks + 1)  # Google sometimes sends zeros for no reason
                self._warn(
                    ticker, f"No usable answer for {span.first} to {span.last}; the next run asks again"
                )
                return
            reached, blanks = span.first, blanks + 1 if window is None else 0
            keep(window, history_from=reached, blanks=blanks)
            yield True
        keep(None, history_from=reached)

    def _rebuild(self, ticker: Ticker) -> None:
        with self.run.engine.begin() as connection:
            trends.lock_ticker(connection, ticker.symbol)
            problems = refresh(self.run, connection, ticker)
        self.run.report(problems)

    def _window(self, ticker: Ticker, span: Span | None) -> Window | None:
        """The answer for a range of days, or for the last week's hours; None if it holds no data."""
        search = _search(ticker)
        if (search, span) not in self.answers:
            values: pd.Series = (
                self.google.interest(search, span.first, span.last)
                if span
                else self.google.last_week_by_hour(search)
            )
            window = Window.read(values).ended_by(self.run.now) if len(values) > 1 else None
            self.answers[search, span] = None if window is None or window.is_blank else window
        return self.answers[search, span]

    def _with_keyword(self, ticker: Ticker) -> Ticker:
        if ticker.keyword:
            return ticker
        with self.run.engine.connect() as connection:
            if keyword := trends.stored_keyword(connection, ticker.symbol):
                return replace(ticker, keyword=keyword)
        topic = None
        if ticker.name and trends_keyword.is_company(ticker.symbol, ticker.instrument_type):
            try:
                topic = trends_keyword.company_topic(
                    ticker.name, self.google.topics(trends_keyword.plain_name(ticker.name))
                )
            except ServiceError:
                if self.google.pacer.gave_up:
                    raise
        keyword = topic or trends_keyword.default_term(ticker.symbol, ticker.name, ticker.instrument_type)
        with self.run.engine.begin() as connection:
            ticker_store.change(connection, ticker.symbol, keyword=keyword)
        chosen = f"the topic {ticker.name} ({topic})" if topic else f"'{keyword}'"
        message = f"Search interest follows {chosen}; `forecast add {ticker.symbol} --keyword` changes that"
        self.run.report([Problem(ticker.symbol, "trends", "info", message)])
        return replace(ticker, keyword=keyword)

    def _series(self, ticker: Ticker) -> Series:
        search = _search(ticker)
        with self.run.engine.begin() as connection:
            return trends_windows.open_series(
                connection, ticker.symbol, "google", search.keyword, search.region, search.category
            )

    def _guarded(self, ticker: Ticker, work: Callable[[Ticker], None]) -> None:
        try:
            work(ticker)
        except Exception as error:
            if not (isinstance(error, ForecastError) and self.google.pacer.gave_up):  # that is said once
                self._warn(ticker, f"Search interest is incomplete: {describe(error)}")

    def _warn(self, ticker: Ticker | None, message: str) -> None:
        self.run.report([Problem(ticker.symbol if ticker else None, "trends", "warning", message)])


def _search(ticker: Ticker) -> Search:
    return Search(ticker.keyword or "", ticker.trends_region, ticker.trends_category)


def _span_of(window: Window) -> Span:
    return Span(day_of(window.first), day_of(window.stop - 1))


def _is_silent(anchors: Sequence[Window], first: date, stop: date) -> bool:
    """Whether a weekly series says that nobody searched on these days, as before a company existed."""
    begin, end = day_number(first), day_number(stop)
    return any(
        anchor.first - 7 <= begin < end <= anchor.stop
        and not anchor.by_day[max(begin - anchor.first, 0) : max(end - anchor.first, 1)].any()
        for anchor in anchors
    )
