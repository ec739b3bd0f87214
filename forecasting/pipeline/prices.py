"""Storing prices, and keeping them up to date from Yahoo."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from forecasting.calendars import TradingCalendar, get_calendar
from forecasting.ingest import prices as ingest
from forecasting.pipeline.run import Run
from forecasting.pipeline.saved import Saved
from forecasting.store import price_writes
from forecasting.store.tickers import Ticker


def fetch_prices(run: Run, tickers: Sequence[Ticker], since: date | None = None) -> None:
    """Bring each ticker's bars up to its last finished day, and back to `since`."""
    from forecasting.pipeline.price_fetch import fetch_all  # an import of files need not load yfinance

    fetch_all(run, tickers, since)


def save_bars(run: Run, connection: Connection, ticker: Ticker, bars: pd.DataFrame, source: str) -> Saved:
    """Check the bars and store them, inside the caller's transaction. The caller reports the problems."""
    calendar = get_calendar(ticker.calendar)
    from_yahoo = source == "yahoo"
    new = ingest.check(bars, calendar, last_finished(run, calendar), from_yahoo=from_yahoo)
    stored = price_writes.lock_stored(connection, ticker.symbol, run.now)
    saved = Saved(rejected=len(bars) - len(new.bars))
    findings, fresh = [], new.bars.date
    if len(new.bars):
        # The stored unit stands, unless it has no name and Yahoo, or a file of all its days, differs.
        overruled = from_yahoo or np.isin(stored.bars.date, new.bars.date).all()
        keep_unit = ticker.currency is not None or not overruled
        revision = ingest.revise(stored.bars, stored.suspect, new, calendar, keep_unit=keep_unit)
        history, written = revision.history, revision.written
        sources = np.full(len(history), source, object)
        sources[~np.isin(history.date, new.bars.date)] = stored.source[
            ~np.isin(stored.bars.date, new.bars.date)
        ]
        price_writes.write(
            connection,
            stored,
            revision.rebasing,
            history[written],
            revision.suspect[written],
            sources[written],
        )
        added = len(history) - len(stored.bars)
        unchanged = int(revision.unchanged[np.searchsorted(history.date, new.bars.date)].sum())
        saved = replace(saved, added=added, unchanged=unchanged, changed=len(new.bars) - added - unchanged)
        findings, fresh = revision.findings, history.date[written]
    # Yahoo repeats its faults with each overlap; a file's are reported whenever it is imported.
    if from_yahoo and len(stored.bars):
        days = bars["date"].to_numpy("datetime64[D]")
        fresh = np.union1d(fresh, days[(days < stored.bars.date[0]) | (days > stored.bars.date[-1])])
        findings += [ingest.only_on(finding, fresh) for finding in new.findings]
    else:
        findings += new.findings
    return replace(saved, problems=ingest.as_problems(ticker.symbol, findings, calendar))


def last_finished(run: Run, calendar: TradingCalendar) -> date:
    """The last day whose bar is final. Shut days that have passed count, in case the calendar is wrong."""
    settled = run.now - timedelta(minutes=run.settings.close_margin_minutes)
    closed = calendar.last_closed(settled)
    yesterday = settled.astimezone(calendar.zone).date() - timedelta(days=1)
    return max(closed, min(yesterday, (calendar.after(closed) - 1).item()))
