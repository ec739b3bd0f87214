"""Sharing out the day's requests to marketaux: tonight's counts, then more of tonight, then history."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from forecasting.core.calendars import DAY, get_calendar
from forecasting.core.errors import describe
from forecasting.core.run import Run
from forecasting.core.settings import Settings
from forecasting.db.tickers import Ticker
from forecasting.inputs.news import store
from forecasting.inputs.news.data import MARKETAUX
from forecasting.inputs.news.marketaux import Marketaux
from forecasting.inputs.news.retention import first_kept_day
from forecasting.inputs.news.saving import in_turn, save_answer, tonight, warn
from forecasting.services.fetch_loop import fetch_each
from forecasting.services.quota import QuotaSpentError


def its_symbol(ticker: Ticker) -> str:
    """The ticker as marketaux writes it: BTCUSD for Yahoo's BTC-USD."""
    usual = ticker.symbol.replace("-", "") if ticker.kind == "CRYPTOCURRENCY" else ticker.symbol
    return ticker.news_symbol or usual


class _Page(NamedTuple):
    ticker: Ticker
    day: date
    number: int = 1


class _Answered(defaultdict[str, set[date]]):
    """By symbol, the days that this run has counted."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(set)


def collect(run: Run, tickers: Sequence[Ticker], first: Collection[str]) -> None:
    service = Marketaux(run)
    failed: set[Ticker] = set()
    following: list[_Page] = []

    def fetch(asked: _Page) -> None:
        ticker, day, number = asked
        if ticker in failed:
            return
        calendar = get_calendar(ticker.calendar)
        after, before = calendar.close(np.datetime64(day) - DAY), calendar.close(day)
        page = service.page(ticker.symbol, its_symbol(ticker), after, before, number)
        save_answer(run, ticker, MARKETAUX, day, page.found, page.articles)
        run.shared(_Answered)[ticker.symbol].add(day)
        if not page.is_last and number < run.settings.marketaux_pages and day == tonight(run, ticker):
            following.append(asked._replace(number=number + 1))

    def give_up_on(asked: _Page, error: Exception) -> None:
        failed.add(asked.ticker)
        save_answer(run, asked.ticker, MARKETAUX, asked.day, None)
        warn(run, asked.ticker.symbol, f"No headlines from marketaux for {asked.day}: {describe(error)}")

    due = [_Page(ticker, tonight(run, ticker)) for ticker in in_turn(run, tickers, MARKETAUX, first)]
    left = fetch_each(run, "marketaux", due, fetch, give_up_on)
    if left.reason:
        message = f"marketaux's headlines for {len(left.waiting)} ticker(s) wait their turn: {left.reason}"
        return warn(run, None, message)
    while following and not left.reason:
        due, following = following, []
        left = fetch_each(run, f"marketaux, page {due[0].number}", due, fetch, give_up_on)
    if not left.reason:
        earlier = [_Page(*each) for each in _missing_history(run, tickers)]
        left = fetch_each(run, "marketaux, earlier days", earlier, fetch, give_up_on)
    if left.reason and not isinstance(left.reason, QuotaSpentError):  # spare requests are meant to run out
        warn(run, None, f"Earlier headlines from marketaux wait for another night: {left.reason}")


def withdraw(run: Run, tickers: Sequence[Ticker]) -> None:
    with run.engine.begin() as connection:
        for ticker in tickers:
            store.remove_answers(
                connection, ticker.symbol, MARKETAUX, run.now, run.shared(_Answered)[ticker.symbol]
            )


def _missing_history(run: Run, tickers: Sequence[Ticker]) -> Iterator[tuple[Ticker, date]]:
    """Earlier days without a count: every ticker's most recent one before anyone's older."""
    back = -np.arange(1, run.settings.marketaux_history_days + 1)
    if not len(back):
        return
    earlier = {
        it.calendar: get_calendar(it.calendar).after(tonight(run, it), back).tolist() for it in tickers
    }
    with run.engine.connect() as connection:
        counted = store.counted_days(connection, MARKETAUX, min(days[-1] for days in earlier.values()))
    for position in range(len(back)):
        for ticker in tickers:
            day = earlier[ticker.calendar][position]
            if day >= first_kept_day(run) and (ticker.symbol, day) not in counted:
                yield ticker, day
