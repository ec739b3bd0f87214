"""A stand-in Google Trends behind the real pytrends.

with stand_in_google(now="2025-03-06 02:30") as google:
    google.truth["zorb stock"] = daily_series   # any other keyword gets `true_interest(keyword)`
    google.faults += [429, "timeout"]           # one per query, then normal answers
    google.always = 429                         # or for every query
    ...                                         # run with the settings in NO_WAITING
    google.queries                              # (keyword, timeframe) of each query asked
"""

import json
import zlib
from contextlib import contextmanager
from dataclasses import dataclass, field
from unittest.mock import patch
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np
import pandas as pd
import requests
from requests.adapters import HTTPAdapter

from tests.support.interest import true_interest

NO_WAITING = {"trends_pause_seconds": 0, "trends_backoff_seconds": 0}

_HOURLY_CYCLE = 1 + 0.5 * np.sin(np.arange(24) * np.pi / 12)


def reply(request, status, body, content_type="application/json; charset=utf-8"):
    response = requests.Response()
    response.status_code, response._content, response.encoding = status, body.encode(), "utf-8"
    response.headers["Content-Type"] = content_type
    response.request, response.url = request, request.url
    return response


@dataclass
class Google:
    now: object
    """A datetime, or text in UTC."""
    truth: dict = field(default_factory=dict)
    noise: float = 0.0
    lag_hours: int = 72
    topics: dict = field(default_factory=dict)
    """Suggestions by the text asked about."""
    faults: list = field(default_factory=list)
    """A status, "timeout", "html", "empty", "zeros", None for no fault, or a Series to answer with."""
    always: object = None
    queries: list = field(default_factory=list)
    """A topic look-up has the timeframe "topics"."""
    searches: set = field(default_factory=set)
    """Each (keyword, region, category) asked about."""

    def send(self, request):
        url = urlsplit(request.url)
        if url.path == "/trends/explore/":
            return reply(request, 404, "<html></html>", "text/html")
        if url.path.startswith("/trends/api/autocomplete/"):
            name = unquote(url.path.rpartition("/")[2])
            found = {"default": {"topics": self.topics.get(name, [])}}
            return self._answer(request, name, "topics", ")]}',\n" + json.dumps(found))
        asked = json.loads(parse_qs(url.query)["req"][0])
        if url.path == "/trends/api/explore":
            (item,) = asked["comparisonItem"]
            self.searches.add((item["keyword"], item["geo"], asked["category"]))
            widgets = {"widgets": [{"id": "TIMESERIES", "request": item, "token": "token"}]}
            return self._answer(request, item["keyword"], item["time"], ")]}'\n" + json.dumps(widgets))
        timeline = {"default": {"timelineData": self._timeline(asked["keyword"], asked["time"])}}
        return reply(request, 200, ")]}',\n" + json.dumps(timeline))

    def _answer(self, request, keyword, timeframe, body):
        self.queries.append((keyword, timeframe))
        self._fault = fault = self.faults.pop(0) if self.faults else self.always
        if isinstance(fault, int):
            return reply(request, fault, "<html>Error</html>", "text/html")
        if isinstance(fault, str) and fault == "timeout":
            raise requests.ReadTimeout("Read timed out")
        if isinstance(fault, str) and fault == "html":
            return reply(request, 200, "<html>Before you continue</html>", "text/html")
        return reply(request, 200, body)

    def _timeline(self, keyword, timeframe):
        if isinstance(self._fault, pd.Series):
            values, partial = self._fault, False
        elif self._fault == "empty":
            return []
        else:
            values, partial = self._sample(keyword, timeframe)
            if not values.max() > 0:
                return []
            values = (100 * values / values.max()).round() * (self._fault != "zeros")
        seconds = values.index.to_numpy("datetime64[s]").astype(int)
        rows = [{"time": str(at), "value": [int(value)]} for at, value in zip(seconds, values, strict=True)]
        if partial:
            rows[-1]["isPartial"] = True
        return rows

    def _sample(self, keyword, timeframe):
        """Unscaled values at Google's step for the range, and whether the last period is unfinished."""
        if keyword not in self.truth:
            self.truth[keyword] = true_interest(keyword)
        now = pd.to_datetime(self.now, utc=True).tz_localize(None)
        rng = np.random.default_rng(zlib.crc32(f"{keyword} {timeframe} {now}".encode()))

        def on(days):
            values = self.truth[keyword].reindex(days, fill_value=0)
            return values * np.exp(self.noise * rng.normal(size=len(days)))

        if timeframe == "now 7-d":
            hours = pd.date_range(end=now.floor("h"), periods=169, freq="h")
            return on(hours.floor("D")).set_axis(hours) * _HOURLY_CYCLE[hours.hour], True
        first, last = map(pd.Timestamp, timeframe.split())
        published = (now - pd.Timedelta(hours=self.lag_hours)).floor("D") - pd.Timedelta(days=1)
        if (last - first).days < 269:
            return on(pd.date_range(first, min(last, published))), False
        periods = pd.period_range(
            first, min(last, published), freq="W-SAT" if (last - first).days < 1889 else "M"
        )
        days = pd.date_range(periods[0].start_time, min(periods[-1].end_time, published))
        values = on(days).groupby(days.to_period(periods.freq).start_time).mean()
        return values, periods[-1].end_time.floor("D") > published


@contextmanager
def answering_as_google(send):
    """Hands requests for Google Trends to `send`; those for any other host go their usual way."""
    usual = HTTPAdapter.send

    def route(adapter, request, *args, **kwargs):
        if urlsplit(request.url).hostname == "trends.google.com":
            return send(request)
        return usual(adapter, request, *args, **kwargs)

    with patch.object(HTTPAdapter, "send", route):
        yield


@contextmanager
def stand_in_google(now="2025-03-06 02:30", **behaviour):
    google = Google(now, **behaviour)
    with answering_as_google(google.send):
        yield google
