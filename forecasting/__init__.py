"""Nightly price forecasts with a track record. `connect()` is the way in from Python.

Importing this is instant, since every command does. Nothing in the package imports `flows` or Prefect.
"""

from typing import TYPE_CHECKING, Any

from forecasting.core.errors import ForecastError, UsageError

if TYPE_CHECKING:
    from forecasting.client.job import Job

__all__ = ["ForecastError", "UsageError", "connect", "sandbox"]


def connect(url: str | None = None, **settings: Any) -> Job:
    """The job in the database at `url`, or else in the one that the `forecast` command would use.

    `settings` hold for every call, as if given to `--set`.
    """
    from forecasting.client.job import Job

    return Job(settings | ({"database_url": url} if url else {}))


def sandbox(**settings: Any) -> Job:
    """A job in the database `forecast_sandbox` beside the usual one. Each call empties it."""
    from forecasting.core.settings import load_settings
    from forecasting.db.database import plain_url, sibling_database

    url = sibling_database(load_settings(settings), "forecast_sandbox", fresh=True)
    return connect(plain_url(url, with_password=True), **settings)
