"""What the morning page says about the whole watchlist, read from the analysts' views."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Engine, text

from forecasting.core import quantiles
from forecasting.core.labels import DEFAULT, morning_of
from forecasting.core.steps import ahead_of_use
from forecasting.db.tables.base import POOLED

Rows = list[dict[str, Any]]

LABELS = [DEFAULT, morning_of(DEFAULT)]
"""The two editions. No experiment is shown."""

_MOST_PROBLEMS = 30


@contextmanager
def snapshot(engine: Engine, shared: str | None = None) -> Iterator[Connection]:
    """Every query sees the same moment, whatever a run writes meanwhile."""
    options = {"isolation_level": "REPEATABLE READ", "postgresql_readonly": True}
    with engine.connect().execution_options(**options) as connection:
        if shared:
            connection.execute(text("SET TRANSACTION SNAPSHOT :shared"), {"shared": shared})
        connection.execute(text("SET LOCAL jit = off"))  # compiling the views takes longer than reading them
        yield connection


@contextmanager
def beside(connection: Connection, *questions: Callable[[Connection], Rows]) -> Iterator[Iterator[Rows]]:
    """Their answers as of the same moment, from a second connection that works during the block."""
    moment = connection.scalar(text("SELECT pg_export_snapshot()"))
    with (
        snapshot(connection.engine, moment) as second,
        ahead_of_use(lambda ask: ask(second), questions) as answers,
    ):
        yield answers


def rows_of(connection: Connection, query: str, **values: Any) -> Rows:
    result = connection.execute(text(query), values)
    names = list(result.keys())
    return [dict(zip(names, row, strict=True)) for row in result]


def worst_problems(connection: Connection) -> Rows:
    query = """
        SELECT run_id, symbol, step, severity, left(message, 500) AS message, published FROM last_night
        WHERE severity IS NOT NULL AND run_id IS NOT NULL
        ORDER BY severity, run_id DESC, symbol NULLS FIRST, step LIMIT :most"""
    return rows_of(connection, query, most=_MOST_PROBLEMS)


def problem_counts(connection: Connection) -> dict[str, int]:
    query = """
        SELECT severity, count(*) FROM last_night WHERE severity IS NOT NULL AND run_id IS NOT NULL
        GROUP BY severity"""
    return dict(connection.execute(text(query)).all())


def horizons_scored(connection: Connection) -> list[int]:
    query = "SELECT DISTINCT horizon FROM score_sums WHERE symbol = :pooled AND label = 'default' ORDER BY 1"
    return list(connection.scalars(text(query), {"pooled": POOLED}))


def watched(connection: Connection, most: int) -> Rows:
    """With the first earnings date that the ticker's last close does not yet reflect."""
    query = """
        SELECT symbol, left(name, 80) AS name, currency,
            last.date AS close_date, last.close, next.date AS earnings, next.timing
        FROM tickers
        LEFT JOIN LATERAL (
            SELECT date, close FROM prices WHERE symbol = tickers.symbol ORDER BY date DESC LIMIT 1
        ) AS last ON true
        LEFT JOIN LATERAL (
            SELECT date, timing FROM earnings
            WHERE symbol = tickers.symbol AND known_until IS NULL AND date >= last.date
                AND (date > last.date OR timing = 'after_close')
            ORDER BY date LIMIT 1
        ) AS next ON true
        WHERE active ORDER BY symbol COLLATE "C" LIMIT :most"""
    return rows_of(connection, query, most=most)


def recommended(connection: Connection, symbols: Sequence[str]) -> Rows:
    """Quantiles are returns."""
    returns = ", ".join(f"CAST({name} / last_close - 1 AS real) AS {name}" for name in quantiles.COLUMNS)
    query = f"""
        SELECT symbol, horizon, model, kind, edition, created_at, as_of, target_date, last_close, {returns},
            prob_up, quote, quoted_at, CASE WHEN fallback THEN reason END AS fallback,
            rmse, naive_rmse, coverage_80, n, record_kind, record_label, (
                SELECT verdict FROM comparisons AS c
                WHERE (c.symbol, c.model, c.horizon, c.kind, c.label, c.versus)
                    = (r.symbol, r.model, r.horizon, r.record_kind, r.record_label, 'no change')
                LIMIT 1
            ) AS verdict
        FROM recommended AS r WHERE symbol = ANY(:symbols)"""
    return rows_of(connection, query, symbols=list(symbols))


def _pooled(connection: Connection, columns: str, view: str, order: str = "") -> Rows:
    query = f"""
        SELECT kind, label, horizon, model, n, {columns} FROM {view}
        WHERE symbol = :pooled AND label = ANY(:labels)
        ORDER BY horizon, model_preference(model), model {order}"""
    return rows_of(connection, query, pooled=POOLED, labels=LABELS)


def scoreboard(connection: Connection) -> Rows:
    columns = """
        tickers, return_rmse, naive_return_rmse, rmse_ratio, verdict, pinball, n_unscored,
        coverage_80, below_q01, below_90, below_80, above_80, above_90, above_q99, hindsight_share"""
    return _pooled(connection, columns, "scoreboard")


def months(connection: Connection) -> Rows:
    return _pooled(connection, "month, coverage_80", "scoreboard_by_month", ", month")


def comparisons(connection: Connection) -> Rows:
    """Against "no change" first, then from the plainest model up. Those of `input_value` are among them."""
    columns = "versus, input, tickers, measure, effect, effect_low, effect_high, verdict"
    return _pooled(connection, columns, "comparisons", ", model_preference(versus) DESC, input")


def training_curves(connection: Connection) -> Rows:
    """Each network's latest fresh training that went into service: a night's, or else a backfill's."""
    query = """
        SELECT DISTINCT ON (model_preference(model), model)
            model, id, backfill, trained_from, trained_through, tickers, curve
        FROM model_versions
        WHERE label = 'default' AND action = 'train' AND promoted AND curve -> 'step' -> 0 IS NOT NULL
        ORDER BY model_preference(model), model, backfill IS NOT NULL, id DESC"""
    return rows_of(connection, query)
