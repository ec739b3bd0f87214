"""marketaux: scored articles, inside a daily quota."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from forecasting.core.errors import UsageError
from forecasting.core.run import Run
from forecasting.inputs.news.articles import articles_frame
from forecasting.services.keyed import KeyedService
from forecasting.services.pacing import (
    GaveUpError,
    Pacer,
    ServiceError,
    ThrottledError,
    TransientError,
)
from forecasting.services.quota import Limit, Quota, QuotaSpentError

_API = "https://api.marketaux.com/v1"
_TIMEOUT_SECONDS = 30
_MOST_RESULTS = 20_000
_REFUSALS = {
    401: "marketaux refused the token: check FORECAST_MARKETAUX_TOKEN",
    403: "marketaux says that your plan does not include this request",
}


@dataclass(frozen=True)
class Page:
    articles: pd.DataFrame
    found: int
    """How many articles match in all: the measure of volume, as few of them can be afforded."""
    is_last: bool


class Marketaux:
    def __init__(self, run: Run) -> None:
        settings = run.settings
        if settings.marketaux_token is None:
            raise UsageError("marketaux needs a token: set FORECAST_MARKETAUX_TOKEN")
        self._service = KeyedService("marketaux", "api_token", settings.marketaux_token, _TIMEOUT_SECONDS)
        self._language = settings.marketaux_language
        self._quota = Quota(run, "marketaux", [Limit(settings.marketaux_daily_requests, "day")])
        self.pacer = Pacer(
            "marketaux",
            pause=settings.marketaux_pause_seconds,
            retry_wait=settings.marketaux_backoff_seconds / 12,
            throttle_wait=settings.marketaux_backoff_seconds,
            budget=settings.news_budget_seconds,
        )

    def page(
        self, symbol: str, its_symbol: str, after: np.datetime64, before: np.datetime64, number: int
    ) -> Page:
        """Articles on `its_symbol` between two UTC instants, which stay fixed while paging from 1."""

        def read(reply: Any) -> Page:
            found, returned, limit = (int(reply["meta"][name]) for name in ("found", "returned", "limit"))
            articles = articles_frame(symbol, (_article(item, its_symbol) for item in reply["data"]))
            return Page(articles, found, returned < limit or number * limit >= min(found, _MOST_RESULTS))

        query = {
            "symbols": its_symbol,
            "filter_entities": "true",
            "language": self._language,
            "published_after": str(after),
            "published_before": str(before),
            "page": str(number),
        }
        return self.pacer.call(lambda: self._ask("news/all", query, read))

    def search(self, words: str) -> list[tuple[str, str]]:
        """The symbol and name of each entity that matches."""

        def read(reply: Any) -> list[tuple[str, str]]:
            return [(entity["symbol"], entity.get("name") or "") for entity in reply["data"]]

        return self.pacer.call(lambda: self._ask("entity/search", {"search": words}, read))

    def _ask[Answer](self, path: str, query: dict[str, str], read: Callable[[Any], Answer]) -> Answer:
        self._quota.take()
        return self._service.get(f"{_API}/{path}", query, read, self._failure)

    def _failure(self, status: int, reason: str) -> ServiceError:
        if status == 402:
            self._quota.leave_alone("day")
            return QuotaSpentError("marketaux says that today's quota is used up")
        if status == 429:
            return ThrottledError("marketaux is limiting requests (429)")
        if status in _REFUSALS:
            return GaveUpError(f"{_REFUSALS[status]} ({status})")
        if status >= 500:
            return TransientError(f"marketaux is down ({status})")
        return ServiceError(f"marketaux refused the request ({status}): {reason}")


def _article(item: dict[str, Any], symbol: str) -> dict[str, Any]:
    """Sentiment belongs to each of an article's entities, and may be missing."""
    ours = (it for it in item.get("entities") or [] if str(it.get("symbol")).upper() == symbol.upper())
    return {
        "source_id": item.get("uuid"),
        "published_at": item.get("published_at"),
        "title": item.get("title"),
        "publisher": item.get("source"),
        "url": item.get("url"),
        "score": next((entity.get("sentiment_score") for entity in ours), None),
    }
