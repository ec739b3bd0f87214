"""What is waiting to be scored. Callers hold the scoring lock."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import pandas as pd
from sqlalchemy import Connection, Double, Integer, Text, column, delete, func, select, table, text

from forecasting.core.quantiles import COLUMNS
from forecasting.db.bulk import read_rows
from forecasting.db.tables.forecasts import predictions
from forecasting.scoring import store
from forecasting.scoring.tables import scoring_rebuilds

_SPAN = "symbol, target_date, as_of, horizon, kind, label"
_OUTCOME = "outcome_of(symbol, as_of, target_date, horizon, kind, label, models)"
_OVERDUE_DAYS = 10
_IS_DUE = "(at_once OR target_date <= last_bar)"
_LAST_BARS = """last_bars AS MATERIALIZED (  -- one look-up a ticker, and not one a queued forecast
    SELECT ticker, (SELECT max(date) FROM prices WHERE symbol = ticker) AS last_bar FROM unnest({}) AS ticker
)"""
_ALL_LAST_BARS = _LAST_BARS.format("ARRAY(SELECT symbol FROM tickers UNION SELECT symbol FROM scoring_queue)")


class Due(NamedTuple):
    kind: str
    label: str
    symbol: str
    forecasts: int


def queue_rebuilds(connection: Connection) -> None:
    """Start afresh on each record that lost or changed a prediction."""
    for kind, label in set(connection.execute(delete(scoring_rebuilds).returning(scoring_rebuilds)).all()):
        store.forget(connection, kind, label)
        requeue = f"""
            INSERT INTO scoring_queue ({_SPAN}, models)
            SELECT {_SPAN}, array_agg(model) FROM predictions
            WHERE kind = :kind AND label = :label GROUP BY {_SPAN}"""
        connection.execute(text(requeue), {"kind": kind, "label": label})


def queue_restated(connection: Connection) -> None:
    """Queue the outcomes that new prices have changed. A dividend rescales history, and changes none."""
    restate = f"""
        WITH taken AS (DELETE FROM scoring_restatements RETURNING *)
        INSERT INTO scoring_queue ({_SPAN}, models, at_once)
        SELECT {_SPAN}, models, true
        FROM (SELECT symbol AS changed, min(from_date) AS from_date FROM taken GROUP BY symbol) AS changes,
            LATERAL (
                SELECT * FROM scored_outcomes WHERE symbol = changed AND target_date >= from_date OFFSET 0
            ) AS old,
            {_OUTCOME} AS new
        WHERE (old.growth IS NULL) <> (new.growth IS NULL)
            OR abs(new.growth / old.growth - 1) > 1e-6  -- Yahoo's prices have seven digits
            OR abs(new.base_close / old.base_close - 1) > 1e-6"""
    connection.execute(text(restate))


def queue_overdue(connection: Connection, now: datetime) -> None:
    """Stop waiting for prices that are long overdue. Should they come after all, that is a restatement.

    A forecast made from old files has not waited long, so it is overdue only once other tickers move on.
    """
    give_up = f"""
        WITH {_ALL_LAST_BARS}
        UPDATE scoring_queue SET at_once = true FROM last_bars
        WHERE symbol = ticker AND target_date < CAST(:now AS date) - {_OVERDUE_DAYS} AND NOT {_IS_DUE} AND (
            target_date < (SELECT max(last_bar) FROM last_bars) - {_OVERDUE_DAYS}
            OR kind <> 'backfill' AND (
                SELECT known_from FROM ticker_nights AS night
                WHERE night.symbol = scoring_queue.symbol AND night.as_of = scoring_queue.as_of
                    AND night.label = scoring_queue.label
            ) < :now - interval '{_OVERDUE_DAYS} days'
        )"""
    connection.execute(text(give_up), {"now": now})


def due(connection: Connection) -> list[Due]:
    query = f"""
        WITH {_ALL_LAST_BARS}
        SELECT kind, label, symbol, sum(cardinality(models))
        FROM scoring_queue JOIN last_bars ON symbol = ticker
        WHERE {_IS_DUE} GROUP BY 1, 2, 3 ORDER BY 1, 2, 3"""
    return [Due(*row) for row in connection.execute(text(query))]


def take(connection: Connection, kind: str, label: str, symbols: Sequence[str]) -> pd.DataFrame:
    """Move the due forecasts from the queue to `scored_outcomes`, and return what that does to the sums.

    Rows with `sign` 1 go in. Rows with -1 come out: they were scored before, on an older outcome or without
    a model that has since joined them. Rows that share an `outcome` number are paired. `growth` is NaN where
    there is no outcome to score.
    """
    move = f"""
        CREATE TEMPORARY TABLE moves ON COMMIT DROP AS
        WITH {_LAST_BARS.format("CAST(:symbols AS text[])")}, taken AS (
            DELETE FROM scoring_queue USING last_bars
            WHERE symbol = ticker AND kind = :kind AND label = :label AND {_IS_DUE} RETURNING scoring_queue.*
        ), spans AS (
            SELECT {_SPAN}, array_agg(DISTINCT model COLLATE "C") AS models
            FROM taken, unnest(models) AS model GROUP BY {_SPAN}
        ), joined AS MATERIALIZED (
            SELECT {_SPAN}, old.*,
                CASE WHEN old_models IS NULL THEN models COLLATE "default"
                    ELSE ARRAY(SELECT DISTINCT unnest(old_models || models COLLATE "default")) END AS models
            FROM spans LEFT JOIN LATERAL (
                SELECT growth AS old_growth, base_close AS old_base_close, models AS old_models
                FROM scored_outcomes
                WHERE ({_SPAN}) = (spans.symbol, spans.target_date, spans.as_of, spans.horizon, :kind, :label)
                OFFSET 0
            ) AS old ON true
        ), settled AS (
            SELECT joined.*, growth, base_close FROM joined, {_OUTCOME}
        ), noted AS (
            INSERT INTO scored_outcomes ({_SPAN}, models, growth, base_close)
            SELECT {_SPAN}, models, growth, base_close FROM settled
            ON CONFLICT ({_SPAN}) DO UPDATE
            SET (models, growth, base_close) = (excluded.models, excluded.growth, excluded.base_close)
        )
        SELECT row_number() OVER () AS outcome, symbol, horizon, as_of, side.*
        FROM settled, LATERAL (
            VALUES (1, growth, base_close, models), (-1, old_growth, old_base_close, old_models)
        ) AS side (sign, growth, base_close, models)
        WHERE side.models IS NOT NULL"""
    connection.execute(text(move), {"kind": kind, "label": label, "symbols": list(symbols)})
    return _moved_forecasts(connection, kind, label)


def _moved_forecasts(connection: Connection, kind: str, label: str) -> pd.DataFrame:
    numbers: list[Any] = [
        column("outcome", Integer),
        column("sign", Integer),
        column("growth", Double),
        column("base_close", Double),
    ]
    moves = table("moves", *numbers, *map(column, ("symbol", "horizon", "as_of", "models")))
    each = select(moves, func.unnest(moves.c.models).label("model")).subquery()
    p = predictions.c
    forecast = (
        select(
            *p["symbol", "model", "horizon", "as_of", "turbulent", "prob_up", "last_close", *COLUMNS],
            (func.cardinality(p.hindsight) > 0).label("hindsight"),
            func.array_to_string(p.inputs, ",", type_=Text).label("inputs"),
        )
        .where(*(p[name] == each.c[name] for name in ("symbol", "model", "horizon", "as_of")))
        .where(p.kind == kind, p.label == label)
        .offset(0)  # keeps it a look-up by key, whatever the planner believes about fresh tables
        .lateral()
    )
    wanted = each.c["outcome", "sign", "growth", "base_close"]
    return read_rows(connection, select(*wanted, forecast).select_from(each.join(forecast, text("true"))))
