"""Collecting tonight's headlines from Yahoo."""

import time
from collections.abc import Sequence

import numpy as np
import pandas as pd

from forecasting.calendars import get_calendar
from forecasting.errors import Problem
from forecasting.inputs.news import YAHOO
from forecasting.pipeline.news_intake import in_turn, save_answer, tonight, warn
from forecasting.pipeline.run import Run
from forecasting.sources.pacing import GaveUpError, ServiceError
from forecasting.sources.yahoo import yahoo_for
from forecasting.sources.yahoo_news import get_headlines
from forecasting.store.tickers import Ticker


def collect(run: Run, tickers: Sequence[Ticker]) -> None:
    yahoo = yahoo_for(run.settings, (run.id, run.started))
    due, empty = in_turn(run, tickers, YAHOO), []
    deadline = time.monotonic() + run.settings.news_budget_seconds
    for done, ticker in enumerate(run.track(due, "Yahoo headlines")):
        try:
            if done and time.monotonic() > deadline:
                raise GaveUpError("the time budget for headlines is spent")
            articles = get_headlines(yahoo, ticker.symbol)
        except GaveUpError as error:
            warn(run, None, f"Yahoo's headlines for {len(due) - done} ticker(s) wait their turn: {error}")
            break
        except ServiceError as error:
            save_answer(run, ticker, YAHOO, tonight(run, ticker), None)
            warn(run, ticker.symbol, f"No headlines from Yahoo: {error}")
        else:
            save_answer(run, ticker, YAHOO, tonight(run, ticker), _count(run, ticker, articles), articles)
            if articles.empty:
                empty.append(ticker.symbol)
    if empty:
        listed = ", ".join(empty[:5]) + (f" and {len(empty) - 5} more" if len(empty) > 5 else "")
        run.report([Problem(None, "news", "info", f"Yahoo listed no headlines for {listed}: left unknown")])


def _count(run: Run, ticker: Ticker, articles: pd.DataFrame) -> int | None:
    """Tonight's headlines; unknown if the list is empty, or was full before it reached back to the close."""
    published = articles["published_at"].dt.tz_convert(None).to_numpy("datetime64[s]")
    close = get_calendar(ticker.calendar).close(tonight(run, ticker))
    if articles.empty or (len(articles) >= run.settings.yahoo_headlines and published.min() >= close):
        return None
    close_before = get_calendar(ticker.calendar).close(np.datetime64(tonight(run, ticker)) - 1)
    return int(((published >= close_before) & (published < close)).sum())
