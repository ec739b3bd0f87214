"""Running sums for the tail tests, filled from what is scored already."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"

KEY = {
    "symbol": (sa.Text, "The ticker, as Yahoo writes it."),
    "model": (sa.Text, "The model that is judged."),
    "horizon": (sa.SmallInteger, "Trading days ahead."),
    "kind": (sa.Text, "live, late, backfill or holdout."),
    "label": (sa.Text, "default, morning, an experiment's NAME, or NAME/morning."),
    "year": (sa.SmallInteger, "The year of as_of."),
}
DAYS = "A digit for each day, 1 January last: 1 below q01, 2 below q05, 3 inside, 4 above q95, 5 above q99, 0 not scored."
OF_A_TAIL = {
    "n": (sa.Integer, "Outcomes in the two sums of this tail."),
    "ratios": (sa.Double, "Sum of the expected shortfall shown over that forecast."),
    "excesses": (sa.Double, "Sum of the excess over the 97.5% VaR, over the excess expected."),
}

TERMS = """LATERAL (
    SELECT (var + beyond / 0.025) / (var + scale) AS ratio, beyond / scale AS excess
    FROM (SELECT {sign} * ln({outer} / {inner}) / ln(5::float8) AS scale) AS tail,
        LATERAL (SELECT {sign} * ln({inner} / q50) + scale * ln(2::float8) AS var) AS threshold,
        LATERAL (SELECT greatest({sign} * ln(actual / q50) - var, 0) AS beyond) AS outcome
    WHERE scale > 0
)"""
FILL = f"""
    INSERT INTO tail_sums
    SELECT symbol, model, horizon, kind, label, extract(year FROM as_of) AS year,
        sum((place || 'e' || date_part('doy', as_of) - 1)::numeric),
        count(lower.ratio), coalesce(sum(lower.ratio), 0), coalesce(sum(lower.excess), 0),
        count(upper.ratio), coalesce(sum(upper.ratio), 0), coalesce(sum(upper.excess), 0)
    FROM predictions JOIN scored_outcomes USING (symbol, target_date, as_of, horizon, kind, label)
    CROSS JOIN LATERAL (SELECT last_close * growth AS actual) AS outcome
    CROSS JOIN LATERAL (
        SELECT 3 - (actual < q01)::int - (actual < q05)::int + (actual > q95)::int + (actual > q99)::int AS place
    ) AS digit
    LEFT JOIN {TERMS.format(sign=-1, inner="q05", outer="q01")} AS lower ON true
    LEFT JOIN {TERMS.format(sign=1, inner="q95", outer="q99")} AS upper ON true
    WHERE model = ANY(models) AND growth IS NOT NULL AND q10 < q90
    GROUP BY symbol, model, horizon, kind, label, year"""


def upgrade() -> None:
    tails = {f"{tail}_{name}": each for tail in ("lower", "upper") for name, each in OF_A_TAIL.items()}
    columns = KEY | {"days": (sa.Numeric, DAYS)} | tails
    op.create_table(
        "tail_sums",
        *(
            sa.Column(name, kind, nullable=False, comment=comment)
            for name, (kind, comment) in columns.items()
        ),
        sa.PrimaryKeyConstraint(*KEY),
        comment="Running sums behind tail_tests.",
    )
    op.execute(FILL)
