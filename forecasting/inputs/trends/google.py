"""Google Trends through pytrends, which is archived: all that touches it is here."""

import json
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import pandas as pd
import requests
from pytrends.exceptions import ResponseError
from pytrends.request import TrendReq

from forecasting.core.run import Run
from forecasting.inputs.trends.route import SPARE_SHARE, Search, timeline
from forecasting.services.pacing import (
    BadReplyError,
    GaveUpError,
    Pacer,
    ServiceError,
    ThrottledError,
    failure_of,
)
from forecasting.services.quota import Limit, Quota, QuotaSpentError

_NAME = "Google Trends"
_HOME_PAGE = "https://trends.google.com/trends/"
_TIMEOUT = (10, 30)
_REQUESTS_PER_QUERY = 2
_COOKIE_LIFE = timedelta(30)


class _Client(TrendReq):
    interest_over_time_widget: dict[str, Any]

    def __init__(self, cookies: dict[str, str]) -> None:
        self.cookies = cookies
        super().__init__(tz=0, timeout=_TIMEOUT, retries=0, backoff_factor=0)  # its own retries crash

    def GetGoogleCookie(self) -> dict[str, str]:
        """pytrends would ask a page that refuses whoever has no cookie yet."""
        return self.cookies

    def interest(self, search: Search, timeframes: Sequence[str]) -> pd.Series:
        """Read from the reply itself: for several ranges pytrends drops the times and `isPartial`."""
        self.geo, self.interest_over_time_widget = "", {}  # or the last query's would stand in
        self.build_payload([search.keyword] * len(timeframes), search.category, [*timeframes], search.region)
        widget, is_single = self.interest_over_time_widget, len(timeframes) == 1
        rows = self._get_data(
            self.INTEREST_OVER_TIME_URL if is_single else self.MULTIRANGE_INTEREST_OVER_TIME_URL,
            trim_chars=5,
            params={"req": json.dumps(widget["request"]), "token": widget["token"], "tz": self.tz},
        )["default"]["timelineData"]
        if is_single:
            points = [row | {"value": row["value"][0]} for row in rows]
        else:
            points = [point for row in rows for point in row["columnData"]]
        return timeline((point["time"], point["value"]) for point in points if not point.get("isPartial"))


class GoogleTrends:
    """The default Route. All runs share one cookie, one allowance, and the rest after a refusal."""

    def __init__(self, run: Run) -> None:
        self._run, settings = run, run.settings
        self.pacer = Pacer(
            _NAME,
            pause=settings.trends_pause_seconds,
            retry_wait=settings.trends_pause_seconds,
            throttle_wait=settings.trends_backoff_seconds,
            budget=settings.trends_budget_seconds,
            attempts=settings.trends_attempts,
        )
        self.most_ranges = settings.trends_ranges_per_query
        self.queries_per_run = min(
            settings.trends_half_hourly_requests / _REQUESTS_PER_QUERY,
            settings.trends_budget_seconds / max(settings.trends_pause_seconds, 1),
        )
        self._quota = self._allowance(1)
        self._cookie_file = settings.home / "cache" / "google-cookie.json"
        self._client: _Client | None = None
        self._was_throttled = False

    def interest(self, search: Search, timeframes: Sequence[str]) -> pd.Series:
        return self._ask(_REQUESTS_PER_QUERY, lambda client: client.interest(search, timeframes))

    def topics(self, name: str) -> list[dict[str, str]]:
        words = name.replace("/", " ")
        return self._ask(1, lambda client: [dict(topic) for topic in client.suggestions(words)])

    def use_spare_only(self) -> None:
        self._quota = self._allowance(SPARE_SHARE)

    def _allowance(self, share: float) -> Quota:
        settings = self._run.settings
        daily = Limit(round(share * settings.trends_daily_requests), timedelta(hours=24))
        return Quota(
            self._run, _NAME, [daily, Limit(settings.trends_half_hourly_requests, timedelta(minutes=30))]
        )

    def _ask[Answer](self, cost: int, query: Callable[[_Client], Answer]) -> Answer:
        def attempt() -> Answer:
            client = self._client = self._client or _Client(self._kept_cookie() or self._new_cookie())
            return self._send(cost, lambda: query(client))

        try:
            return self.pacer.call(attempt)
        except ThrottledError:
            raise self._refused(429) from None

    def _send[Answer](self, cost: int, request: Callable[[], Answer]) -> Answer:
        self._wait_for_allowance(cost)
        try:
            return request()
        except ResponseError as error:
            status = error.response.status_code
        except Exception as error:
            raise failure_of("Google", error) from None
        if status == 429 and not self._was_throttled:  # a lone one is common, and passes in a minute
            self._was_throttled = True
            raise ThrottledError("Google answered 429, too many requests")
        if status in (403, 429):
            raise self._refused(status)
        if status == 400:
            raise ServiceError("Google answered 400; check the keyword, region and category")
        raise BadReplyError(f"Google answered {status} without data")

    def _wait_for_allowance(self, cost: int) -> None:
        while True:
            try:
                return self._quota.take(cost)
            except QuotaSpentError as spent:
                wait = (spent.until - self._run.clock()).total_seconds() + 1 if spent.until else math.inf
                if wait > self.pacer.time_left:
                    raise
                self.pacer.sleep(max(wait, 0))

    def _refused(self, status: int) -> GaveUpError:
        hours = self._run.settings.trends_rest_hours
        self._quota.leave_alone(timedelta(hours=hours))
        return GaveUpError(f"Google is limiting requests ({status}), and is left alone for {hours:g} hours")

    def _kept_cookie(self) -> dict[str, str] | None:
        with suppress(OSError, ValueError, LookupError, TypeError):
            kept = json.loads(self._cookie_file.read_text())
            if self._run.now - datetime.fromisoformat(kept["since"]) < _COOKIE_LIFE:
                return {"NID": kept["NID"]}
        return None

    def _new_cookie(self) -> dict[str, str]:
        def visit() -> dict[str, str]:
            with requests.Session() as session:
                response = session.get(_HOME_PAGE, timeout=_TIMEOUT)
                if response.status_code in (403, 429) or response.status_code >= 500:
                    raise ResponseError.from_response(response)
                return {each.name: each.value or "" for each in session.cookies if each.name == "NID"}

        cookie = self._send(1, visit)
        with suppress(OSError):  # then the next run asks for one too
            self._cookie_file.parent.mkdir(parents=True, exist_ok=True)
            self._cookie_file.touch(0o600)
            self._cookie_file.write_text(json.dumps(cookie | {"since": self._run.now.isoformat()}))
        return cookie
