"""Prices and earnings dates."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

# A version of a bar is stored on the basis of its last moment. Each rebasing within its life ends an
# earlier era, whose values come back by dividing out that rebasing and all later ones.
PRICES_KNOWN = """
CREATE VIEW prices_known AS
SELECT bar.symbol, bar.date,
       bar.open / era.price AS open, bar.high / era.price AS high, bar.low / era.price AS low,
       bar.close / era.price AS close, bar.adj_close / era.adj AS adj_close,
       bar.volume / era.volume AS volume, bar.dividend / era.price AS dividend,
       bar.split, bar.suspect, bar.source, era.known_from, era.known_until
FROM (
    SELECT symbol, date, open, high, low, close, adj_close, volume, dividend, split, suspect, source,
           known_at, 'infinity'::timestamptz AS known_until
    FROM prices
    UNION ALL
    SELECT symbol, date, open, high, low, close, adj_close, volume, dividend, split, suspect, source,
           known_at, known_until
    FROM superseded_prices
) bar
CROSS JOIN LATERAL (
    SELECT lead(ends.known_at, 1, bar.known_at) OVER newest_first AS known_from,
           ends.known_at AS known_until,
           exp(sum(ln(price_factor)) OVER newest_first) AS price,
           exp(sum(ln(adj_factor)) OVER newest_first) AS adj,
           exp(sum(ln(volume_factor)) OVER newest_first) AS volume
    FROM (
        SELECT r.known_at, price_factor, adj_factor, volume_factor
        FROM price_rebasings r
        WHERE r.symbol = bar.symbol AND r.known_at > bar.known_at AND r.known_at < bar.known_until
        UNION ALL
        SELECT bar.known_until, 1, 1, 1
    ) ends
    WINDOW newest_first AS (ORDER BY ends.known_at DESC)
) era
"""

PRICES_KNOWN_COMMENTS = {
    "symbol": "The ticker, as Yahoo writes it.",
    "date": "The trading day, as the exchange dates it.",
    "open": "Opening price, adjusted for the splits known then.",
    "high": "Highest price, adjusted for the splits known then.",
    "low": "Lowest price, adjusted for the splits known then.",
    "close": "Closing price, adjusted for the splits known then.",
    "adj_close": "Close adjusted for the splits and dividends known then.",
    "volume": "Shares traded, adjusted for the splits known then.",
    "dividend": "Dividend per share that went ex on this day.",
    "split": "New shares per old share from this day on, or empty.",
    "suspect": "The move into this bar was taken for a fault.",
    "source": "Where the bar came from: yahoo, file or demo.",
    "known_from": "The bar had these values from this moment on.",
    "known_until": "It had them until just before this moment; infinity for the current values.",
}


def upgrade() -> None:
    op.create_table(
        "earnings",
        sa.Column("symbol", sa.Text(), nullable=False, comment="The ticker, as Yahoo writes it."),
        sa.Column(
            "date", sa.Date(), nullable=False, comment="The day of the release, in the exchange's zone."
        ),
        sa.Column(
            "timing",
            sa.Text(),
            nullable=True,
            comment="before_open, in_session or after_close; empty if unknown.",
        ),
        sa.Column(
            "source", sa.Text(), nullable=False, comment="Where the date came from: yahoo, file or demo."
        ),
        sa.Column(
            "known_from",
            sa.DateTime(timezone=True),
            nullable=False,
            comment="When the date was first stored.",
        ),
        sa.Column(
            "known_until",
            sa.DateTime(timezone=True),
            nullable=True,
            comment="When it was moved or withdrawn; empty while believed.",
        ),
        sa.CheckConstraint("timing IN ('before_open', 'in_session', 'after_close')", name="known_timing"),
        sa.PrimaryKeyConstraint("symbol", "date", "known_from", name=op.f("earnings_pkey")),
        comment="Earnings dates, past and scheduled. Rows with an empty known_until are today's calendar.",
    )
    op.create_table(
        "price_rebasings",
        sa.Column("symbol", sa.Text(), nullable=False, comment="The ticker, as Yahoo writes it."),
        sa.Column(
            "known_at", sa.DateTime(timezone=True), nullable=False, comment="When the history was rescaled."
        ),
        sa.Column(
            "price_factor",
            sa.Double(),
            nullable=False,
            comment="What open, high, low, close and dividend were multiplied by.",
        ),
        sa.Column("adj_factor", sa.Double(), nullable=False, comment="What adj_close was multiplied by."),
        sa.Column("volume_factor", sa.Double(), nullable=False, comment="What volume was multiplied by."),
        sa.PrimaryKeyConstraint("symbol", "known_at", name=op.f("price_rebasings_pkey")),
        comment="One row each time a split or dividend rescaled a ticker's whole history.",
    )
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
            comment="New shares per old share from this day on, or empty.",
        ),
        sa.Column(
            "suspect",
            sa.Boolean(),
            server_default=sa.text("false"),
            nullable=False,
            comment="The move into this bar is a fault: never trained on, nor scored unless paused.",
        ),
        sa.Column(
            "paused",
            sa.Boolean(),
            server_default=sa.text("false"),
            nullable=False,
            comment="Suspect only because the price was stale or days are missing: the level is sound.",
        ),
        sa.Column(
            "source",
            sa.Text(),
            server_default="file",
            nullable=False,
            comment="Where the bar came from: yahoo, file or demo.",
        ),
        sa.Column(
            "known_at",
            sa.DateTime(timezone=True),
            nullable=False,
            comment="When the bar was stored or last corrected. A rebasing leaves it.",
        ),
        sa.PrimaryKeyConstraint("symbol", "date", name=op.f("prices_pkey")),
        comment="The current best history: one row per ticker and finished trading day.",
    )
    op.create_table(
        "superseded_prices",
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
            comment="New shares per old share from this day on, or empty.",
        ),
        sa.Column(
            "suspect",
            sa.Boolean(),
            server_default=sa.text("false"),
            nullable=False,
            comment="The move into this bar is a fault: never trained on, nor scored unless paused.",
        ),
        sa.Column(
            "paused",
            sa.Boolean(),
            server_default=sa.text("false"),
            nullable=False,
            comment="Suspect only because the price was stale or days are missing: the level is sound.",
        ),
        sa.Column(
            "source",
            sa.Text(),
            server_default="file",
            nullable=False,
            comment="Where the bar came from: yahoo, file or demo.",
        ),
        sa.Column(
            "known_at", sa.DateTime(timezone=True), nullable=False, comment="When this version was stored."
        ),
        sa.Column(
            "known_until", sa.DateTime(timezone=True), nullable=False, comment="When it was corrected."
        ),
        sa.PrimaryKeyConstraint("symbol", "date", "known_at", name=op.f("superseded_prices_pkey")),
        comment="Bars as they stood just before a correction. Read them through prices_known.",
    )
    op.create_table(
        "yahoo_fetches",
        sa.Column("symbol", sa.Text(), nullable=False, comment="The ticker, as Yahoo writes it."),
        sa.Column(
            "asked_from", sa.Date(), nullable=True, comment="The earliest day that Yahoo has answered for."
        ),
        sa.Column(
            "whole_at",
            sa.DateTime(timezone=True),
            nullable=True,
            comment="When the whole history was last fetched.",
        ),
        sa.Column(
            "refetches",
            sa.Integer(),
            server_default="0",
            nullable=False,
            comment="Whole fetches still to try, as days were missing.",
        ),
        sa.Column(
            "misses",
            sa.Integer(),
            server_default="0",
            nullable=False,
            comment="Fetches in a row that brought no prices.",
        ),
        sa.Column(
            "earnings_at",
            sa.DateTime(timezone=True),
            nullable=True,
            comment="When earnings dates were last fetched.",
        ),
        sa.Column(
            "earnings_tried_at",
            sa.DateTime(timezone=True),
            nullable=True,
            comment="When they were last asked for, even in vain.",
        ),
        sa.PrimaryKeyConstraint("symbol", name=op.f("yahoo_fetches_pkey")),
        comment="What has been asked of Yahoo for each ticker, which decides the next request.",
    )
    op.execute(PRICES_KNOWN)
    op.execute(
        "COMMENT ON VIEW prices_known IS 'Every state of every bar. For prices as they stood at X: known_from <= X AND X < known_until.'"
    )
    for name, comment in PRICES_KNOWN_COMMENTS.items():
        op.execute(f"COMMENT ON COLUMN prices_known.{name} IS '{comment}'")
