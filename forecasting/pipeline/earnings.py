"""Storing earnings dates, and refreshing them from Yahoo. They are optional: a failure is a warning."""

from collections.abc import Sequence
from datetime import date, timedelta

import pandas as pd
from sqlalchemy import Connection

from forecasting.calendars import get_calendar
from forecasting.errors import Problem, describe
from forecasting.ingest.earnings import TIMINGS, dated, one_per_release, outdated
from forecasting.pipeline.run import Run
from forecasting.pipeline.saved import Saved
from forecasting.sources.pacing import GaveUpError
from forecasting.store import earnings, price_fetches
from forecasting.store.price_fetches import Fetched
from forecasting.store.tickers import Ticker, watchlist

_PLAUSIBLE_FROM = "1950-01-01"
_PLAUSIBLE_AHEAD = timedelta(days=5 * 365)
_NEAR_RELEASE = timedelta(days=10)
_REFRESH_NEAR_RELEASE = 2  # days
_TYPES = {"symbol": "str", "date": "datetime64[s]", "timing": "str"}


def save_earnings(run: Run, connection: Connection, rows: pd.DataFrame, source: str) -> Saved:
    """Store dates inside the caller's transaction. A date near a stored one has moved it."""
    given = rows.reindex(columns=list(_TYPES)).astype(_TYPES)
    given = given.assign(
        date=given["date"].dt.normalize(), timing=given["timing"].where(given["timing"].isin(TIMINGS))
    )
    today = pd.Timestamp(run.now.date())
    plausible = given["symbol"].notna() & given["date"].between(_PLAUSIBLE_FROM, today + _PLAUSIBLE_AHEAD)
    new = one_per_release(given[plausible])
    believed = earnings.lock_believed(connection, new["symbol"].unique().tolist()).astype(_TYPES)
    listed = _keys(believed).isin(_keys(new))
    replaced = outdated(believed, new)
    # Yahoo's page lists all that is scheduled, so a coming date that it gave and now lacks is withdrawn.
    dropped = (source == "yahoo") & believed["source"].eq("yahoo") & (believed["date"] >= today) & ~listed
    earnings.withdraw(connection, believed[replaced | dropped], run.now)
    fresh = new[~_keys(new).isin(_keys(believed[~replaced]))]
    earnings.believe(connection, fresh, source, run.now)
    changed = min(int(replaced.sum()), len(fresh))
    problems = []
    if implausible := int((~plausible).sum()):
        problems.append(
            Problem(None, "earnings", "warning", f"{implausible} rows lack a symbol or a plausible date")
        )
    if (repeats := int(plausible.sum()) - len(new)) and source != "yahoo":
        message = f"{repeats} dates were left out, as the company has a timed or later one within 30 days"
        problems.append(Problem(None, "earnings", "info", message))
    return Saved(len(fresh) - changed, changed, len(new) - len(fresh), len(rows) - len(new), problems)


def _keys(rows: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(rows[["symbol", "date"]])


def fetch_earnings(run: Run, tickers: Sequence[Ticker]) -> None:
    """Refresh the shares whose dates are due: weekly, and more often just before a release."""
    with run.engine.connect() as connection:
        states, upcoming = price_fetches.load(connection), earnings.next_dates(connection, run.now)
        current = {ticker.symbol: ticker for ticker in watchlist(connection, with_removed=True)}
    due = [
        ticker
        for ticker in (current.get(ticker.symbol, ticker) for ticker in tickers)
        if _is_due(run, ticker, states.get(ticker.symbol, Fetched()), upcoming.get(ticker.symbol))
    ]
    for done, ticker in enumerate(run.track(due, "Fetching earnings dates") if due else []):
        try:
            run.report(_fetch(run, ticker, has_dates=ticker.symbol in upcoming))
        except GaveUpError as error:
            message = f"Earnings dates of {len(due) - done} tickers were not refreshed: {error}"
            run.report([Problem(None, "earnings", "warning", message)])
            return
        except Exception as error:
            message = f"Earnings dates were not refreshed: {describe(error)}"
            run.report([Problem(ticker.symbol, "earnings", "warning", message)])


def _is_due(run: Run, ticker: Ticker, state: Fetched, release: date | None) -> bool:
    is_share = ticker.instrument_type in (None, "EQUITY") and not ticker.calendar.startswith("24/")
    if not is_share or ticker.symbol.startswith("^") or state.misses:
        return False
    days = run.settings.earnings_refresh_days
    if release and timedelta(0) <= release - run.now.date() <= _NEAR_RELEASE:
        days = min(days, _REFRESH_NEAR_RELEASE)
    # Half a day's slack, as no two nights start on the same second.
    return state.earnings_at is None or run.now - state.earnings_at >= timedelta(days=days - 0.5)


def _fetch(run: Run, ticker: Ticker, has_dates: bool) -> list[Problem]:
    from forecasting.sources.yahoo import yahoo_for  # an import of files need not load yfinance
    from forecasting.sources.yahoo_data import get_earnings_moments

    moments = get_earnings_moments(yahoo_for(run.settings, (run.id, run.started)), ticker.symbol)
    with run.engine.begin() as connection:
        price_fetches.record(connection, ticker.symbol, earnings_at=run.now)
        if moments is not None:
            rows = dated(moments, get_calendar(ticker.calendar)).assign(symbol=ticker.symbol)
            return save_earnings(run, connection, rows, "yahoo").problems
    message = "Yahoo's page lists no earnings dates; the stored ones are kept"
    return [Problem(ticker.symbol, "earnings", "warning", message)] if has_dates else []
