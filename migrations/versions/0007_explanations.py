"""Explanations of forecasts."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "explanations",
        sa.Column("symbol", sa.Text(), nullable=False, comment="The ticker, as Yahoo writes it."),
        sa.Column("model", sa.Text(), nullable=False, comment="The network that made the forecast."),
        sa.Column("horizon", sa.SmallInteger(), nullable=False, comment="Trading days ahead."),
        sa.Column("input", sa.Text(), nullable=False, comment="A group of inputs, in plain words."),
        sa.Column("as_of", sa.Date(), nullable=False, comment="The forecast's last close."),
        sa.Column(
            "width_effect",
            sa.Double(),
            nullable=False,
            comment="0.10: the 80% band is 10% wider than it would be without this input.",
        ),
        sa.Column(
            "median_effect",
            sa.Double(),
            nullable=False,
            comment="0.001: the median return is 0.1% higher than it would be without it.",
        ),
        sa.Column(
            "model_version_id", sa.Integer(), nullable=False, comment="The version that made the forecast."
        ),
        sa.ForeignKeyConstraint(
            ["model_version_id"], ["model_versions.id"], name=op.f("explanations_model_version_id_fkey")
        ),
        sa.PrimaryKeyConstraint("symbol", "model", "horizon", "input", name=op.f("explanations_pkey")),
        comment="One row per ticker, network, horizon and input that it had, for its last explained forecast.",
    )
    op.create_table(
        "input_importance",
        sa.Column("model", sa.Text(), nullable=False, comment="The network."),
        sa.Column("horizon", sa.SmallInteger(), nullable=False, comment="Trading days ahead."),
        sa.Column("input", sa.Text(), nullable=False, comment="A group of inputs, in plain words."),
        sa.Column(
            "loss_increase",
            sa.Double(),
            nullable=False,
            comment="0.01: without this input the pinball loss is 1% higher.",
        ),
        sa.Column(
            "margin",
            sa.Double(),
            nullable=True,
            comment="Half the 95% interval of that; NULL if the days are too few.",
        ),
        sa.Column(
            "tickers",
            sa.Integer(),
            nullable=False,
            comment="How many of the tickers tried had the input. Only they are counted.",
        ),
        sa.Column(
            "first_day",
            sa.Date(),
            nullable=False,
            comment="The first day forecast from. Training saw none of these days' outcomes.",
        ),
        sa.Column("last_day", sa.Date(), nullable=False, comment="The last day forecast from."),
        sa.Column("model_version_id", sa.Integer(), nullable=False, comment="The version that was measured."),
        sa.ForeignKeyConstraint(
            ["model_version_id"], ["model_versions.id"], name=op.f("input_importance_model_version_id_fkey")
        ),
        sa.PrimaryKeyConstraint("model", "horizon", "input", name=op.f("input_importance_pkey")),
        comment="How much each input helped a network on held-out days. `forecast explain` refreshes it.",
    )
    op.execute("""
        CREATE VIEW input_effects AS
        SELECT model, horizon, input, count(*) AS tickers,
            avg(abs(width_effect)) AS typical_width_effect, avg(abs(median_effect)) AS typical_median_effect,
            loss_increase, margin
        FROM explanations JOIN tickers USING (symbol)
        LEFT JOIN input_importance USING (model, horizon, input)
        WHERE active GROUP BY model, horizon, input, loss_increase, margin;
        COMMENT ON VIEW input_effects IS 'Which inputs matter over the watchlist: how far each moves the last explained forecasts, and whether it helps.';
        COMMENT ON COLUMN input_effects.model IS 'The network.';
        COMMENT ON COLUMN input_effects.horizon IS 'Trading days ahead.';
        COMMENT ON COLUMN input_effects.input IS 'A group of inputs, in plain words.';
        COMMENT ON COLUMN input_effects.tickers IS 'How many tickers had the input.';
        COMMENT ON COLUMN input_effects.typical_width_effect IS 'The mean size of its effect on the 80% band, wider or narrower; 0.10 is 10%.';
        COMMENT ON COLUMN input_effects.typical_median_effect IS 'The mean size of its effect on the median return, up or down.';
        COMMENT ON COLUMN input_effects.loss_increase IS '0.01: the held-out pinball loss is 1% higher without it. NULL until `forecast explain` has run.';
        COMMENT ON COLUMN input_effects.margin IS 'Half the 95% interval of loss_increase; NULL if the days are too few.';
    """)
