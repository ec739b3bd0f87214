"""Google Trends' windows through SerpApi, at one credit a query."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

import pandas as pd
from pydantic import SecretStr

from forecasting.core.run import Run
from forecasting.inputs.trends.route import SPARE_SHARE, Search, timeline
from forecasting.services.keyed import KeyedService
from forecasting.services.pacing import GaveUpError, Pacer, ServiceError, TransientError
from forecasting.services.quota import Limit, Quota

_NAME = "SerpApi"
_URL = "https://serpapi.com/search.json"
_TIMEOUT_SECONDS = 60
_USUAL_SECONDS = 3
_NO_DATA = "hasn't returned any results"


class SerpApi:
    """The Route of those who have a key."""

    most_ranges = 1

    def __init__(self, run: Run, key: SecretStr) -> None:
        self._run, settings = run, run.settings
        self._service = KeyedService(_NAME, "api_key", key, _TIMEOUT_SECONDS)
        self._quota = self._allowance(1)
        self.pacer = Pacer(
            _NAME,
            pause=0,
            retry_wait=settings.trends_pause_seconds,
            throttle_wait=settings.trends_backoff_seconds,
            budget=settings.trends_budget_seconds,
            attempts=settings.trends_attempts,
        )
        self.queries_per_run = settings.trends_budget_seconds / _USUAL_SECONDS

    def interest(self, search: Search, timeframes: Sequence[str]) -> pd.Series:
        def read(reply: Any) -> pd.Series:
            rows = [] if _NO_DATA in reply.get("error", "") else reply["interest_over_time"]["timeline_data"]
            finished = (row for row in rows if not row.get("partial_data"))
            return timeline((row["timestamp"], row["values"][0]["extracted_value"]) for row in finished)

        (timeframe,) = timeframes
        query = {
            "engine": "google_trends",
            "data_type": "TIMESERIES",
            "q": search.keyword.replace(",", " "),  # a comma would make it two searches
            "date": timeframe,
            "cat": str(search.category),
            "tz": "0",
        }
        return self._ask(query | ({"geo": search.region} if search.region else {}), read)

    def topics(self, name: str) -> list[dict[str, str]]:
        def read(reply: Any) -> list[dict[str, str]]:
            found = [] if _NO_DATA in reply.get("error", "") else reply["suggestions"]
            return [topic | {"mid": topic["q"]} for topic in found]

        return self._ask({"engine": "google_trends_autocomplete", "q": name}, read)

    def use_spare_only(self) -> None:
        self._quota = self._allowance(SPARE_SHARE)

    def _allowance(self, share: float) -> Quota:
        return Quota(
            self._run, _NAME, [Limit(round(share * self._run.settings.serpapi_monthly_requests), "month")]
        )

    def _ask[Answer](self, query: dict[str, str], read: Callable[[Any], Answer]) -> Answer:
        def attempt() -> Answer:
            self._quota.take()
            return self._service.get(_URL, query, read, self._failure)

        return self.pacer.call(attempt)

    def _failure(self, status: int, reason: str) -> ServiceError:
        if status in (401, 403):
            return GaveUpError(f"SerpApi refused the key ({status}): check FORECAST_SERPAPI_KEY")
        if status == 429:  # the plan's searches for the month, or for the hour
            self._quota.leave_alone(timedelta(hours=1))
            return GaveUpError(f"SerpApi allows no more for now (429): {reason}")
        if status >= 500:
            return TransientError(f"SerpApi is down ({status})")
        return ServiceError(f"SerpApi refused the request ({status}): {reason}")
