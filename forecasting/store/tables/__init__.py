"""The tables, one module per area. Importing the package fills `metadata` with all of them."""

from forecasting.store.tables import core, forecasts, news, prices, scoring, trends
from forecasting.store.tables.base import metadata

__all__ = ["core", "forecasts", "metadata", "news", "prices", "scoring", "trends"]
