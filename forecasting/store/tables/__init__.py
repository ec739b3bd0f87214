"""The tables, one module per area. Importing the package fills `metadata` with all of them."""

from forecasting.store.tables import core, explanations, forecasts, news, prices, scoring, trends
from forecasting.store.tables.base import metadata

__all__ = ["core", "explanations", "forecasts", "metadata", "news", "prices", "scoring", "trends"]
