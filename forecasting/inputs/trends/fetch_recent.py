"""A ticker's newest days: the last week by hour each day, and the last months by day when they are due."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta

from forecasting.core.errors import Problem
from forecasting.db import tickers as ticker_store
from forecasting.db.tickers import Ticker
from forecasting.inputs.trends import keyword as trends_keyword
from forecasting.inputs.trends import plan, store, window_store
from forecasting.inputs.trends.asker import Asker, search_of
from forecasting.inputs.trends.plan import Span
from forecasting.inputs.trends.refresh import OPEN_DAYS, refresh
from forecasting.inputs.trends.route import Search
from forecasting.inputs.trends.window_store import Progress, Series
from forecasting.inputs.trends.windows import Window
from forecasting.services.pacing import GaveUpError, ServiceError, TransientError

_NEVER = datetime.min.replace(tzinfo=UTC)
_DAILY_EVERY = timedelta(3)
_DAILY_AT_LEAST_EVERY = timedelta(6)  # hourly windows are kept for a week, and must reach the daily ones
_HOURS_REACH_BACK = timedelta(4)  # to a stored day, with three days in common
_MOST_FAILED_LOOK_UPS = 3


@dataclass
class RecentFetch:
    asker: Asker
    retry_after: timedelta
    """How long a search that gave nothing is left out."""
    failed_look_ups: int = 0

    def __post_init__(self) -> None:
        self.run, self.today = self.asker.run, self.asker.today

    def due(self, tickers: Sequence[Ticker]) -> list[Ticker]:
        """Those that lack today's query, longest waiting first."""
        found = self._progress(tickers)
        due = [one for one in found if not self._is_current(found[one]) and self._may_try(found[one])]
        return sorted(due, key=lambda one: found[one].tried_at or _NEVER)

    def current(self, tickers: Sequence[Ticker]) -> list[Ticker]:
        """Those whose daily data is recent, so that there is something to extend backwards."""
        return [
            ticker
            for ticker, progress in self._progress(tickers).items()
            if self._has_daily_within(progress, _DAILY_AT_LEAST_EVERY)
        ]

    def provisional(self, tickers: Sequence[Ticker]) -> list[Ticker]:
        """Those that are up to date by the hour, and due to have those days replaced by daily data."""
        return [
            ticker
            for ticker, progress in self._progress(tickers).items()
            if self._is_current(progress)
            and not self._has_daily_within(progress, _DAILY_EVERY)
            and self._may_try(progress)
        ]

    def bring_up_to_date(self, ticker: Ticker) -> None:
        if not (ticker := self._with_keyword(ticker)).keyword:
            return
        (progress,) = self._progress([ticker]).values()
        hourly = self.run.settings.trends_hourly_tail
        hours_will_do = hourly and self._has_daily_within(progress, _DAILY_AT_LEAST_EVERY)
        hours_will_do &= (progress.through or date.min) >= self.today - _HOURS_REACH_BACK
        daily = not hours_will_do and not self._has_daily_within(progress, timedelta(1))
        self._fetch(ticker, progress, daily, hourly)

    def settle(self, ticker: Ticker) -> None:
        self._fetch(ticker, self._progress([ticker])[ticker], daily=True, hourly=False)

    def _progress(self, tickers: Sequence[Ticker]) -> dict[Ticker, Progress]:
        """Each with the keyword that it has by now."""
        with self.run.engine.connect() as connection:
            keywords = store.stored_keywords(connection, [one.symbol for one in tickers])
            stored = window_store.progress_of(connection, list(keywords))
        found = {(one.symbol, Search(one.keyword, one.region, one.category)): it for one, it in stored}
        named = [replace(one, keyword=one.keyword or keywords.get(one.symbol)) for one in tickers]
        return {one: found.get((one.symbol, search_of(one)), Progress()) for one in named}

    def _is_current(self, progress: Progress) -> bool:
        if not self.run.settings.trends_hourly_tail:
            return self._has_daily_within(progress, timedelta(1))
        return progress.hourly_at is not None and progress.hourly_at.astimezone(UTC).date() >= self.today

    def _has_daily_within(self, progress: Progress, days: timedelta) -> bool:
        return progress.daily_at is not None and progress.daily_at.astimezone(UTC).date() > self.today - days

    def _may_try(self, progress: Progress) -> bool:
        tried_at = progress.tried_at or _NEVER
        gave_something = tried_at in (progress.daily_at, progress.hourly_at)
        return gave_something or tried_at <= self.run.now - self.retry_after

    def _fetch(self, ticker: Ticker, progress: Progress, daily: bool, hourly: bool) -> None:
        series, top_up = self.asker.series(ticker), plan.top_up(self.today, progress.last_daily)
        span, windows = top_up or Span.ending(self.today, plan.DAILY_DAYS), []
        try:
            if daily:
                if (days := self.asker.window(ticker, span)) is None:
                    message = f"No usable answer for '{ticker.keyword}'; stored values are kept"
                    return self.asker.warn(ticker, message)
                windows.append(days)
                if days.step != "day":
                    message = f"Asked for days of '{ticker.keyword}', Google answered by {days.step}"
                    return self.asker.warn(ticker, message)
            if hourly:
                if (hours := self.asker.last_week(ticker)) is None or hours.step != "hour":
                    message = f"No usable hourly answer for '{ticker.keyword}'; its last days are missing"
                    return self.asker.warn(ticker, message)
                windows.append(hours)
        finally:
            self._save(ticker, series, windows, span, progress.last_daily if top_up else None)

    def _save(
        self, ticker: Ticker, series: Series, windows: list[Window], span: Span, last_daily: date | None
    ) -> None:
        """`last_daily` is the stored day that the windows continue from; None for a fresh start."""
        run = self.run
        with run.engine.begin() as connection:
            store.lock_ticker(connection, ticker.symbol)
            if not self.asker.stopped:  # a turn that was cut short is taken again first
                window_store.change_series(connection, series.id, tried_at=run.now)
            if not windows:
                return
            routine = last_daily is not None and not windows[0].is_coarse
            for window in windows:
                window_store.add_window(connection, series.id, window, run.id, run.now, routine)
            if not routine:
                window_store.change_series(connection, series.id, history_from=span.first, needs_rebuild=True)
            problems = refresh(run, connection, ticker, last_daily and last_daily + timedelta(1))
            window_store.prune_windows(connection, series.id, run.now - OPEN_DAYS)
        run.report(problems)

    def _with_keyword(self, ticker: Ticker) -> Ticker:
        """A keyword is for good, so a term is chosen only once Google has said that it has no topic."""
        if ticker.keyword:
            return ticker
        topic = None
        if ticker.name and ticker.kind == "EQUITY":
            if self.failed_look_ups >= _MOST_FAILED_LOOK_UPS:
                return ticker  # they must not use up what the other tickers need
            try:
                topics = self.asker.topics(trends_keyword.plain_name(ticker.name))
            except GaveUpError, TransientError:
                self.failed_look_ups += 1
                raise
            except ServiceError:  # the name itself cannot be looked up
                topics = []
            topic = trends_keyword.company_topic(ticker.name, topics)
        keyword = topic or trends_keyword.default_term(ticker.symbol, ticker.name, ticker.instrument_type)
        with self.run.engine.begin() as connection:
            ticker_store.change(connection, ticker.symbol, keyword=keyword)
        chosen = f"the topic {ticker.name} ({topic})" if topic else f"'{keyword}'"
        message = f"Search interest follows {chosen}; `forecast add {ticker.symbol} --keyword` changes that"
        self.run.report([Problem(ticker.symbol, "trends", "info", message)])
        return replace(ticker, keyword=keyword)
