"""Prices and earnings dates."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "prices",
        sa.Column("symbol", sa.Text(), nullable=False, comment="The ticker, as Yahoo writes it."),
        sa.Column("date", sa.Date(), nullable=False, comment="The trading day, as the exchange dates it."),
        sa.Column("open", sa.Double(), nullable=True, comment="Opening price, adjusted for splits."),
        sa.Column("high", sa.Double(), nullable=True, comment="Highest price, adjusted for splits."),
        sa.Column("low", sa.Double(), nullable=True, comment="Lowest price, adjusted for splits."),
        sa.Column(
            "close",
            sa.Double(),
            nullable=False,
            comment="Closing price as on a quote screen: adjusted for splits, not dividends.",
        ),
        sa.Column(
            "adj_close",
            sa.Double(),
            nullable=False,
            comment="Close adjusted for splits and dividends. Returns come from it.",
        ),
        sa.Column("volume", sa.Double(), nullable=True, comment="Shares traded, adjusted for splits."),
        sa.Column(
            "dividend",
            sa.Double(),
            server_default="0",
            nullable=False,
            comment="Dividend per share that went ex on this day.",
        ),
        sa.Column(
            "split",
            sa.Double(),
            nullable=True,
            comment="New shares per old share from this day on; empty without a split.",
        ),
        sa.Column(
            "suspect",
            sa.Boolean(),
            server_default=sa.text("false"),
            nullable=False,
            comment="The move into this bar is a fault: never trained on or scored.",
        ),
        sa.Column(
            "known_at",
            sa.DateTime(timezone=True),
            nullable=False,
            comment="Since when the row has held these values.",
        ),
        sa.PrimaryKeyConstraint("symbol", "date", name=op.f("prices_pkey")),
        comment="The current best history: one row per ticker and finished trading day.",
    )
