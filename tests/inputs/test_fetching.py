import threading
from pathlib import Path

from forecasting.core.steps import Steps
from forecasting.db.runs import problems_of
from forecasting.db.tickers import Ticker, add_missing
from forecasting.inputs.fetching import fetch_all
from forecasting.inputs.news.fetch import fetch_from_yahoo
from forecasting.inputs.prices import settling
from forecasting.night.night import run_night
from tests.support.forecasts import store_bars
from tests.support.google import NO_WAITING, stand_in_google
from tests.support.marketaux import TOKEN, StandInMarketaux
from tests.support.markets import random_bars
from tests.support.nights import rows
from tests.support.yahoo import StandInYahoo

ZORB = Ticker("ZORB", name="Zorb Inc.")
QUICK = NO_WAITING | {"history_years": 2, "fetch_markets": False, "fetch_quotes": False}


def watch(run, ticker=ZORB):
    with run.engine.begin() as connection:
        add_missing(connection, [ticker], run.now)
    return [ticker]


def test_google_is_asked_while_yahoo_has_yet_to_answer(run_at):
    google_was_asked, met = threading.Event(), []
    with StandInYahoo() as yahoo, stand_in_google() as google, run_at("2025-03-06 02:30", **QUICK) as run:
        yahoo.list("ZORB", random_bars(days=40))
        yahoo.on_request = lambda url: met or met.append(google_was_asked.wait(30))
        timelines = google.timelines
        google.timelines = lambda *asked: google_was_asked.set() or timelines(*asked)
        fetch_all(run, Steps(), watch(run), [ZORB])
    assert met == [True]


def test_prices_from_a_folder_go_with_search_interest_from_google(run_at, engine):
    Path("drop").mkdir()
    random_bars(days=40).to_csv("drop/ZORB.csv", index=False)
    flags = QUICK | {"price_sources": "folder:drop", "folder_quiet_seconds": 0}
    with StandInYahoo() as yahoo, stand_in_google(), run_at("2025-03-06 02:30", **flags) as run:
        fetch_all(run, Steps(), watch(run, Ticker("ZORB")), [Ticker("ZORB")])
    assert rows(engine, "SELECT source, count(*) FROM prices GROUP BY 1") == [("folder", 40)]
    assert rows(engine, "SELECT DISTINCT symbol FROM trends") == [("ZORB",)]
    assert not yahoo.asked("bars")


def test_an_offline_night_reads_the_folder_and_asks_nobody(run_at, engine):
    Path("drop").mkdir()
    random_bars().to_csv("drop/ZORB.csv", index=False)
    flags = {"price_sources": "yahoo,folder:drop", "folder_quiet_seconds": 0, "models": "naive"}
    with StandInYahoo() as yahoo, run_at("2025-03-06 02:30", **flags) as run:
        watch(run)
        run_night(run, offline=True)
    with engine.connect() as connection:
        assert not [one for one in problems_of(connection, run.id) if one.severity == "error"]
    assert (rows(engine, "SELECT count(*) FROM predictions"), yahoo.requests) == ([(3,)], [])


def test_a_kept_series_gets_no_other_companys_headlines(run_at):
    with StandInYahoo() as yahoo, run_at("2025-03-06 02:30") as run:
        settling.keep(run, *watch(run))
        fetch_from_yahoo(run, [ZORB])
    assert not yahoo.requests


def test_headlines_that_came_beside_another_companys_prices_are_taken_back(run_at, engine):
    flags = QUICK | {"marketaux_token": TOKEN, "marketaux_history_days": 2}
    with (
        StandInYahoo() as yahoo,
        stand_in_google(),
        StandInMarketaux() as marketaux,
        run_at("2025-03-06 02:30", **flags) as run,
    ):
        tickers = [*watch(run), *watch(run, Ticker("QUIL", name="Quil Inc."))]
        own = random_bars(last="2025-03-04", days=39)
        store_bars(
            engine, own[["date"]].assign(symbol="ZORB", close=60 * own["close"], adj_close=60 * own["close"])
        )
        for symbol in ("ZORB", "QUIL"):
            yahoo.list(symbol, random_bars("MINER", days=40))
            marketaux.publish(symbol, "2025-03-05 15:00", f"{symbol} digs deeper")
        fetch_all(run, Steps(), tickers, tickers)
    for table in ("headlines", "news_counts"):
        assert rows(engine, f"SELECT DISTINCT symbol FROM {table} WHERE source = 'marketaux'") == [("QUIL",)]
