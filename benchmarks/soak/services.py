"""The outside world of one night: stand-ins for Yahoo, Google, marketaux and the alerts' receiver."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from unittest import mock
from urllib.parse import urlsplit

import pandas as pd
from requests.adapters import HTTPAdapter

from benchmarks.soak.plan import Fault, Night
from tests.support.google import reply, stand_in_google
from tests.support.marketaux import TOKEN, StandInMarketaux
from tests.support.news import serve_news
from tests.support.yahoo import StandInYahoo

SECRETS = {
    "database": "made-up-password-81d3",
    "marketaux": TOKEN,
    "alert": "made-up-alert-key-6b0e",
    "heartbeat": "made-up-heartbeat-key-47aa",
}
_RECEIVER = "alerts.example"
SERVICE_SETTINGS = {
    "marketaux_token": TOKEN,
    "alert_url": f"json://soak:{SECRETS['alert']}@{_RECEIVER}/night",
    "heartbeat_url": f"https://{_RECEIVER}/{SECRETS['heartbeat']}",
}
_YAHOO_ROUTES = {"yahoo prices": "bars", "yahoo earnings": "earnings", "yahoo news": "news"}
_RELEASES = [f"{day:%Y-%m-%d} 16:00" for day in pd.date_range("2017-07-25", "2023-01-31", freq="13W-TUE")]


class Services:
    def __init__(self, yahoo, google, marketaux) -> None:
        self.yahoo, self.google, self.marketaux = yahoo, google, marketaux
        self.articles = serve_news(yahoo)

    def open_for(self, night: Night, listed: Mapping[str, pd.DataFrame]) -> None:
        """Nothing is carried over from earlier nights, so the stand-ins neither grow nor slow down."""
        yahoo, google, marketaux = self.yahoo, self.google, self.marketaux
        yahoo.now = google.now = night.moment
        yahoo.listings, yahoo.requests, yahoo.faults = {}, [], []
        google.queries, google.faults = [], []
        marketaux.articles, marketaux.requests, marketaux.faults = [], [], []
        for symbol, bars in listed.items():
            yahoo.list(symbol, bars, name=f"{symbol} Inc.", earnings=_RELEASES)
            days = [night.day - timedelta(back) for back in range(6)]
            self.articles[symbol] = [(f"{day} 15:00", f"{symbol} in the news on {day}") for day in days]
            for time, title in self.articles[symbol]:
                marketaux.publish(symbol, time, f"Also: {title}", 0.2)
        self._armed = [(fault, left) for fault in night.faults if (left := self._arm(fault))]

    def struck(self) -> list[Fault]:
        """The faults that a request has met."""
        return [fault for fault, left in self._armed if left() < fault.times]

    def _arm(self, fault: Fault):
        """Returns a function that counts the spoilt replies still to come."""
        if fault.kind in _YAHOO_ROUTES:
            self.yahoo.fail(fault.variant, fault.symbol, _YAHOO_ROUTES[fault.kind], fault.times)
            armed = self.yahoo.faults[-1]
            return lambda: armed.times
        if fault.kind == "google":
            self.google.faults = [
                int(fault.variant) if fault.variant.isdigit() else fault.variant
            ] * fault.times
            return lambda: len(self.google.faults)
        if fault.kind == "marketaux":
            self.marketaux.fail(fault.variant, fault.times)
            return lambda: len(self.marketaux.faults)
        return None


def _receive(adapter, request, *args, **options):
    """An alert's text goes into the log, to be searched for secrets with the rest."""
    if (host := urlsplit(request.url).hostname) != _RECEIVER:
        raise OSError(f"The soak must not reach {host}")
    print(request.body or "heartbeat")
    return reply(request, 200, "{}")


@contextmanager
def stand_ins() -> Iterator[Services]:
    def send(adapter, request, *args, **options):
        if urlsplit(request.url).hostname == "api.marketaux.com":  # its stand-in sits a layer lower
            return usual(adapter, request, *args, **options)
        return _receive(adapter, request)

    usual = HTTPAdapter.send
    with (
        mock.patch.object(HTTPAdapter, "send", send),
        StandInYahoo() as yahoo,
        stand_in_google(noise=0.03) as google,
        StandInMarketaux() as marketaux,
    ):
        yield Services(yahoo, google, marketaux)
