"""What the database knows about whether the job is doing its work."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import get_args

from sqlalchemy import Connection, text

from forecasting.core.labels import DEFAULT
from forecasting.db.locks import Lock, key
from forecasting.db.runs import Scope
from forecasting.db.tables.base import POOLED

NIGHTLY_FLOW = "nightly-forecast"
ALERT_STEP = "alert"
RECENT_MONTHS = 6

_HABIT = timedelta(days=7)
_FALSE_ALARM_RATE = 0.01
_TOLERATED_MISS = 0.1
_FEWEST_PERIODS = 20
INDEPENDENT_TICKERS = 4  # tickers leave their bands on the same days, so many count as only a few

_IS_ALIVE = f"""EXISTS (
    SELECT FROM pg_locks JOIN pg_database ON oid = database AND datname = current_database()
    WHERE locktype = 'advisory' AND classid = {key(Lock.RUN_ALIVE)}::oid AND objid = runs.id::oid
)"""


@dataclass(frozen=True)
class Night:
    run_id: int
    status: str
    started_at: datetime
    finished_at: datetime | None
    scope: Scope = "full"

    def outranks(self, later: Night) -> bool:
        """It did more than the later run, and so recently that it is what this installation usually does."""
        did_more = get_args(Scope).index(self.scope) > get_args(Scope).index(later.scope)
        return did_more and later.started_at - self.started_at < _HABIT


@dataclass(frozen=True)
class Standing:
    """A watched ticker's latest forecast."""

    symbol: str
    added_at: datetime
    as_of: date | None
    stale_at: datetime | None
    """The next close, which calls for a new forecast."""


@dataclass(frozen=True)
class Band:
    symbol: str
    model: str
    horizon: int
    n: int
    coverage: float


def latest_nights(connection: Connection, label: str = DEFAULT) -> list[Night]:
    """The latest few of each scope, newest first. One whose process is gone shows as interrupted."""
    query = f"""
        SELECT id, CASE WHEN status = 'running' AND NOT {_IS_ALIVE} THEN 'interrupted' ELSE status END,
               started_at, finished_at, scope
        FROM unnest(:scopes) AS wanted, LATERAL (
            SELECT * FROM runs WHERE flow = :flow AND label = :label AND scope = wanted
            ORDER BY started_at DESC, id DESC LIMIT 10
        ) AS runs
        ORDER BY started_at DESC, id DESC"""
    values = {"flow": NIGHTLY_FLOW, "label": label, "scopes": list(get_args(Scope))}
    return [Night(*row) for row in connection.execute(text(query), values)]


def is_any_run_alive(connection: Connection) -> bool:
    return bool(
        connection.scalar(text(f"SELECT count(*) FROM runs WHERE status = 'running' AND {_IS_ALIVE}"))
    )


def standings(connection: Connection, label: str = DEFAULT) -> list[Standing]:
    query = """
        SELECT symbol, added_at, night, stale_at FROM tickers LEFT JOIN latest_night(symbol, :label) ON true
        WHERE active ORDER BY symbol COLLATE "C" """
    return [Standing(*row) for row in connection.execute(text(query), {"label": label})]


def dishonest_bands(connection: Connection, today: date, label: str = DEFAULT) -> list[Band]:
    """The 80% bands of recent nightly forecasts whose coverage is far from 80%, and not by chance.

    Each ticker is tested, and all together. Overlapping horizons count as one period, and the bar rises
    with the number of tests (Bonferroni). `naive` is left out: its spread ignores the times on purpose.
    """
    judged = f"""
        WITH recent AS (
            SELECT symbol, model, horizon, sum(n) AS n, sum(n_below_q10 + n_above_q90) AS outside
            FROM monthly_sums JOIN tickers USING (symbol)
            WHERE active AND kind IN ('live', 'late') AND label = :label AND model <> 'naive' AND n_point = 0
              AND month > CAST(:today AS date) - interval '{RECENT_MONTHS} months'
            GROUP BY symbol, model, horizon HAVING sum(n) > 0
        ), bands AS (
            SELECT symbol, model, horizon, n, outside, n::float / horizon AS periods FROM recent
            UNION ALL
            SELECT :pooled, model, horizon, sum(n), sum(outside),
                   avg(n)::float / horizon * least(count(*), {INDEPENDENT_TICKERS})
            FROM recent GROUP BY model, horizon HAVING count(*) > 1
        ), tested AS (
            SELECT *, 1 - outside::float / n AS coverage, count(*) OVER () AS tests
            FROM bands WHERE periods >= {_FEWEST_PERIODS}
        )
        SELECT symbol, model, horizon, n::int, coverage
        FROM tested WHERE abs(coverage - 0.8) > {_TOLERATED_MISS}
            AND chi_squared_p(kupiec_statistic(periods, coverage, 0.8)) * tests < {_FALSE_ALARM_RATE}
        ORDER BY symbol <> :pooled, abs(coverage - 0.8) DESC, symbol, model, horizon"""
    rows = connection.execute(text(judged), {"today": today, "label": label, "pooled": POOLED})
    return [Band(*row) for row in rows]


def was_alerted(connection: Connection, note: str, since: datetime) -> bool:
    query = """
        SELECT count(*) FROM runs JOIN problems ON run_id = runs.id
        WHERE flow = :flow AND started_at > :since AND step = :step AND message = :note"""
    values = {"flow": NIGHTLY_FLOW, "since": since, "step": ALERT_STEP, "note": note}
    return bool(connection.scalar(text(query), values))
