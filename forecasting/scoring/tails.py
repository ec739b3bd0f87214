"""What each scored forecast adds to the tests of its tails."""

from sqlalchemy import Connection, text

from forecasting.scoring.tables import tail_sums

_KEY = ", ".join(column.name for column in tail_sums.primary_key)
_SUMS = [column.name for column in tail_sums.c if not column.primary_key]

# The order of breaches is kept as the digits of one number, so that an outcome can be taken out arise.
_ADD = f"""
    INSERT INTO tail_sums ({_KEY}, {", ".join(_SUMS)})
    SELECT symbol, model, horizon, :kind, :label, extract(year FROM as_of) AS year,
        sum(CAST(sign * place || 'e' || date_part('doy', as_of) - 1 AS numeric)),
        coalesce(sum(sign) FILTER (WHERE lower.ratio IS NOT NULL), 0),
        coalesce(sum(sign * lower.ratio), 0), coalesce(sum(sign * lower.excess), 0),
        coalesce(sum(sign) FILTER (WHERE upper.ratio IS NOT NULL), 0),
        coalesce(sum(sign * upper.ratio), 0), coalesce(sum(sign * upper.excess), 0)
    FROM moves, unnest(models) AS its_model, LATERAL (
        SELECT model, ln(actual / q50) AS rise, ln(q50 / q05) AS lower_95, ln(q50 / q01) AS lower_99,
            ln(q95 / q50) AS upper_95, ln(q99 / q50) AS upper_99,
            3 - (actual < q01)::int - (actual < q05)::int + (actual > q95)::int + (actual > q99)::int AS place
        FROM predictions AS p, LATERAL (SELECT last_close * growth AS actual) AS outcome
        WHERE (p.symbol, p.model, p.horizon, p.as_of, p.kind, p.label)
            = (moves.symbol, its_model, moves.horizon, moves.as_of, :kind, :label) AND q10 < q90
        OFFSET 0
    ) AS forecast,
        shortfall_terms(-rise, lower_95, lower_99, NULL) AS lower,
        shortfall_terms(rise, upper_95, upper_99, NULL) AS upper
    WHERE growth IS NOT NULL
    GROUP BY symbol, model, horizon, year
    ON CONFLICT ({_KEY}) DO UPDATE
    SET {", ".join(f"{name} = tail_sums.{name} + excluded.{name}" for name in _SUMS)}"""


def add_moves(connection: Connection, kind: str, label: str) -> None:
    """Those that `queue.take` has just made in this transaction."""
    connection.execute(text(_ADD), {"kind": kind, "label": label})
