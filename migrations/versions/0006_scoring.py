"""Scores, and the views that analysts read."""

import tomllib
from pathlib import Path

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

SQL = Path(__file__).with_name("0006_sql")


def upgrade() -> None:
    _create_tables()
    op.create_index(
        "prices_suspect",
        "prices",
        ["symbol", "date"],
        postgresql_where=sa.text("suspect"),
        if_not_exists=True,
    )
    op.create_index("runs_flow_started_at_idx", "runs", ["flow", "started_at"], if_not_exists=True)
    op.create_index(
        "model_versions_model_as_of_idx", "model_versions", ["model", "as_of"], if_not_exists=True
    )
    measures = (SQL / "measures.sql").read_text("utf-8")
    for script in sorted(SQL.glob("[0-9]_*.sql")):
        op.execute(script.read_text("utf-8").replace(" $measures\n", f" {measures}"))
    _comment_views()


def _comment_views() -> None:
    comments = tomllib.loads((SQL / "comments.toml").read_text("utf-8"))
    connection = op.get_bind()
    inspector = sa.inspect(connection)
    inherited = {column["name"]: column["comment"] for column in inspector.get_columns("predictions")}
    for view, purpose in comments["views"].items():
        known = inherited | comments["columns"]
        for override in comments["overrides"]:
            known |= override if view in override["views"] else {}
        names = [column["name"] for column in inspector.get_columns(view)]
        statements = [
            f"COMMENT ON VIEW {view} IS %s",
            *(f"COMMENT ON COLUMN {view}.{name} IS %s" for name in names),
        ]
        connection.exec_driver_sql(";".join(statements), (purpose, *(known[name] for name in names)))


def _create_tables() -> None:
    op.create_table(
        "monthly_sums",
        sa.Column(
            "symbol", sa.Text(), nullable=False, comment="The ticker, or (all) for all tickers together."
        ),
        sa.Column("model", sa.Text(), nullable=False, comment="The model that is judged."),
        sa.Column("horizon", sa.SmallInteger(), nullable=False, comment="Trading days ahead."),
        sa.Column("kind", sa.Text(), nullable=False, comment="live, late, backfill or holdout."),
        sa.Column("label", sa.Text(), nullable=False, comment="A backfill's name; default otherwise."),
        sa.Column("month", sa.Date(), nullable=False, comment="The first day of the month of as_of."),
        sa.Column("n", sa.Integer(), nullable=False, comment="Forecasts scored."),
        sa.Column(
            "n_unscored",
            sa.Integer(),
            nullable=False,
            comment="Forecasts that came due and could not be scored.",
        ),
        sa.Column(
            "n_hindsight",
            sa.Integer(),
            nullable=False,
            comment="Scored ones that used something not known on their night.",
        ),
        sa.Column("n_below_q01", sa.Integer(), nullable=False, comment="Outcomes below q01."),
        sa.Column("n_below_q05", sa.Integer(), nullable=False, comment="Outcomes below q05."),
        sa.Column("n_below_q10", sa.Integer(), nullable=False, comment="Outcomes below q10."),
        sa.Column("n_above_q90", sa.Integer(), nullable=False, comment="Outcomes above q90."),
        sa.Column("n_above_q95", sa.Integer(), nullable=False, comment="Outcomes above q95."),
        sa.Column("n_above_q99", sa.Integer(), nullable=False, comment="Outcomes above q99."),
        sa.Column("n_up", sa.Integer(), nullable=False, comment="Outcomes that were gains."),
        sa.Column(
            "n_calls",
            sa.Integer(),
            nullable=False,
            comment="Forecasts that leaned one way, on a price that moved.",
        ),
        sa.Column("n_hits", sa.Integer(), nullable=False, comment="Those that leaned the right way."),
        sa.Column("price", sa.Double(), nullable=False, comment="Sum of actual closes."),
        sa.Column("squared_price", sa.Double(), nullable=False, comment="Sum of their squares."),
        sa.Column(
            "squared_error", sa.Double(), nullable=False, comment="Sum of squared errors in price units."
        ),
        sa.Column("naive_squared_error", sa.Double(), nullable=False, comment="The same for 'no change'."),
        sa.Column(
            "absolute_error", sa.Double(), nullable=False, comment="Sum of absolute errors in price units."
        ),
        sa.Column("naive_absolute_error", sa.Double(), nullable=False, comment="The same for 'no change'."),
        sa.Column(
            "relative_error",
            sa.Double(),
            nullable=False,
            comment="Sum of absolute errors over the actual close.",
        ),
        sa.Column("naive_relative_error", sa.Double(), nullable=False, comment="The same for 'no change'."),
        sa.Column(
            "squared_return_error",
            sa.Double(),
            nullable=False,
            comment="Sum of squared errors of the total return.",
        ),
        sa.Column(
            "naive_squared_return_error", sa.Double(), nullable=False, comment="The same for 'no change'."
        ),
        sa.Column("pinball", sa.Double(), nullable=False, comment="Sum of pinball losses of the log return."),
        sa.Column("brier", sa.Double(), nullable=False, comment="Sum of squared errors of prob_up."),
        sa.Column(
            "width_80", sa.Double(), nullable=False, comment="Sum of the 80% bands' widths, as returns."
        ),
        sa.Column(
            "width_90", sa.Double(), nullable=False, comment="Sum of the 90% bands' widths, as returns."
        ),
        sa.PrimaryKeyConstraint(
            "symbol", "model", "horizon", "kind", "label", "month", name=op.f("monthly_sums_pkey")
        ),
        comment="Running sums behind scoreboard_by_month.",
    )
    op.create_table(
        "paired_tests",
        sa.Column(
            "symbol", sa.Text(), nullable=False, comment="The ticker, or (all) for all tickers together."
        ),
        sa.Column("model", sa.Text(), nullable=False, comment="The model that is judged."),
        sa.Column("horizon", sa.SmallInteger(), nullable=False, comment="Trading days ahead."),
        sa.Column("kind", sa.Text(), nullable=False, comment="live, late, backfill or holdout."),
        sa.Column("label", sa.Text(), nullable=False, comment="A backfill's name; default otherwise."),
        sa.Column(
            "versus", sa.Text(), nullable=False, comment="The model that it is compared with, or 'no change'."
        ),
        sa.Column(
            "input",
            sa.Text(),
            nullable=False,
            comment="The input that sets the two apart; empty text if none.",
        ),
        sa.Column("n", sa.BigInteger(), nullable=False, comment="Pairs of forecasts scored."),
        sa.Column(
            "n_hindsight",
            sa.BigInteger(),
            nullable=False,
            comment="Those in which the model used something not known on its night.",
        ),
        sa.Column("tickers", sa.Integer(), nullable=False, comment="Tickers with such pairs."),
        sa.Column("loss", sa.Double(), nullable=False, comment="Sum of the model's losses."),
        sa.Column("versus_loss", sa.Double(), nullable=False, comment="Sum of the other's losses."),
        sa.Column(
            "first_period",
            sa.Integer(),
            nullable=False,
            comment="The first period with a pair, counted from 1970.",
        ),
        sa.Column("last_period", sa.Integer(), nullable=False, comment="The last such period."),
        sa.Column(
            "blocks",
            sa.LargeBinary(),
            nullable=False,
            comment="Pairs and summed gains by block and by recent period, as float64.",
        ),
        sa.Column(
            "margin",
            sa.Double(),
            nullable=True,
            comment="Half the 95% interval of the mean gain; empty if too early.",
        ),
        sa.Column(
            "p_value",
            sa.Double(),
            nullable=True,
            comment="Two-sided, for this row alone; empty if too early.",
        ),
        sa.Column(
            "benched",
            sa.Boolean(),
            nullable=False,
            comment="The model was found clearly worse, and has not recovered.",
        ),
        sa.PrimaryKeyConstraint(
            "symbol", "model", "horizon", "kind", "label", "versus", "input", name=op.f("paired_tests_pkey")
        ),
        comment="The state and result of each test behind comparisons, input_value and recommended.",
    )
    op.create_index(
        "paired_tests_benched",
        "paired_tests",
        ["model", "horizon", "symbol"],
        unique=False,
        postgresql_where=sa.text("benched"),
    )
    op.create_table(
        "score_sums",
        sa.Column(
            "symbol", sa.Text(), nullable=False, comment="The ticker, or (all) for all tickers together."
        ),
        sa.Column("model", sa.Text(), nullable=False, comment="The model that is judged."),
        sa.Column("horizon", sa.SmallInteger(), nullable=False, comment="Trading days ahead."),
        sa.Column("kind", sa.Text(), nullable=False, comment="live, late, backfill or holdout."),
        sa.Column("label", sa.Text(), nullable=False, comment="A backfill's name; default otherwise."),
        sa.Column(
            "turbulent", sa.Boolean(), nullable=False, comment="As in predictions; false for holdout rows."
        ),
        sa.Column("n", sa.Integer(), nullable=False, comment="Forecasts scored."),
        sa.Column(
            "n_unscored",
            sa.Integer(),
            nullable=False,
            comment="Forecasts that came due and could not be scored.",
        ),
        sa.Column(
            "n_hindsight",
            sa.Integer(),
            nullable=False,
            comment="Scored ones that used something not known on their night.",
        ),
        sa.Column("n_below_q01", sa.Integer(), nullable=False, comment="Outcomes below q01."),
        sa.Column("n_below_q05", sa.Integer(), nullable=False, comment="Outcomes below q05."),
        sa.Column("n_below_q10", sa.Integer(), nullable=False, comment="Outcomes below q10."),
        sa.Column("n_above_q90", sa.Integer(), nullable=False, comment="Outcomes above q90."),
        sa.Column("n_above_q95", sa.Integer(), nullable=False, comment="Outcomes above q95."),
        sa.Column("n_above_q99", sa.Integer(), nullable=False, comment="Outcomes above q99."),
        sa.Column("n_up", sa.Integer(), nullable=False, comment="Outcomes that were gains."),
        sa.Column(
            "n_calls",
            sa.Integer(),
            nullable=False,
            comment="Forecasts that leaned one way, on a price that moved.",
        ),
        sa.Column("n_hits", sa.Integer(), nullable=False, comment="Those that leaned the right way."),
        sa.Column("price", sa.Double(), nullable=False, comment="Sum of actual closes."),
        sa.Column("squared_price", sa.Double(), nullable=False, comment="Sum of their squares."),
        sa.Column(
            "squared_error", sa.Double(), nullable=False, comment="Sum of squared errors in price units."
        ),
        sa.Column("naive_squared_error", sa.Double(), nullable=False, comment="The same for 'no change'."),
        sa.Column(
            "absolute_error", sa.Double(), nullable=False, comment="Sum of absolute errors in price units."
        ),
        sa.Column("naive_absolute_error", sa.Double(), nullable=False, comment="The same for 'no change'."),
        sa.Column(
            "relative_error",
            sa.Double(),
            nullable=False,
            comment="Sum of absolute errors over the actual close.",
        ),
        sa.Column("naive_relative_error", sa.Double(), nullable=False, comment="The same for 'no change'."),
        sa.Column(
            "squared_return_error",
            sa.Double(),
            nullable=False,
            comment="Sum of squared errors of the total return.",
        ),
        sa.Column(
            "naive_squared_return_error", sa.Double(), nullable=False, comment="The same for 'no change'."
        ),
        sa.Column("pinball", sa.Double(), nullable=False, comment="Sum of pinball losses of the log return."),
        sa.Column("brier", sa.Double(), nullable=False, comment="Sum of squared errors of prob_up."),
        sa.Column(
            "width_80", sa.Double(), nullable=False, comment="Sum of the 80% bands' widths, as returns."
        ),
        sa.Column(
            "width_90", sa.Double(), nullable=False, comment="Sum of the 90% bands' widths, as returns."
        ),
        sa.PrimaryKeyConstraint(
            "symbol", "model", "horizon", "kind", "label", "turbulent", name=op.f("score_sums_pkey")
        ),
        comment="Running sums behind metrics, scoreboard and scoreboard_by_regime.",
    )
    op.create_table(
        "scored_outcomes",
        sa.Column("symbol", sa.Text(), nullable=False, comment="The ticker, as Yahoo writes it."),
        sa.Column("target_date", sa.Date(), nullable=False, comment="The day whose close is forecast."),
        sa.Column("as_of", sa.Date(), nullable=False, comment="The day that it is forecast from."),
        sa.Column("horizon", sa.SmallInteger(), nullable=False, comment="Trading days ahead."),
        sa.Column("kind", sa.Text(), nullable=False, comment="live, late, backfill or holdout."),
        sa.Column("label", sa.Text(), nullable=False, comment="A backfill's name; default otherwise."),
        sa.Column(
            "models", sa.ARRAY(sa.Text()), nullable=False, comment="The models whose forecasts are meant."
        ),
        sa.Column(
            "growth",
            sa.Double(),
            nullable=True,
            comment="One plus the total return; empty if it could not be scored.",
        ),
        sa.Column(
            "base_close", sa.Double(), nullable=True, comment="The close on as_of, when it was scored."
        ),
        sa.PrimaryKeyConstraint(
            "symbol", "target_date", "as_of", "horizon", "kind", "label", name=op.f("scored_outcomes_pkey")
        ),
        comment="What went into the sums, so that a restated outcome can be taken out again.",
    )
    op.create_table(
        "scoring_queue",
        sa.Column("symbol", sa.Text(), nullable=False, comment="The ticker, as Yahoo writes it."),
        sa.Column("target_date", sa.Date(), nullable=False, comment="The day whose close is forecast."),
        sa.Column("as_of", sa.Date(), nullable=False, comment="The day that it is forecast from."),
        sa.Column("horizon", sa.SmallInteger(), nullable=False, comment="Trading days ahead."),
        sa.Column("kind", sa.Text(), nullable=False, comment="live, late, backfill or holdout."),
        sa.Column("label", sa.Text(), nullable=False, comment="A backfill's name; default otherwise."),
        sa.Column(
            "models", sa.ARRAY(sa.Text()), nullable=False, comment="The models whose forecasts are meant."
        ),
        sa.Column(
            "at_once",
            sa.Boolean(),
            server_default=sa.text("false"),
            nullable=False,
            comment="Waits for no price: it is overdue, or was restated.",
        ),
        comment="Forecasts that wait for their outcome. A trigger on predictions fills it.",
    )
    op.create_index(op.f("scoring_queue_symbol_idx"), "scoring_queue", ["symbol"], unique=False)
    op.create_table(
        "scoring_rebuilds",
        sa.Column("kind", sa.Text(), nullable=False, comment="live, late, backfill or holdout."),
        sa.Column("label", sa.Text(), nullable=False, comment="A backfill's name; default otherwise."),
        comment="Records to score afresh, because predictions were changed, or scored ones deleted.",
    )
    op.create_table(
        "scoring_restatements",
        sa.Column("symbol", sa.Text(), nullable=False, comment="The ticker, as Yahoo writes it."),
        sa.Column("from_date", sa.Date(), nullable=False, comment="Its first bar that changed."),
        comment="Price changes that scoring has yet to look at. Triggers on prices fill it.",
    )
    op.create_table(
        "ticker_nights",
        sa.Column("symbol", sa.Text(), nullable=False, comment="The ticker, as Yahoo writes it."),
        sa.Column("as_of", sa.Date(), nullable=False, comment="The last trading day whose close was used."),
        sa.Column(
            "known_from",
            sa.DateTime(timezone=True),
            nullable=False,
            comment="When the first forecast from that day was written.",
        ),
        sa.Column(
            "known_until",
            sa.DateTime(timezone=True),
            nullable=False,
            comment="When one from a later day was; infinity until then.",
        ),
        sa.Column(
            "stale_at",
            sa.DateTime(timezone=True),
            nullable=True,
            comment="The next trading day's close; empty until scoring ran.",
        ),
        sa.PrimaryKeyConstraint("symbol", "as_of", name=op.f("ticker_nights_pkey")),
        comment="One row per ticker and night with live or late forecasts. A trigger on predictions fills it.",
    )
    op.create_index(
        op.f("ticker_nights_symbol_known_until_idx"), "ticker_nights", ["symbol", "known_until"], unique=False
    )
    op.create_index(
        "ticker_nights_undated",
        "ticker_nights",
        ["symbol"],
        unique=False,
        postgresql_where=sa.text("stale_at IS NULL"),
    )
