"""What is asked of Yahoo: daily bars, earnings dates, and the symbol for a name."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import yfinance as yf

from forecasting.services.pacing import ServiceError, ThrottledError
from forecasting.services.price_provider import Chart, Instrument, NoPricesError, Trade, UnknownSymbolError
from forecasting.services.yahoo import EmptyReplyError, Yahoo, attempt

_COLUMNS = {
    "Open": "open",
    "High": "high",
    "Low": "low",
    "Close": "close",
    "Adj Close": "adj_close",
    "Volume": "volume",
    "Dividends": "dividend",
    "Capital Gains": "capital_gain",
    "Stock Splits": "split",
    "Repaired?": "repaired",
}
_PRICES = ("open", "high", "low", "close", "adj_close")
_WIDEST_BAR = 20  # its highest price over its lowest
_REPEAT_WITHIN = timedelta(days=17)  # as in yfinance
_MOST_EARNINGS_DATES = 100  # yfinance's limit for one request: 25 years


@dataclass
class YahooPrices:
    """Yahoo as a PriceProvider."""

    yahoo: Yahoo
    name = "yahoo"
    label = "Yahoo"

    def bars(self, symbol: str, first: date, last: date, *, retry_empty: bool = True) -> Chart:
        return get_chart(self.yahoo, symbol, first, last, retry_empty=retry_empty)


def get_chart(yahoo: Yahoo, symbol: str, first: date, last: date, *, retry_empty: bool = True) -> Chart:
    """Daily bars from `first` to `last`, both included, the last of which may still be trading."""

    def ask(repair: bool) -> Chart:
        ticker = yf.Ticker(symbol)  # a new one each time: it remembers failures
        history = ticker.history(
            start=first.isoformat(),
            end=(last + timedelta(days=1)).isoformat(),
            auto_adjust=False,
            repair=repair,
            timeout=yahoo.settings.yahoo_timeout_seconds,
        )
        if history.empty:
            raise EmptyReplyError("Yahoo's reply held no prices")
        metadata = ticker.history_metadata
        return Chart(_instrument(symbol, metadata), bars_of(history), _last_trade(metadata))

    def ask_with_fallback() -> Chart:
        repaired = None
        if yahoo.settings.yahoo_repair:
            try:
                repaired = attempt(partial(ask, repair=True))
                if _newest_bar_is_torn(repaired.bars):
                    repaired = None
                elif "repaired" not in repaired.bars or not repaired.bars["repaired"].any():
                    return repaired
            except ThrottledError:
                raise
            except ServiceError:
                pass  # the repair's own extra requests can fail the whole call
        try:
            sent = attempt(partial(ask, repair=False))
        except EmptyReplyError as error:
            raise error if retry_empty else NoPricesError(str(error)) from None
        if not repaired or _may_have_lost_dividends(repaired.bars, sent.bars):
            return sent
        return _without_guessed_closes(repaired, sent)

    return yahoo.call(ask_with_fallback)


def _newest_bar_is_torn(bars: pd.DataFrame) -> bool:
    """yfinance takes some prices of the first bar after a split for pence, and marks no repair."""
    newest = bars[bars["close"] > 0].filter(_PRICES).to_numpy(float)[-1:]
    prices = newest[newest > 0]
    return bool(len(prices) and prices.max() > _WIDEST_BAR * prices.min())


def _may_have_lost_dividends(repaired: pd.DataFrame, sent: pd.DataFrame) -> bool:
    """yfinance drops one of two like dividends that are days apart. Some funds do pay that often.

    Three in a row are such a fund's habit, and a short reply cannot show that there is no third.
    """
    paid = sent.loc[sent["dividend"] > 0, "date"]
    if (repaired["dividend"] > 0).sum() >= len(paid):
        return False
    is_close = paid.diff() <= _REPEAT_WITHIN
    is_short = sent["date"].max() - sent["date"].min() < 3 * _REPEAT_WITHIN
    return bool(is_short or (is_close & is_close.shift(fill_value=False)).any())


def _without_guessed_closes(repaired: Chart, sent: Chart) -> Chart:
    """yfinance fills a blank close with the last after-hours trade, and takes a fresh split for pence.

    So a close that Yahoo left blank stays blank, and a repair that alters the newest one is not used.
    """
    bars = repaired.bars
    as_sent = bars["date"].map(sent.bars.groupby("date")["close"].last())
    is_sent = as_sent > 0
    if not is_sent.any() or not np.isclose(bars["close"], as_sent, rtol=1e-4)[is_sent][-1]:
        return sent
    is_guess = bars["repaired"].eq(True) & ~is_sent
    blanked = {name: bars[name].mask(is_guess) for name in _PRICES if name in bars}
    return replace(repaired, bars=bars.assign(**blanked, repaired=bars["repaired"].eq(True) & is_sent))


def _last_trade(metadata: Any) -> Trade | None:
    time, price = metadata.get("regularMarketTime"), metadata.get("regularMarketPrice")
    return Trade(time.to_pydatetime(), price) if isinstance(time, pd.Timestamp) and price else None


def bars_of(history: pd.DataFrame) -> pd.DataFrame:
    """yfinance's frame under the job's column names, dated as the exchange dates it."""
    named = history.set_axis(history.columns.get_level_values(0), axis="columns")
    if "Close" not in named:
        raise ServiceError("Yahoo's reply has no Close column")
    bars = named[[name for name in _COLUMNS if name in named]].rename(columns=_COLUMNS)
    days = pd.DatetimeIndex(history.index).tz_localize(None).normalize()
    return bars.reset_index(drop=True).assign(date=days)


def _instrument(symbol: str, metadata: Any) -> Instrument:
    # Single keys only: reading all of the metadata costs another request.
    first_trade = metadata.get("firstTradeDate")
    return Instrument(
        symbol,
        metadata.get("longName") or metadata.get("shortName"),
        metadata.get("exchangeName"),
        metadata.get("instrumentType"),
        metadata.get("currency"),
        metadata.get("exchangeTimezoneName"),
        first_trade.date() if isinstance(first_trade, pd.Timestamp) else None,
    )


def get_earnings_moments(yahoo: Yahoo, symbol: str) -> pd.DatetimeIndex | None:
    """Past and scheduled releases, in UTC. None means a page without a table: a fund, or an outage."""

    def ask() -> pd.DatetimeIndex | None:
        table = yf.Ticker(symbol).get_earnings_dates(limit=_MOST_EARNINGS_DATES)
        return None if table is None or table.empty else pd.to_datetime(table.index, utc=True)

    return yahoo.call(ask)


def search(yahoo: Yahoo, query: str) -> list[Instrument]:
    """Yahoo's matches, best first. An empty list can also be a fault of Yahoo's."""

    def ask() -> list[Instrument]:
        found = yf.Search(query, news_count=0, lists_count=0, timeout=yahoo.settings.yahoo_timeout_seconds)
        return [
            Instrument(
                quote["symbol"],
                quote.get("longname") or quote.get("shortname"),
                quote.get("exchange"),
                quote.get("quoteType"),
            )
            for quote in found.quotes
        ]

    return yahoo.call(ask)


def look_up(yahoo: Yahoo, symbol: str, today: date) -> Instrument | None:
    """What the symbol is, or None if Yahoo says that there is no such thing."""
    try:
        return get_chart(yahoo, symbol, today - timedelta(days=14), today, retry_empty=False).instrument
    except UnknownSymbolError:
        return None
