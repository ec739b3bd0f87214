"""Reading prices."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
from sqlalchemy import Connection, LargeBinary, literal_column, select, text

from forecasting.core.calendars import Days
from forecasting.db.tickers import Ticker
from forecasting.inputs.history import History
from forecasting.inputs.prices.tables import prices

_NUMBERS = ("open", "high", "low", "close", "adj_close", "volume", "dividend")
_PACKED_BAR = np.dtype([("date", ">i4"), *((name, ">f8") for name in _NUMBERS), ("suspect", "?")])
POSTGRES_EPOCH = np.datetime64("2000-01-01")


@dataclass(frozen=True)
class Span:
    first: date
    last: date


def spans(connection: Connection, symbols: Sequence[str]) -> dict[str, Span]:
    """Symbols without bars are left out."""
    query = """
        SELECT wanted, first, last FROM unnest(CAST(:symbols AS text[])) AS wanted,
            LATERAL (SELECT min(date) AS first, max(date) AS last FROM prices WHERE symbol = wanted) AS ends
        WHERE first IS NOT NULL"""
    rows = connection.execute(text(query), {"symbols": list(symbols)})
    return {symbol: Span(first, last) for symbol, first, last in rows}


def count_bars(connection: Connection, symbols: Sequence[str], most: int | None = None) -> dict[str, int]:
    """Counting is slow on a long watchlist, so it can stop at `most`."""
    query = """
        SELECT wanted, (SELECT count(*) FROM (SELECT FROM prices WHERE symbol = wanted LIMIT :most) AS bars)
        FROM unnest(CAST(:symbols AS text[])) AS wanted"""
    return dict(connection.execute(text(query), {"symbols": list(symbols), "most": most}).all())


def latest_sources(connection: Connection, symbols: Sequence[str]) -> dict[str, str]:
    """Where each symbol's last bar came from. Symbols without bars are left out."""
    query = """
        SELECT wanted, source FROM unnest(CAST(:symbols AS text[])) AS wanted,
        LATERAL (SELECT source FROM prices WHERE symbol = wanted ORDER BY date DESC LIMIT 1) AS latest"""
    return dict(connection.execute(text(query), {"symbols": list(symbols)}).all())


def close_on(connection: Connection, symbol: str, day: date) -> float | None:
    return connection.scalar(select(prices.c.close).filter_by(symbol=symbol, date=day))


def days_since(connection: Connection, symbol: str, first: date) -> Days:
    query = select(prices.c.date).where(prices.c.symbol == symbol, prices.c.date >= first)
    return np.sort(np.array(connection.scalars(query).all(), "datetime64[D]"))


def load_histories(
    connection: Connection, tickers: Sequence[Ticker], through: date | None = None, since: date = date.min
) -> list[History]:
    """Each ticker's bars, in the order given. Tickers without bars are left out."""
    # One binary string per ticker: printing and parsing the numbers would take several times as long.
    numbers = " || ".join(f"float8send(coalesce({name}, 'NaN'))" for name in _NUMBERS)
    packed = literal_column(f"string_agg(date_send(date) || {numbers} || boolsend(suspect), '')", LargeBinary)
    query = (
        select(prices.c.symbol, packed)
        .where(prices.c.symbol.in_([ticker.symbol for ticker in tickers]))
        .where(prices.c.date.between(since, through or date.max))
        .group_by(prices.c.symbol)
    )
    found: dict[str, bytes] = dict(connection.execute(query).all())
    return [_history(ticker, found[ticker.symbol]) for ticker in tickers if ticker.symbol in found]


def _history(ticker: Ticker, packed: bytes) -> History:
    bars = np.frombuffer(packed, _PACKED_BAR)
    bars = bars[np.argsort(bars["date"], kind="stable")]
    return History(
        ticker.symbol,
        ticker.calendar,
        POSTGRES_EPOCH + bars["date"].astype("timedelta64[D]"),
        suspect=bars["suspect"].copy(),
        **{name: bars[name].astype(float) for name in _NUMBERS},  # type: ignore[arg-type]
    )
