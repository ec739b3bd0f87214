"""A stand-in marketaux behind the real requests and urllib3, on made-up replies.

with StandInMarketaux() as marketaux:  # sets FORECAST_MARKETAUX_TOKEN to TOKEN, and no waits
    marketaux.publish("ZORB", "2025-03-05 15:00", "Zorb wins an order", 0.6)  # UTC
    marketaux.fail("429", times=2)
    ...
    assert len(marketaux.requests) == 3
"""

import io
import json
import os
from contextlib import ExitStack
from unittest import mock
from urllib.parse import parse_qsl, urlsplit

import pandas as pd
from urllib3 import HTTPResponse
from urllib3.connectionpool import HTTPSConnectionPool, log
from urllib3.exceptions import MaxRetryError

TOKEN = "made-up-token-5f2c91"
FAULTS = ("400", "401", "402", "403", "429", "500", "503", "timeout", "html", "empty")
PER_PAGE = 3


class StandInMarketaux:
    def __init__(self):
        self.articles = []
        self.requests = []
        """Each request's query."""
        self.faults = []

    def publish(self, symbol, time, title, score=None):
        self.articles.append(
            {
                "uuid": f"uuid-{len(self.articles)}",
                "title": title,
                "url": f"https://news.example/{len(self.articles)}",
                "published_at": f"{pd.Timestamp(time):%Y-%m-%dT%H:%M:%S}.000000Z",
                "source": "news.example",
                "entities": [
                    {"symbol": "OTHER", "sentiment_score": -0.99},
                    {"symbol": symbol, "sentiment_score": score},
                ],
            }
        )

    def fail(self, kind, times=1):
        self.faults += [kind] * times

    def __enter__(self):
        self._stack = stack = ExitStack()
        for name, value in {"TOKEN": TOKEN, "PAUSE_SECONDS": "0", "BACKOFF_SECONDS": "0"}.items():
            if (variable := f"FORECAST_MARKETAUX_{name}") not in os.environ:
                os.environ[variable] = value
                stack.callback(os.environ.pop, variable, None)
        real = HTTPSConnectionPool.urlopen

        def urlopen(pool, method, url, *args, **options):
            if pool.host != "api.marketaux.com":
                return real(pool, method, url, *args, **options)
            log.debug('%s "%s %s"', pool.host, method, url)  # as urllib3 does
            status, body = self._answer(pool, url)
            content = io.BytesIO((body if isinstance(body, str) else json.dumps(body)).encode())
            return HTTPResponse(content, status=status, preload_content=False)

        stack.enter_context(mock.patch.object(HTTPSConnectionPool, "urlopen", urlopen))
        return self

    def __exit__(self, *error):
        self._stack.close()

    def _answer(self, pool, url):
        query = dict(parse_qsl(urlsplit(url).query))
        self.requests.append(query)
        fault = self.faults.pop(0) if self.faults else None if query["api_token"] == TOKEN else "401"
        if fault == "timeout":
            raise MaxRetryError(pool, url)
        if fault in ("html", "empty"):
            return 200, "<html>Back soon</html>" if fault == "html" else {}
        if fault:
            return int(fault), {
                "error": {"code": "refused", "message": f"Not for {query['api_token']}: {url}"}
            }
        if "search" in query:
            symbols = sorted({article["entities"][1]["symbol"] for article in self.articles})
            return 200, {"data": [{"symbol": symbol, "name": query["search"]} for symbol in symbols]}
        found = [
            article
            for article in sorted(self.articles, key=lambda article: article["published_at"], reverse=True)
            if article["entities"][1]["symbol"] == query["symbols"]
            and query["published_after"] <= article["published_at"] < query["published_before"]
        ]
        page = found[(int(query["page"]) - 1) * PER_PAGE :][:PER_PAGE]
        return 200, {"meta": {"found": len(found), "returned": len(page), "limit": PER_PAGE}, "data": page}
