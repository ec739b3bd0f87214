"""The real yfinance against the stand-in Yahoo, into real Postgres."""

import math
import time
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest

from forecasting.core.calendars import get_calendar
from forecasting.core.symbols import calendar_for
from forecasting.db import tickers
from forecasting.db.runs import problems_of
from forecasting.db.tickers import Ticker
from forecasting.inputs.prices.fetch import fetch_prices, fetch_removed
from forecasting.inputs.prices.providers import providers_for
from forecasting.inputs.prices.saving import save_bars
from forecasting.services.price_provider import Chart, Instrument
from tests.support.forecasts import forecasts_from, store_forecasts
from tests.support.markets import random_bars
from tests.support.yahoo import FAULTS, StandInYahoo

COLUMNS = ["date", "open", "high", "low", "close", "adj_close", "volume", "dividend"]


@pytest.fixture
def yahoo():
    with StandInYahoo() as stand_in:
        yield stand_in


@pytest.fixture
def night(yahoo, engine, run_at):
    """Fetches on the evening of a day, or at a UTC time, and returns the problems."""

    def fetch(day, symbols=None, since=None, first=(), **flags):
        moment = pd.Timestamp(day) + pd.Timedelta(hours=0 if " " in day else 26.5)
        yahoo.now = moment.to_pydatetime().replace(tzinfo=UTC)
        yahoo.requests.clear()
        wanted = [Ticker(symbol, calendar_for(symbol)) for symbol in symbols or yahoo.listings]
        with run_at(yahoo.now, **flags) as run:
            with engine.begin() as connection:
                tickers.add_missing(connection, wanted, run.now)
            fetch_prices(run, wanted, since, first)
        with engine.connect() as connection:
            return problems_of(connection, run.id)

    return fetch


@pytest.fixture
def stored(engine):
    query = "SELECT * FROM prices WHERE symbol = %(symbol)s ORDER BY date"
    return lambda symbol="ZORB": pd.read_sql(query, engine, params={"symbol": symbol}, parse_dates="date")


def closes(first, *values, **columns):
    days = pd.bdate_range(first, periods=len(values))
    return pd.DataFrame({"date": days, "close": values, "volume": 8300.0} | columns)


def with_actions(symbol="ZORB", days=120):
    bars = random_bars(symbol, last="2025-03-31", days=days).assign(dividend=0.0, split=np.nan)
    bars.loc[bars["date"].isin(pd.to_datetime(["2025-01-15", "2025-03-06"])), "dividend"] = 0.4
    bars.loc[bars["date"] == "2025-03-10", "split"] = 4
    return bars.assign(volume=bars["volume"] * 4)


def assert_same(found, expected):
    assert list(found["date"]) == list(expected["date"])
    np.testing.assert_allclose(found[COLUMNS[1:]], expected[COLUMNS[1:]], rtol=1e-6)


def ticker_row(engine, symbol):
    with engine.connect() as connection:
        return next(ticker for ticker in tickers.watchlist(connection) if ticker.symbol == symbol)


@pytest.mark.parametrize("newest", [{"volume": 8300.0}, {"volume": 0.0, "dividend": 0.25}])
def test_an_empty_newest_bar_is_not_stored(yahoo, night, stored, newest):
    bars = closes("2025-03-04", 41.20, 41.65, np.nan, dividend=0.0)
    bars.loc[2, list(newest)] = list(newest.values())
    yahoo.list("ZORB", bars)
    problems = night("2025-03-06")
    assert list(stored()["close"]) == [41.20, 41.65]
    assert any("end on 2025-03-05" in p.message and p.severity == "warning" for p in problems)
    bars.loc[2, "close"] = 41.10
    night("2025-03-07")
    assert list(stored()["close"]) == [41.20, 41.65, 41.10]


def test_the_two_kinds_of_close_have_their_own_columns(yahoo, night, stored):
    yahoo.list("QUIL", closes("2025-03-03", 80.0, 78.5, dividend=[0, 1.6]))
    night("2025-03-04")
    assert list(stored("QUIL").loc[0, ["close", "adj_close"]]) == pytest.approx([80.0, 78.4])


def test_a_dividend_moves_the_whole_history(yahoo, night, stored, engine):
    yahoo.list("ZORB", closes("2025-03-03", 98.0, 100.0, 98.5, dividend=[0, 0, 2.0]))
    night("2025-03-04")
    assert list(stored()["adj_close"]) == [98.0, 100.0]
    night("2025-03-05")
    assert list(stored()["adj_close"]) == pytest.approx([96.04, 98.0, 98.5])
    assert list(stored()["close"]) == [98.0, 100.0, 98.5]


@pytest.mark.parametrize("fault", ["429", "empty"])
def test_throttled_tickers_are_named_as_failed(yahoo, night, stored, fault):
    symbols, throttled = ["ZORB", "QUIL", "AAA", "BBB", "CCC"], ["AAA", "BBB", "CCC"]
    for symbol in symbols:
        yahoo.list(symbol, random_bars(symbol, days=30))
    night("2025-03-04")
    before = stored("BBB")
    for symbol in throttled:
        yahoo.fail(fault, symbol, times=math.inf)
    problems = night("2025-03-05")
    assert [(p.symbol, p.severity) for p in problems] == [(symbol, "error") for symbol in throttled]
    assert all("failed" in p.message and "delisted" not in p.message for p in problems)
    assert 3 <= len(yahoo.asked("bars", "AAA")) <= 6
    assert len(stored("ZORB")) == len(stored("QUIL")) == 30
    pd.testing.assert_frame_equal(stored("BBB"), before)
    if fault == "429":
        assert not yahoo.asked("bars", "BBB")


@pytest.mark.parametrize("server_zone", ["UTC", "Europe/Berlin", "America/Los_Angeles"])
def test_bars_have_the_exchanges_date(yahoo, night, stored, monkeypatch, server_zone):
    yahoo.list("ZORB", closes("2025-03-03", 1.0, 1.1, 1.2))
    yahoo.list("KUMO.T", closes("2025-03-03", 1.0, 1.1, 1.2, 1.3), exchange="JPX", currency="JPY")
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", server_zone)
            time.tzset()
            night("2025-03-05")  # Tokyo is trading on the 6th by then
    finally:
        time.tzset()
    for symbol in yahoo.listings:
        assert list(stored(symbol)["date"].dt.day) == [3, 4, 5]


def test_a_night_asks_only_for_the_overlap_and_a_weekend_for_nothing(yahoo, night, stored):
    yahoo.list("ZORB", random_bars(last="2025-03-31", days=100))
    assert night("2025-03-06") == night("2025-03-07") == []
    (request,) = yahoo.requests
    assert pd.Timestamp(int(request.params["period1"]), unit="s").date() == date(2025, 2, 21)
    assert night("2025-03-08") == night("2025-03-09") == yahoo.requests == []
    assert_same(stored(), yahoo.bars_now("ZORB"))


def test_a_bar_counts_only_after_the_close_and_a_margin(yahoo, night, stored):
    yahoo.list("ZORB", random_bars(days=20))
    for moment, last in [("2025-03-05 18:00", 4), ("2025-03-05 21:10", 4), ("2025-03-05 21:31", 5)]:
        assert night(moment) == []
        assert stored()["date"].iloc[-1].day == last


def test_each_market_gets_its_calendar_and_unit(yahoo, night, stored, engine):
    markets = {
        "^ZIDX": {"calendar": "XLON", "exchange": "FGI", "instrument_type": "INDEX", "currency": "GBP"},
        "VOD.L": {"calendar": "XLON", "exchange": "LSE", "currency": "GBp", "name": "Voda plc"},
        "BTC-USD": {"calendar": "24/7", "exchange": "CCC", "instrument_type": "CRYPTOCURRENCY"},
        "EURUSD=X": {"calendar": "FX", "exchange": "CCY", "instrument_type": "CURRENCY"},
        "GC=F": {"calendar": "CMES", "exchange": "CMX", "instrument_type": "FUTURE"},
    }
    for symbol, details in markets.items():
        bars = random_bars(symbol, "2025-03-12", 40, details["calendar"])
        yahoo.list(symbol, bars if symbol == "VOD.L" else bars.assign(volume=0.0), **details)
    assert night("2025-03-09") == []
    for symbol, details in markets.items():
        row = ticker_row(engine, symbol)
        assert (row.calendar, row.currency) == (details["calendar"], details.get("currency", "USD"))
        assert stored(symbol)["date"].iloc[-1].day == (9 if symbol == "BTC-USD" else 7)
    assert ticker_row(engine, "VOD.L").name == "Voda plc"
    assert_same(stored("VOD.L"), yahoo.bars_now("VOD.L"))


def test_pounds_for_pence_go_into_the_stored_unit(yahoo, night, stored, engine):
    pence = random_bars("VOD.L", days=40, calendar="XLON")
    listing = yahoo.list("VOD.L", pence, exchange="LSE", currency="GBp")
    night("2025-03-04")
    listing.currency = "GBP"
    listing.bars = pence.assign(**{name: pence[name] / 100 for name in ("open", "high", "low", "close")})
    assert any("another unit" in problem.message for problem in night("2025-03-05"))
    assert ticker_row(engine, "VOD.L").currency == "GBp"
    np.testing.assert_allclose(stored("VOD.L")["close"], pence["close"])


@pytest.mark.parametrize("fault", [*FAULTS, "partial_head", "partial_middle"])
def test_a_split_is_never_half_applied_when_the_refetch_fails(yahoo, night, stored, fault):
    yahoo.list("ZORB", with_actions())
    night("2025-03-07")
    yahoo.fail(None)  # the overlap arrives
    yahoo.fail(fault, times=math.inf)
    assert all(problem.severity != "error" for problem in night("2025-03-10"))
    assert_same(stored(), yahoo.bars_now("ZORB"))


def test_older_rows_from_a_file_follow_a_split(yahoo, night, stored, engine, run_at):
    bars = with_actions(days=300)
    yahoo.list("ZORB", bars)
    yahoo.now = "2025-03-06 02:30"
    with run_at(yahoo.now) as run, engine.begin() as connection:
        save_bars(run, connection, Ticker("ZORB"), yahoo.bars_now("ZORB"), "file")
    yahoo.list("ZORB", bars.tail(100))
    night("2025-03-10")
    yahoo.list("ZORB", bars)
    assert_same(stored(), yahoo.bars_now("ZORB"))
    assert stored()["source"].iloc[0] == "file"


@pytest.mark.parametrize("seed", range(3))
def test_one_healthy_night_heals_any_run_of_faults(yahoo, night, stored, seed):
    rng = np.random.default_rng(seed)
    yahoo.list("ZORB", with_actions())
    for day in sorted(rng.choice(np.arange(3, 27), 7, replace=False)):
        for kind in rng.choice([*FAULTS, "partial_head", "partial_middle", None], 2):
            yahoo.fail(kind, times=rng.choice([1, 1, 9]))
        night(f"2025-03-{day:02}", yahoo_repair=False)
        yahoo.faults.clear()
        assert (np.log(stored()["adj_close"].astype(float)).diff().abs().dropna() < 0.5).all()
    night("2025-03-27")
    assert_same(stored(), yahoo.bars_now("ZORB"))
    assert not stored()["suspect"].any()


def test_prices_known_gives_each_night_as_it_stood(yahoo, night, stored, engine):
    bars = yahoo.list("ZORB", with_actions()).bars
    nights = {}
    for day in ("05", "06", "07", "10", "11"):
        if day == "07":
            bars.loc[bars["date"] == "2025-03-06", "volume"] += 400
        night(f"2025-03-{day}")
        nights[yahoo.now] = stored()
    query = "SELECT * FROM prices_known WHERE known_from <= %(x)s AND %(x)s < known_until ORDER BY date"
    for moment, expected in nights.items():
        assert_same(pd.read_sql(query, engine, params={"x": moment}, parse_dates="date"), expected)
    assert pd.read_sql(query, engine, params={"x": datetime(2025, 3, 1, tzinfo=UTC)}).empty
    assert len(pd.read_sql("superseded_prices", engine)) == 1
    assert len(pd.read_sql("price_rebasings", engine)) == 2


def test_since_extends_the_history_once(yahoo, night, stored):
    yahoo.list("ZORB", random_bars(days=600))
    night("2025-03-05", history_years=1)
    assert stored()["date"].iloc[0] == pd.Timestamp("2024-03-06")
    night("2025-03-05", since=date(2020, 1, 1), history_years=1)
    assert len(stored()) == 600
    night("2025-03-05", since=date(2020, 1, 1), history_years=1)
    assert yahoo.requests == []


def test_an_unknown_symbol_is_one_line_and_sinks_nobody(yahoo, night, stored):
    yahoo.list("ZORB", random_bars(days=20))
    typos = [f"TYPO{letter}" for letter in "ABCDEF"]
    problems = night("2025-03-05", [*typos, "ZORB"])
    assert [(p.symbol, p.severity) for p in problems] == [(symbol, "error") for symbol in typos]
    assert "does not know this symbol" in problems[0].message
    assert len(stored()) == 20


def test_a_delisting_fails_a_few_nights_and_then_only_warns(yahoo, night, stored):
    yahoo.list("ZORB", random_bars(last="2025-02-28", days=20))
    night("2025-02-28")
    del yahoo.listings["ZORB"]
    reports = [night(f"2025-03-0{day}", ["ZORB"])[0] for day in range(3, 8)]
    assert [problem.severity for problem in reports] == ["error"] * 4 + ["warning"]
    assert "stopped trading" in reports[-1].message
    assert len(stored()) == 20


@pytest.mark.parametrize("fault", ["429", "timeout", "html", "empty"])
def test_a_passing_fault_is_retried(yahoo, night, stored, fault):
    yahoo.list("ZORB", random_bars(days=20))
    yahoo.fail(fault, route="zone")
    yahoo.fail(fault, times=1 if fault == "429" else 3)
    assert night("2025-03-05") == []
    assert len(stored()) == 20


def test_an_old_fault_is_reported_once_and_never_replaces_a_good_bar(yahoo, night, stored):
    bars = random_bars(last="2025-03-10", days=40)
    bars.loc[33, ["open", "high", "low", "close"]] = np.nan
    yahoo.list("ZORB", bars)
    assert {problem.date for problem in night("2025-03-05")} == {bars["date"][33].date()}
    good = bars.loc[35, "close"]
    bars.loc[35, ["open", "high", "low", "close"]] = np.nan
    assert night("2025-03-06") == []
    assert good in list(stored()["close"])


@pytest.mark.parametrize(("fault", "nights"), [("html", 1), ("empty", 1), ("timeout", 2)])
def test_a_row_of_broken_tickers_does_not_cost_the_others_their_prices(yahoo, night, stored, fault, nights):
    for symbol in ["A", "B", "C", "D", "E", "ZORB"]:
        yahoo.list(symbol, random_bars(symbol, days=20))
        yahoo.fail(fault, symbol, times=0 if symbol == "ZORB" else math.inf)
    for _ in range(nights):  # five time-outs look like an outage, but only once
        problems = night("2025-03-05", yahoo_repair=False)
    assert [problem.symbol for problem in problems] == list("ABCDE")
    assert len(stored()) == 20


def test_wanted_tickers_are_asked_for_first(yahoo, night):
    for symbol in ("AAA", "ZORB"):
        yahoo.list(symbol, random_bars(symbol, days=20))
    night("2025-03-05", first={"ZORB"})
    assert [request.symbol for request in yahoo.asked("bars")] == ["ZORB", "AAA"]


def test_a_removed_ticker_is_fetched_until_its_forecasts_are_due(yahoo, night, stored, engine, run_at):
    for symbol in ("ZORB", "GONE", "NONE"):
        yahoo.list(symbol, random_bars(symbol, last="2025-03-31", days=40))
    night("2025-03-05")
    store_forecasts(engine, *(forecasts_from(stored(it).tail(1), horizon=2) for it in ("ZORB", "GONE")))
    with engine.begin() as connection:
        for symbol in yahoo.listings:
            tickers.change(connection, symbol, active=False)
    del yahoo.listings["GONE"]
    asked = []
    for moment in ("2025-03-07 02:30", "2025-03-08 02:30", "2025-03-11 02:30", "2025-07-01 02:30"):
        yahoo.now = moment
        yahoo.requests.clear()
        with run_at(moment) as run:
            fetch_removed(run)
        asked.append({request.symbol for request in yahoo.requests})
    assert asked == [{"ZORB", "GONE"}, {"ZORB", "GONE"}, {"GONE"}, set()]
    assert stored()["date"].iloc[-1] == pd.Timestamp("2025-03-07")
    assert set(pd.read_sql("problems", engine)["severity"]) == {"info"}


def refusal(problems):
    (problem,) = problems
    assert problem.severity == "error"
    assert "forecast prices keep" in problem.message and "forecast prices accept" in problem.message
    return problem.message


def scaled(bars, factor):
    return bars.assign(**{name: bars[name] * factor for name in ("open", "high", "low", "close")})


@pytest.mark.parametrize("days_at_yahoo", [60, 4, 1])
def test_a_users_series_stays_until_the_providers_is_accepted(
    yahoo, night, stored, engine, run_at, forecast, monkeypatch, days_at_yahoo
):
    own = scaled(random_bars("METAL", "2025-03-04", 40), 58).drop(columns="adj_close")
    with run_at("2025-03-05 02:30") as run, engine.begin() as connection:
        save_bars(run, connection, Ticker("GOLD"), own, "file")
    miner = yahoo.list("GOLD", random_bars("GOLD", days=days_at_yahoo), name="Miner Inc.")
    before = stored("GOLD")
    refusal(night("2025-03-05"))
    pd.testing.assert_frame_equal(stored("GOLD"), before)
    assert ticker_row(engine, "GOLD").name is None
    monkeypatch.setattr("flows.clock.now", lambda: yahoo.now)
    assert forecast("prices", "keep", "gold")[0] == 0
    assert night("2025-03-05") == yahoo.requests == []
    assert forecast("prices", "accept", "GOLD")[0] == 0
    np.testing.assert_allclose(stored("GOLD")["close"], miner.bars["close"])
    assert ticker_row(engine, "GOLD").name == "Miner Inc."


@pytest.mark.parametrize("relisted", ["2025-03-07", "2025-04-29"])
@pytest.mark.parametrize("history", ["none", "its own", "the old company's"])
def test_the_next_holder_of_a_symbol_is_never_joined(yahoo, night, stored, relisted, history):
    old = yahoo.list("ZORB", random_bars(last="2025-02-28", days=40), name="Zorb Inc.").bars
    night("2025-02-28")
    before = stored()
    new = random_bars("QUIL", last=relisted, days=100)
    bars = {
        "none": new.tail(1),
        "its own": new,
        "the old company's": pd.concat([old, new.tail(1)], ignore_index=True),
    }
    yahoo.list("ZORB", bars[history], name="Quil Corp.")
    refusal(night(relisted))
    pd.testing.assert_frame_equal(stored(), before)


def test_a_company_renamed_during_a_halt_can_be_joined(yahoo, night, stored, forecast, monkeypatch):
    listing = yahoo.list(
        "ZORB", random_bars(last="2025-03-10", days=40).drop(range(34, 38)), name="Zorb Inc."
    )
    night("2025-02-28")
    listing.name = "Zorb Holdings"
    assert "has become Zorb Holdings" in refusal(night("2025-03-07"))
    monkeypatch.setattr("flows.clock.now", lambda: yahoo.now)
    assert forecast("prices", "accept", "ZORB", "--join")[0] == 0
    assert "error" not in {problem.severity for problem in night("2025-03-10")}
    assert_same(stored(), yahoo.bars_now("ZORB"))


@pytest.mark.parametrize(("symbol", "currency"), [("ZORB", "USD"), ("ZORB.L", "GBp")])
@pytest.mark.parametrize(("split", "nights_late"), [(0.01, 1), (0.01, 2), (100, 1)])
def test_a_split_that_is_applied_late_is_no_change_of_unit(
    yahoo, night, stored, symbol, currency, split, nights_late
):
    true = random_bars(symbol, "2025-03-12", 60, calendar_for(symbol))
    early = true["date"] < "2025-03-05"
    listing = yahoo.list(symbol, scaled(true, np.where(early, split, 1)), currency=currency)
    for day in range(4, 5 + nights_late):
        night(f"2025-03-0{day}")
    if currency == "USD":
        assert stored(symbol)["close"].iloc[-1] == pytest.approx(true["close"][early.sum() + nights_late - 1])
    listing.bars = true.assign(split=np.where(true["date"] == "2025-03-05", split, np.nan))
    assert "error" not in {problem.severity for problem in night(f"2025-03-0{5 + nights_late}")}
    assert_same(stored(symbol), yahoo.bars_now(symbol))
    assert not stored(symbol)["suspect"].any()


@pytest.mark.parametrize("factor", [100, 0.01])
@pytest.mark.parametrize("move", [0.97, 1.04])
def test_the_first_bar_after_an_unlisted_split_is_stored_as_sent(yahoo, night, stored, factor, move):
    bars = random_bars(last="2020-03-05", days=40)  # too old for hourly bars, so yfinance guesses
    factors = np.where(bars.index == 39, factor * move, 1)
    yahoo.list("ZORB", scaled(bars, factors).assign(volume=bars["volume"] / factors))
    night("2020-03-04")
    night("2020-03-05")
    assert_same(stored().tail(1), yahoo.bars_now("ZORB").tail(1))


@pytest.mark.parametrize(("seconds_after_close", "close"), [(-60, []), (1, [55.5]), (10_000, [])])
def test_a_blank_close_is_never_rebuilt_from_trades_after_hours(
    yahoo, night, stored, seconds_after_close, close
):
    today = (
        get_calendar("XNYS").after(datetime.now(UTC).date(), -2).item()
    )  # yfinance rebuilds only recent days
    closing = pd.Timestamp(get_calendar("XNYS").close(today))
    bars = random_bars(last=str(today), days=40)
    bars = scaled(bars, 55.4 / bars["close"][38])
    bars.loc[39, ["open", "high", "low", "close"]] = np.nan
    hours = [
        day + (closing - bars["date"][39]) + pd.Timedelta(hours=h)
        for day in bars["date"]
        for h in (-6, -1, 3)
    ]
    trades = np.repeat(bars["close"].fillna(55.5).to_numpy(), 3)
    trades[-1] = 59.39
    listing = yahoo.list("ZORB", bars, hourly=pd.DataFrame({"time": hours, "close": trades}))
    listing.last_trade = (closing + pd.Timedelta(seconds=seconds_after_close), 55.5)
    night(str(today))
    assert yahoo.asked("hourly")
    assert list(stored()["close"][39:]) == close
    bars.loc[39, ["open", "high", "low", "close"]] = 55.5
    night(str(closing + pd.Timedelta(hours=16)))
    assert stored()["close"][39] == 55.5


def test_a_missing_close_is_asked_for_again_although_the_next_day_has_one(yahoo, night, stored):
    bars = random_bars(days=30)
    listing = yahoo.list("ZORB", bars.drop(28))
    night("2025-03-05")
    listing.bars = bars
    night("2025-03-06 13:30")
    assert_same(stored(), yahoo.bars_now("ZORB"))


@pytest.mark.parametrize("is_same_series", [True, False])
def test_a_second_provider_stands_in_only_where_it_agrees(yahoo, night, stored, monkeypatch, is_same_series):
    class Vendor:
        name, label = "vendor", "The vendor"

        def bars(self, symbol, first, last, retry_empty=True):
            bars = random_bars("ZORB" if is_same_series else "QUIL", days=40)
            return Chart(Instrument(symbol), bars[bars["date"].between(str(first), str(last))])

    yahoo.list("ZORB", random_bars(days=40))
    night("2025-03-04")
    yahoo.fail("html", times=math.inf)
    monkeypatch.setattr(
        "forecasting.inputs.prices.fetch.providers_for", lambda run: [*providers_for(run), Vendor()]
    )
    severities = [problem.severity for problem in night("2025-03-05")]
    assert severities == (["warning"] if is_same_series else ["error", "error"])
    assert list(stored()["source"]) == ["yahoo"] * 39 + ["vendor"] * is_same_series


@pytest.mark.parametrize(
    ("rows", "kept"), [(range(4, 120, 5), 24), ((20, 80, 83), 2)], ids=["weekly", "repeated"]
)
def test_a_dividend_is_dropped_as_a_repeat_unless_the_fund_pays_that_often(yahoo, night, engine, rows, kept):
    bars = random_bars("ZORB", days=120).drop(columns="adj_close")
    bars["dividend"] = np.where(bars.index.isin(rows), round(0.004 * bars["close"].mean(), 2), 0)
    yahoo.list("ZORB", bars)
    night("2025-03-04")
    night("2025-03-05")
    with engine.connect() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM prices WHERE dividend > 0").scalar() == kept
