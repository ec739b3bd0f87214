"""Writing forecasts. A forecast that is already stored is never replaced."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd
from sqlalchemy import Connection, delete, func, select

from forecasting.calendars import Days
from forecasting.store import bulk
from forecasting.store.tables.core import tickers
from forecasting.store.tables.forecasts import predictions
from forecasting.store.tables.prices import prices


def write(connection: Connection, rows: pd.DataFrame) -> int:
    return bulk.insert_missing(connection, predictions, rows)


def days_done(
    connection: Connection, symbols: Sequence[str], horizons: Sequence[int], backfill: str | None, since: date
) -> dict[tuple[str, str], Days]:
    """For each symbol and model, the days from `since` on that have a forecast at every horizon."""
    table = predictions.c
    line = (
        table.kind != "backfill"
        if backfill is None
        else (table.kind == "backfill") & (table.label == backfill)
    )
    query = (
        select(table.symbol, table.model, table.as_of)
        .where(line, table.symbol.in_(symbols), table.horizon.in_(horizons), table.as_of >= since)
        .group_by(table.symbol, table.model, table.as_of)
        .having(func.count() == len(horizons))
    )
    rows = bulk.read_rows(connection, query)
    days = rows["as_of"].to_numpy("datetime64[D]")
    return {key: days[np.asarray(at)] for key, at in rows.groupby(["symbol", "model"]).indices.items()}  # type: ignore[misc]


def first_possible_days(connection: Connection, symbols: Sequence[str], bars: int) -> dict[str, date]:
    """The day of each ticker's `bars`-th bar, for those that have as many."""
    own = select(prices.c.date).where(prices.c.symbol == tickers.c.symbol).order_by(prices.c.date)
    query = select(tickers.c.symbol, own.offset(bars - 1).limit(1).scalar_subquery())
    return {
        symbol: day for symbol, day in connection.execute(query.where(tickers.c.symbol.in_(symbols))) if day
    }


def delete_backfill(connection: Connection, label: str) -> None:
    connection.execute(
        delete(predictions).where(predictions.c.kind == "backfill", predictions.c.label == label)
    )
