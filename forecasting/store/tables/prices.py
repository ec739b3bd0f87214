"""Prices and earnings dates."""

from sqlalchemy import Boolean, Date, Double, Table, false

from forecasting.store.tables.base import Instant, column, metadata, symbol_column

prices = Table(
    "prices",
    metadata,
    symbol_column(primary_key=True),
    column("date", Date, "The trading day, as the exchange dates it.", primary_key=True),
    column("open", Double, "Opening price, adjusted for splits.", nullable=True),
    column("high", Double, "Highest price, adjusted for splits.", nullable=True),
    column("low", Double, "Lowest price, adjusted for splits.", nullable=True),
    column("close", Double, "Closing price as on a quote screen: adjusted for splits, not dividends."),
    column("adj_close", Double, "Close adjusted for splits and dividends. Returns come from it."),
    column("volume", Double, "Shares traded, adjusted for splits.", nullable=True),
    column("dividend", Double, "Dividend per share that went ex on this day.", server_default="0"),
    column(
        "split", Double, "New shares per old share from this day on; empty without a split.", nullable=True
    ),
    column(
        "suspect",
        Boolean,
        "The move into this bar is a fault: never trained on or scored.",
        server_default=false(),
    ),
    column("known_at", Instant, "Since when the row has held these values."),
    comment="The current best history: one row per ticker and finished trading day.",
)
