"""What has been asked of Yahoo for each ticker."""

from dataclasses import dataclass, fields
from datetime import date, datetime
from typing import Any

from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import insert

from forecasting.store.tables.prices import yahoo_fetches


@dataclass(frozen=True)
class Fetched:
    """A row of `yahoo_fetches`."""

    asked_from: date | None = None
    whole_at: datetime | None = None
    refetches: int = 0
    misses: int = 0
    earnings_at: datetime | None = None


def load(connection: Connection) -> dict[str, Fetched]:
    query = select(yahoo_fetches.c.symbol, *(yahoo_fetches.c[field.name] for field in fields(Fetched)))
    return {symbol: Fetched(*state) for symbol, *state in connection.execute(query)}


def record(connection: Connection, symbol: str, **values: Any) -> None:
    statement = insert(yahoo_fetches).values(symbol=symbol, **values)
    connection.execute(statement.on_conflict_do_update(index_elements=["symbol"], set_=values))
