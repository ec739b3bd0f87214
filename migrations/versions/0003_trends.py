"""Search interest."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0003"
down_revision = "0002"

KNOWN = """
WITH snapshots AS (
    SELECT *, min(known_at) FILTER (WHERE whole) OVER (
        PARTITION BY symbol ORDER BY known_at DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ) AS rebuilt_at
    FROM trends_snapshots
), versions AS (
    SELECT symbol, first_day + place::int - 1 AS date, value AS interest, known_at AS known_from,
        least(
            lead(known_at) OVER (PARTITION BY symbol, first_day + place::int - 1 ORDER BY known_at),
            rebuilt_at,
            'infinity'
        ) AS known_until,
        series_id
    FROM snapshots, unnest(interest) WITH ORDINALITY AS day (value, place)
)
SELECT * FROM versions WHERE interest <> 'NaN'
"""

QUALITY = """
WITH summary AS (
    SELECT symbol, min(series_id) AS series_id, min(date) AS first_day, max(date) AS through,
        count(*) AS days, max(date) - min(date) + 1 - count(*) AS missing_days,
        avg((interest = 0)::int)::real AS zero_share, count(DISTINCT segment) AS segments,
        (avg(interest) FILTER (WHERE step = 'day' AND extract(isodow FROM date) > 5)
            / nullif(avg(interest) FILTER (WHERE step = 'day' AND extract(isodow FROM date) <= 5), 0))::real AS weekend_ratio
    FROM trends GROUP BY symbol
)
SELECT summary.symbol, source, keyword, region, category, first_day, through, days, missing_days,
    zero_share, weekend_ratio, segments, noise, break_on,
    array_remove(ARRAY[
        CASE WHEN zero_share > 0.5 THEN 'mostly zeros; a broader term or topic would say more' END,
        CASE WHEN segments > 1 THEN 'some windows do not overlap, so their levels cannot be compared; '
            'a weekly or monthly series over the whole range would join them' END,
        CASE WHEN misfit > 0.2 THEN 'overlapping windows disagree; they may be of different searches' END,
        CASE WHEN break_on IS NOT NULL THEN 'the level breaks, fourfold or more, near ' || to_char(break_on, 'YYYY-MM') END,
        CASE WHEN upper(split_part(keyword, ' (', 1)) = split_part(summary.symbol, '.', 1) AND coalesce(weekend_ratio, 1) > 0.75
            THEN 'the bare symbol ' || keyword || ' may mean something else'
                || CASE WHEN weekend_ratio IS NULL THEN '' ELSE ': searches for it go on at weekends' END END
    ], NULL) AS doubts
FROM summary
JOIN trends_series ON trends_series.id = series_id
LEFT JOIN LATERAL (
    SELECT month AS break_on
    FROM (
        SELECT month, count(*) OVER earlier + count(*) OVER later AS months,
            greatest(
                min(level) OVER later / nullif(max(level) OVER earlier, 0),
                min(level) OVER earlier / nullif(max(level) OVER later, 0)
            ) AS jump
        FROM (
            SELECT segment, date_trunc('month', date::timestamp)::date AS month, avg(interest) AS level
            FROM trends WHERE trends.symbol = summary.symbol GROUP BY 1, 2
        ) AS monthly
        WINDOW earlier AS (PARTITION BY segment ORDER BY month ROWS BETWEEN 6 PRECEDING AND 1 PRECEDING),
            later AS (PARTITION BY segment ORDER BY month ROWS BETWEEN 1 FOLLOWING AND 6 FOLLOWING)
    ) AS jumps
    WHERE months = 12 AND jump >= 4 ORDER BY jump DESC LIMIT 1
) AS breaks ON true
"""


def _create_view(name: str, query: str, comment: str, **columns: str) -> None:
    op.execute(sa.text(f"CREATE VIEW {name} AS {query}"))
    op.execute(f"COMMENT ON VIEW {name} IS $${comment}$$")
    for column, meaning in columns.items():
        op.execute(f"COMMENT ON COLUMN {name}.{column} IS $${meaning}$$")


def upgrade() -> None:
    op.create_table(
        "trends",
        sa.Column("symbol", sa.Text(), nullable=False, comment="The ticker, as Yahoo writes it."),
        sa.Column("date", sa.Date(), nullable=False, comment="The UTC day, weekends included."),
        sa.Column(
            "interest",
            sa.REAL(),
            nullable=False,
            comment="Search interest. Only ratios mean anything; a new peak can pass 100.",
        ),
        sa.Column(
            "step",
            sa.Text(),
            nullable=False,
            comment="day; hour if averaged from hours; week or month if only that average is known.",
        ),
        sa.Column(
            "provisional",
            sa.Boolean(),
            nullable=False,
            comment="From hourly data, until Google's daily data reaches the day.",
        ),
        sa.Column(
            "segment",
            sa.Date(),
            nullable=False,
            comment="Levels compare only between rows with the same value: the first such day.",
        ),
        sa.Column("series_id", sa.Integer(), nullable=False, comment="The series in trends_series."),
        sa.Column(
            "run_id",
            sa.Integer(),
            nullable=False,
            comment="The run of the latest fetch or import that gave this day.",
        ),
        sa.Column("fetched_at", sa.DateTime(timezone=True), nullable=False, comment="That run's 'now'."),
        sa.PrimaryKeyConstraint("symbol", "date", name=op.f("trends_pkey")),
        comment="The current best daily search interest, one row per ticker and day.",
    )
    op.create_table(
        "trends_series",
        sa.Column("id", sa.Integer(), nullable=False, comment="The series' number."),
        sa.Column("symbol", sa.Text(), nullable=False, comment="The ticker, as Yahoo writes it."),
        sa.Column(
            "source",
            sa.Text(),
            nullable=False,
            comment="google (fetched), file (imported) or demo (simulated).",
        ),
        sa.Column(
            "keyword",
            sa.Text(),
            nullable=False,
            comment="The term or topic; empty text for files that name none.",
        ),
        sa.Column(
            "region",
            sa.Text(),
            nullable=False,
            comment="Google's region code; empty text is worldwide, or not stated.",
        ),
        sa.Column(
            "category",
            sa.Integer(),
            nullable=False,
            comment="Google's category number; 0 is all, or not stated.",
        ),
        sa.Column(
            "tried_at",
            sa.DateTime(timezone=True),
            nullable=True,
            comment="When Google last answered for it, usably or not.",
        ),
        sa.Column(
            "history_from",
            sa.Date(),
            nullable=True,
            comment="Daily windows have been fetched back to this day.",
        ),
        sa.Column(
            "blanks",
            sa.Integer(),
            server_default="0",
            nullable=False,
            comment="Unusable answers in a row for older days.",
        ),
        sa.Column(
            "needs_rebuild",
            sa.Boolean(),
            server_default=sa.text("false"),
            nullable=False,
            comment="It has windows that trends does not reflect.",
        ),
        sa.Column(
            "noise",
            sa.REAL(),
            nullable=True,
            comment="Sampling noise of a daily value at the last full fit, as a share.",
        ),
        sa.Column(
            "misfit",
            sa.REAL(),
            nullable=True,
            comment="The worst unexplained gap between two windows, as a log ratio.",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("trends_series_pkey")),
        sa.UniqueConstraint(
            "symbol",
            "source",
            "keyword",
            "region",
            "category",
            name=op.f("trends_series_symbol_source_keyword_region_category_key"),
        ),
        comment="One row per ticker and search. Windows of different series are never joined.",
    )
    op.create_table(
        "trends_snapshots",
        sa.Column("symbol", sa.Text(), nullable=False, comment="The ticker, as Yahoo writes it."),
        sa.Column(
            "known_at",
            sa.DateTime(timezone=True),
            nullable=False,
            comment="The 'now' of the run that changed the ticker's trends.",
        ),
        sa.Column("night", sa.Date(), nullable=False, comment="The first trading day whose forecast had it."),
        sa.Column("series_id", sa.Integer(), nullable=False, comment="The series in trends_series."),
        sa.Column(
            "whole",
            sa.Boolean(),
            nullable=False,
            comment="It holds the entire series; otherwise earlier days stayed as they were.",
        ),
        sa.Column("first_day", sa.Date(), nullable=False, comment="The day of the first value."),
        sa.Column("through", sa.Date(), nullable=False, comment="The day of the last value."),
        sa.Column("step", sa.Text(), nullable=False, comment="The step behind the last value."),
        sa.Column(
            "comparable_from",
            sa.Date(),
            nullable=False,
            comment="From this day on the values share one scale.",
        ),
        sa.Column(
            "interest",
            postgresql.ARRAY(sa.REAL()),
            nullable=False,
            comment="One value per day, NaN where unknown.",
        ),
        sa.ForeignKeyConstraint(
            ["series_id"], ["trends_series.id"], name=op.f("trends_snapshots_series_id_fkey")
        ),
        sa.PrimaryKeyConstraint("symbol", "known_at", name=op.f("trends_snapshots_pkey")),
        comment="What trends held after each run that changed it. Forecasts read this; people read trends_known.",
    )
    op.create_table(
        "trends_windows",
        sa.Column("id", sa.Integer(), nullable=False, comment="The window's number."),
        sa.Column("series_id", sa.Integer(), nullable=False, comment="The series in trends_series."),
        sa.Column(
            "step", sa.Text(), nullable=False, comment="hour, day, week or month, as read from the answer."
        ),
        sa.Column(
            "starts_at", sa.DateTime(timezone=True), nullable=False, comment="When its first period begins."
        ),
        sa.Column("first_day", sa.Date(), nullable=False, comment="Its first whole UTC day."),
        sa.Column("last_day", sa.Date(), nullable=False, comment="Its last whole UTC day."),
        sa.Column(
            "interest",
            postgresql.ARRAY(sa.REAL()),
            nullable=False,
            comment="One value per period, as given; NaN where there was none.",
        ),
        sa.Column(
            "routine",
            sa.Boolean(),
            nullable=False,
            comment="A nightly top-up. After a week only each month's first daily one is kept.",
        ),
        sa.Column(
            "replaced",
            sa.Boolean(),
            server_default=sa.text("false"),
            nullable=False,
            comment="A later import corrected it.",
        ),
        sa.Column("run_id", sa.Integer(), nullable=False, comment="The run that fetched or imported it."),
        sa.Column("fetched_at", sa.DateTime(timezone=True), nullable=False, comment="That run's 'now'."),
        sa.CheckConstraint("step IN ('hour', 'day', 'week', 'month')", name="known_step"),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("trends_windows_run_id_fkey")),
        sa.ForeignKeyConstraint(
            ["series_id"], ["trends_series.id"], name=op.f("trends_windows_series_id_fkey")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("trends_windows_pkey")),
        comment="One row per answer from Google or imported file, each on a scale of its own.",
    )
    op.create_index(
        op.f("trends_windows_series_id_last_day_idx"),
        "trends_windows",
        ["series_id", "last_day"],
        unique=False,
    )

    _create_view(
        "trends_known",
        KNOWN,
        "Trends as they stood at any time X: the rows with known_from <= X and X < known_until.",
        symbol="The ticker, as Yahoo writes it.",
        date="The UTC day.",
        interest="The value that trends held.",
        known_from="The 'now' of the run that recorded it.",
        known_until="When a later run recorded the day again or dropped it; infinity while current.",
        series_id="The series in trends_series.",
    )
    _create_view(
        "trends_quality",
        QUALITY,
        "How far each ticker's current search interest can be trusted.",
        symbol="The ticker, as Yahoo writes it.",
        source="google (fetched), file (imported) or demo (simulated).",
        keyword="The term or topic; empty text for files that name none.",
        region="Google's region code; empty text is worldwide, or not stated.",
        category="Google's category number; 0 is all, or not stated.",
        first_day="The first day with a value.",
        through="The last day with a value.",
        days="Days with a value.",
        missing_days="Days in between without one.",
        zero_share="The share of days at zero, which Google gives for too few searches.",
        weekend_ratio="Weekend interest over weekday interest; searches for a share are usually under 0.5.",
        segments="Parts whose levels cannot be compared with each other; 1 is best.",
        noise="Sampling noise of a daily value, as a share of it; 0.05 is assumed where nothing overlaps.",
        break_on="A month whose six neighbours on one side are all four times those on the other.",
        doubts="What is wrong with the series, in words; empty if nothing.",
    )
