import math
from datetime import date

import pandas as pd
import pytest

from forecasting.core.labels import morning_of
from forecasting.core.run import start_run
from forecasting.core.settings import load_settings
from forecasting.db import tickers
from forecasting.inputs.registry import INPUTS
from forecasting.night.backfill import run_backfill
from forecasting.night.backfill_call import Backfill
from forecasting.night.morning import run_morning
from tests.support.forecasts import ask, store_bars
from tests.support.markets import random_bars
from tests.support.nights import EVENING, backfill, errors, night, returns, rows, utc, watch
from tests.support.quotes import HALF_HOURS, YAHOO_HOURS, import_quotes, intraday
from tests.support.yahoo_quotes import QuotingYahoo, list_references

MODELS = {"models": "linear_full,last_quote,ewma", "horizons": "1,5"}
MORNING = "2025-03-06 13:30"
"""An hour before New York opens."""
CUTOFFS = {"default": "2025-03-05 21:30", "morning": "2025-03-06 08:30"}


def morning(engine, moment=MORNING, label="default", symbols=None, markets=None, offline=True, **flags):
    settings = load_settings(MODELS | flags)
    with start_run(settings, engine, "nightly-forecast", utc(moment), label=morning_of(label)) as run:
        return run_morning(run, offline, symbols, markets=markets)


def replay(engine, **options):
    call = Backfill(date(2025, 3, 5), date(2025, 3, 5), offline=True, **options)
    settings = load_settings(MODELS | {"nightly_updates": False})
    with start_run(settings, engine, "backfill", utc("2025-07-01 02:30")) as run:
        return run_backfill(run, call)


def quoted(starts=HALF_HOURS):
    daily = random_bars("ZORB", "2025-06-30", 480)
    return intraday(daily[daily["date"].between("2024-09-01", "2025-03-10")], starts)


@pytest.fixture
def evening(engine):
    """ZORB has quotes, and QUUX has none."""
    watch(engine, "ZORB", "QUUX")
    import_quotes(engine, quoted())
    night(engine, **MODELS)


def test_the_morning_forecasts_again_and_leaves_the_evening_alone(engine, evening, settings):
    tables = ("predictions WHERE label = 'default'", "model_versions", "ticker_weights", "score_sums")
    before = [rows(engine, f"SELECT t::text FROM (SELECT * FROM {each}) t ORDER BY 1") for each in tables]
    (page,) = settings.home.glob("reports/*/latest.html")
    page.unlink()

    assert morning(engine).written == 10
    assert before == [
        rows(engine, f"SELECT t::text FROM (SELECT * FROM {each}) t ORDER BY 1") for each in tables
    ]
    assert rows(engine, "SELECT DISTINCT kind, label FROM predictions ORDER BY 2") == [
        ("live", "default"),
        ("live", "morning"),
    ]
    assert page.exists()
    assert not errors(engine)
    assert morning(engine, "2025-03-06 13:40").already_there == 10


def test_analysts_get_the_freshest_forecast_with_its_quote(engine, evening, forecast):
    served = "SELECT edition, quote, quoted_at FROM recommended WHERE symbol = 'ZORB' AND horizon = 1"
    prices = quoted().set_index("end")["close"]
    assert rows(engine, served) == [
        ("evening", pytest.approx(prices["2025-03-05 20:00"]), utc("2025-03-06 01:00"))
    ]
    morning(engine)
    assert rows(engine, served) == [("morning", pytest.approx(prices["2025-03-06 08:30"]), utc(MORNING))]
    assert rows(engine, "SELECT DISTINCT record_label, record_kind FROM recommended") == [
        ("default", "holdout")
    ]
    assert rows(engine, "SELECT edition, count(*) FROM latest_predictions GROUP BY 1") == [("morning", 10)]
    shown = forecast("show")[1]
    assert "morning" in shown
    assert "03-06 13:30" in shown


def test_one_forecast_per_key_stands_at_any_moment(engine, evening):
    def standing(moment):
        known = f"known_from <= '{moment}Z' AND '{moment}Z' < known_until AND symbol = 'ZORB' AND horizon = 1"
        return rows(engine, f"SELECT as_of::text, edition FROM forecasts_known WHERE {known} ORDER BY model")

    morning(engine, models="ewma")
    assert rows(engine, "SELECT DISTINCT model, edition FROM recommended") == [("linear_full", "evening")]
    watch(engine, "ZORB", "QUUX", through="2025-03-06")
    night(engine, "2025-03-07 02:30", **MODELS)
    assert standing("2025-03-06 13:00") == [("2025-03-05", "evening")] * 3
    assert standing("2025-03-06 14:00") == [("2025-03-05", "morning"), *[("2025-03-05", "evening")] * 2]
    assert standing("2025-03-07 03:00") == [("2025-03-06", "evening")] * 3


def test_a_close_that_the_evening_lacked_is_forecast_from_in_the_morning(engine):
    watch(engine, "ZORB", through="2025-03-04")
    night(engine, **MODELS)
    watch(engine, "ZORB")
    morning(engine)
    served = rows(engine, "SELECT DISTINCT as_of, kind, edition FROM recommended")
    assert served == [(date(2025, 3, 5), "live", "morning")]
    standing = rows(engine, "SELECT DISTINCT as_of FROM forecasts_known WHERE known_until = 'infinity'")
    assert standing == [(date(2025, 3, 5),)]


def test_a_model_says_nothing_without_the_input_that_it_needs(engine):
    watch(engine, "ZORB", "QUUX")
    import_quotes(engine, quoted()[lambda made: made["time"] >= "2025-02-24"])
    night(engine, **MODELS)
    backfill(engine, "2025-02-18", "2025-03-05", **MODELS)
    made = rows(engine, "SELECT symbol, min(as_of) FROM predictions WHERE model = 'last_quote' GROUP BY 1")
    assert made == [("ZORB", date(2025, 2, 24))]
    counts = rows(
        engine, "SELECT symbol, n FROM metrics WHERE (model, horizon) = ('last_quote', 1) AND n > 0"
    )
    assert counts == [("ZORB", 7)] * 2  # held out, and backfilled
    against = "SELECT n_quoted FROM scoreboard WHERE (symbol, model, horizon) = ('(all)', 'linear_full', 1)"
    assert rows(engine, f"{against} AND quote_skill IS NOT NULL") == [(7,)]
    assert not errors(engine)


@pytest.mark.parametrize("starts", [HALF_HOURS, YAHOO_HOURS], ids=["half-hourly", "hourly"])
@pytest.mark.parametrize("label", CUTOFFS)
def test_a_night_and_a_backfill_agree_whatever_follows_the_cut_off(engine, other_engine, label, starts):
    made = quoted(starts)
    is_later = made["end"] > CUTOFFS[label]
    watch(engine, "ZORB")
    import_quotes(engine, made[~is_later])
    night(engine, **MODELS)
    morning(engine)

    watch(other_engine, "ZORB", through="2025-03-10")
    import_quotes(other_engine, made.assign(close=made["close"].mask(is_later, made["close"] * 1.02)))
    replay(other_engine, morning=label == "morning")

    live, replayed = (returns(each, f"label = '{label}'") for each in (engine, other_engine))
    assert len(live) == 6
    pd.testing.assert_frame_equal(live, replayed, rtol=1e-6)
    times = ask(other_engine, "SELECT max(quoted_at) AS at FROM predictions")["at"]
    assert times[0] == made["end"][~is_later].max()


def test_fetched_nights_are_replayed_as_they_were(engine, monkeypatch):
    for name in ("trends", "news", "earnings"):
        for method in ("fetch", "fetch_beside"):
            monkeypatch.setattr(INPUTS[name], method, lambda run, wanted: None)
    with QuotingYahoo() as yahoo:
        list_references(yahoo)
        for symbol in ("ZORB", "QUUX"):
            watch(engine, symbol, through="2025-03-04")
            yahoo.list(symbol, random_bars(symbol, "2025-06-30", 480))
        yahoo.trades = {"ZORB": quoted(), "SPY": quoted()}
        yahoo.fail("html", symbol="QUUX", times=math.inf)
        night(engine, offline=False, **MODELS)
        yahoo.now, yahoo.requests, yahoo.faults = MORNING, [], []
        morning(engine, offline=False)
    assert {request.route for request in yahoo.requests} <= {"quote", "30m", "zone", "bars"}
    assert {request.symbol for request in yahoo.asked("bars")} == {"QUUX", "^N225", "^HSI"}
    served = "SELECT DISTINCT symbol, as_of::text, kind, 'quotes' = ANY(inputs) FROM recommended ORDER BY 1"
    assert rows(engine, served) == [
        ("QUUX", "2025-03-05", "live", False),
        ("ZORB", "2025-03-05", "live", True),
    ]
    replay(engine)
    replay(engine, morning=True)
    for label in CUTOFFS:
        own = f"label = '{label}' AND symbol = 'ZORB' AND model = 'last_quote'"
        live, replayed = (returns(engine, f"{own} AND kind = '{kind}'") for kind in ("live", "backfill"))
        assert len(live) == 2
        pd.testing.assert_frame_equal(live, replayed, rtol=1e-6)


def test_a_late_run_knows_no_more_and_an_early_one_only_its_past(engine):
    watch(engine, "ZORB")
    import_quotes(engine, quoted())
    night(engine, "2025-03-06 14:00", **MODELS)
    morning(engine, "2025-03-06 12:10")
    times = rows(engine, "SELECT label, max(quoted_at) FROM predictions GROUP BY 1 ORDER BY 1")
    assert times == [("default", utc("2025-03-06 01:00")), ("morning", utc("2025-03-06 12:00"))]


def test_a_morning_backfill_shares_the_versions_of_its_evenings(engine):
    watch(engine, "ZORB")
    import_quotes(engine, quoted())
    replay(engine, label="trial", morning=True)
    replay(engine, label="trial")
    replay(engine, label="trial", morning=True, replace=True)
    assert rows(engine, "SELECT label, count(*) FROM model_versions GROUP BY 1") == [("trial", 3)]
    assert rows(engine, "SELECT label, count(*) FROM predictions GROUP BY 1 ORDER BY 1") == [
        ("trial", 6),
        ("trial/morning", 6),
    ]


def test_only_markets_whose_morning_has_come_are_forecast(engine):
    watch(engine, "ZORB")
    for symbol, calendar in (("ZORB.L", "XLON"), ("ZORB-USD", "24/7")):
        store_bars(engine, random_bars(symbol, calendar=calendar).assign(symbol=symbol))
        with engine.begin() as connection:
            tickers.change(connection, symbol, calendar=calendar)
    night(engine, **MODELS)
    mornings = "SELECT DISTINCT symbol FROM predictions WHERE label = 'morning' ORDER BY 1"
    assert morning(engine, EVENING).written == 0
    assert morning(engine, MORNING, markets=["XTKS"]).written == 0
    morning(engine, "2025-03-06 07:00")
    assert rows(engine, mornings) == [("ZORB.L",)]
    morning(engine, "2025-03-06 07:00", symbols=["ZORB", "ZORB-USD"])
    assert rows(engine, mornings) == [("ZORB",), ("ZORB.L",)]
    assert not errors(engine)


def test_the_morning_keeps_to_the_settings_of_its_evening(engine, evening):
    morning(engine, horizons="1,2,3")
    assert rows(engine, "SELECT DISTINCT horizon FROM predictions WHERE label = 'morning' ORDER BY 1") == [
        (1,),
        (5,),
    ]


def test_damaged_weights_cost_the_morning_only_their_model(engine, evening):
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE model_versions SET weights = 'x' WHERE model = 'linear_full'")
    morning(engine)
    made = rows(
        engine, "SELECT DISTINCT symbol, model FROM predictions WHERE label = 'morning' ORDER BY 1, 2"
    )
    assert made == [("QUUX", "ewma"), ("ZORB", "ewma"), ("ZORB", "last_quote")]
    damaged = "SELECT symbol FROM problems WHERE severity = 'error' AND message ~ '^linear_full: .* damaged'"
    assert sorted(rows(engine, damaged)) == [("QUUX",), ("ZORB",)]


def test_a_morning_before_any_evening_says_what_to_run(engine):
    watch(engine, "ZORB")
    morning(engine)
    assert "`forecast run`: run that first" in errors(engine)[0][2]
    assert rows(engine, "SELECT count(*) FROM model_versions") == [(0,)]
    assert rows(engine, "SELECT step FROM last_night WHERE status = 'failed'") == [("predict",)]


def test_a_tiny_price_is_shown_with_four_significant_digits(engine, forecast):
    bars = random_bars("TINY")[["date", "close"]]
    bars["close"] *= 1.234e-9 / bars["close"].iloc[-1]
    store_bars(engine, bars.assign(symbol="TINY", adj_close=bars["close"]))
    night(engine, models="ewma")
    assert " 0.000000001234 " in forecast("show")[1]
