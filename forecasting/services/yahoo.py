"""Calling Yahoo through yfinance: its set-up, its pace, and what its errors mean.

Only this module uses what yfinance does not document: its session, its cache, and `yahoo_reason` on errors.
"""

import logging
import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import yfinance as yf
from yfinance import exceptions
from yfinance.data import YfData

from forecasting.core.run import Run
from forecasting.core.settings import Settings
from forecasting.services.pacing import (
    BadReplyError,
    Pacer,
    ServiceError,
    ThrottledError,
    TransientError,
    failure_of,
)
from forecasting.services.price_provider import NoPricesError, UnknownSymbolError


class EmptyReplyError(NoPricesError, BadReplyError):
    """A reply without bars, which is also how throttling can look."""


class Yahoo:
    """All of a run's calls go through one of these, as they share one rate limit."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.pacer = Pacer(
            "Yahoo",
            pause=settings.yahoo_pause_seconds,
            retry_wait=settings.yahoo_retry_seconds,
            throttle_wait=settings.yahoo_throttle_seconds,
            budget=settings.yahoo_budget_minutes * 60,
            attempts=settings.yahoo_attempts,
        )
        yf.config.debug.hide_exceptions = False
        yf.set_tz_cache_location(str(settings.home / "cache" / "yfinance"))

    def call[Answer](self, request: Callable[[], Answer]) -> Answer:
        """Pace and retry `request`, which must build its own `yf.Ticker`. Raises only ServiceErrors."""
        return self.pacer.call(partial(attempt, request))


def yahoo_for(run: Run, budget: float = math.inf) -> Yahoo:
    """Yahoo for one step, with `budget` seconds. A run's steps share its time budget and any 429."""
    yahoo = run.shared(Yahoo)
    yahoo.pacer.begin_step(budget)
    return yahoo


def get_json(yahoo: Yahoo, url: str, **parameters: str | int) -> Any:
    """For what yfinance has no call for. Its session holds the cookie and the crumb that Yahoo asks for."""
    return YfData().get(url, params=parameters, timeout=yahoo.settings.yahoo_timeout_seconds).json()


def attempt[Answer](request: Callable[[], Answer]) -> Answer:
    """One try, with whatever it raises turned into a ServiceError."""
    YfData.cache_get.cache_clear()  # it keeps error replies too, and a retry would send nothing
    logging.getLogger("yfinance").setLevel(logging.CRITICAL)  # failures become problems instead
    try:
        with warnings.catch_warnings(action="ignore"):
            return request()
    except ServiceError:
        raise
    except Exception as error:
        raise _classify(error) from None


def _classify(error: Exception) -> ServiceError:
    if isinstance(error, exceptions.YFRateLimitError):
        return ThrottledError("Yahoo is limiting requests (429)")
    not_found = "No data found" in (getattr(error, "yahoo_reason", None) or "")
    refused_url = str(getattr(getattr(error, "response", None), "url", ""))
    # yfinance asks for a quote only after the chart has said that there is no such symbol.
    if not_found or isinstance(error, exceptions.YFTzMissingError) or "/v7/finance/quote" in refused_url:
        return UnknownSymbolError("Yahoo does not know this symbol")
    if isinstance(error, exceptions.YFPricesMissingError):
        return EmptyReplyError("Yahoo's reply held no prices")
    if isinstance(error, exceptions.YFDataException):
        return TransientError("Yahoo is down")
    return failure_of("Yahoo", error)
