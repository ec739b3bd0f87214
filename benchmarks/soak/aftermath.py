"""What the checks may look at after a night."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from pathlib import Path

import pandas as pd
from sqlalchemy import Connection, text

from benchmarks.soak.plan import SYMBOLS, Night

_HARMLESS = (
    *("restated", "market closed", "delisted", "symbol reused", "tiingo", "two at once", "another folder"),
    *("mistyped file", "foreign file", "another search term", "one-off setting", "sql"),
    *("restart in a backfill", "backup and restore"),
)


def prices_known(connection: Connection, moment: datetime) -> pd.DataFrame:
    """Of the last three months. A wrong rebasing shows in any of them."""
    query = text("""
        SELECT symbol, date, close, adj_close FROM prices_known
        WHERE symbol = ANY(:symbols) AND date > :since AND known_from <= :moment AND :moment < known_until""")
    query = query.bindparams(symbols=list(SYMBOLS), since=moment.date() - timedelta(90), moment=moment)
    return pd.read_sql(query, connection, index_col=["symbol", "date"])


@dataclass(frozen=True)
class Memory:
    """What the database held after a night."""

    last_run: int = 0
    live: dict[int, str] = field(default_factory=dict)
    """A digest of each run's live rows."""
    prices: dict[datetime, pd.DataFrame] = field(default_factory=dict)
    """As they were known at the night's end."""

    @classmethod
    def of(cls, connection: Connection, night: Night) -> Memory:
        digests = """
            SELECT run_id, count(*) || ' ' || sum(digest) FROM (
                SELECT run_id, hash_record_extended(p, 0) AS digest FROM predictions AS p WHERE kind = 'live'
                UNION ALL
                SELECT run_id, hash_record_extended(b, 0) FROM book_forecasts AS b WHERE kind = 'live'
            ) AS live GROUP BY run_id"""
        last_run = connection.scalar(text("SELECT coalesce(max(id), 0) FROM runs"))
        end = max(night.evening, night.morning) + timedelta(minutes=10)
        return cls(
            last_run, dict(connection.execute(text(digests)).all()), {end: prices_known(connection, end)}
        )


@dataclass(frozen=True)
class Aftermath:
    night: Night
    connection: Connection
    before: Memory
    after: Memory
    truth: dict[str, pd.DataFrame]
    """The bars that each ticker should have, by date."""
    trading: Sequence[str]
    cut_off: bool
    """The last run was killed or lost its database, so it could not close its own record."""
    files: Sequence[Path]
    """First the night's log, with its alerts."""

    @property
    def healthy(self) -> bool:
        """Nothing happened that may cost a forecast."""
        return all(fault.kind in _HARMLESS for fault in self.night.faults)

    @property
    def last_bars(self) -> dict[str, date]:
        return {symbol: self.truth[symbol].index[-1].date() for symbol in self.trading}

    def ask(self, query: str, **values: object) -> list[tuple]:
        """`:earlier` is the last run of earlier nights."""
        values = {"earlier": self.before.last_run, **values}
        return [tuple(row) for row in self.connection.execute(text(query), values)]
