"""Fetching and checking prices and earnings dates."""

from pydantic import BaseModel


class PriceSettings(BaseModel):
    pass
