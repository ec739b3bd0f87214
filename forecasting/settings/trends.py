"""Fetching search interest."""

from pydantic import BaseModel


class TrendsSettings(BaseModel):
    pass
