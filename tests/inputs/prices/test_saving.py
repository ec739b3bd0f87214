"""Bars meeting stored bars."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from forecasting.core.errors import ForecastError
from forecasting.db.tickers import Ticker
from forecasting.inputs.prices.saving import save_bars
from forecasting.inputs.prices.store import Span, count_bars, load_histories, spans
from forecasting.inputs.saved import Saved
from tests.support.markets import random_bars

PRICES = ["open", "high", "low", "close", "adj_close"]
ZORB = Ticker("ZORB")


@pytest.fixture
def connection(engine):
    with engine.connect() as connection:
        yield connection


@pytest.fixture
def save(run_at, connection):
    """Saves bars, and checks that saving them again changes nothing."""
    with run_at("2025-03-06 02:30") as run:

        def twice(bars):
            saved = save_bars(run, connection, ZORB, bars, "file")
            states = len(pd.read_sql("prices_known", connection))
            again = save_bars(run, connection, ZORB, bars, "file")
            assert (again.added, again.changed) == (0, 0)
            assert len(pd.read_sql("prices_known", connection)) == states
            return saved

        yield twice


@pytest.fixture
def bars():
    bars = random_bars(days=100)
    bars.loc[:29, "adj_close"] *= 0.99
    bars.loc[:89, "adj_close"] *= 0.98
    return bars


def assert_stored(connection, bars, names=(*PRICES, "volume")):
    (history,) = load_histories(connection, [ZORB])
    assert not history.suspect.any()
    for name in names:
        np.testing.assert_allclose(getattr(history, name), bars[name], rtol=1e-9, err_msg=name)


def older_export(bars, split):
    """As exported before the last dividend, and before a split."""
    old = bars.assign(**{name: bars[name] * split for name in PRICES}, volume=bars["volume"] / split)
    return old.assign(adj_close=old["adj_close"] / 0.98)


def test_what_is_saved_is_loaded(save, connection, bars):
    bars.loc[5, ["open", "volume"]] = np.nan
    assert save(bars) == Saved(added=100)
    assert_stored(connection, bars)
    assert spans(connection, ["ZORB", "NONE"]) == {"ZORB": Span(bars["date"][0].date(), date(2025, 3, 5))}
    assert count_bars(connection, ["ZORB", "NONE"]) == {"ZORB": 100, "NONE": 0}
    assert count_bars(connection, ["ZORB"], most=30) == {"ZORB": 30}
    (history,) = load_histories(connection, [Ticker("NONE"), ZORB], through=date(2025, 3, 3))
    assert list(history.dates) == list(bars["date"][:98])


@pytest.mark.parametrize("split", [1, 4, 0.1])
@pytest.mark.parametrize("newer_first", [True, False])
@pytest.mark.parametrize("shared_days", [5, 20])
def test_two_exports_join_on_the_newer_basis(save, connection, bars, split, newer_first, shared_days):
    exports = [older_export(bars, split)[: 50 + shared_days], bars[50:]]
    for export in reversed(exports) if newer_first else exports:
        save(export)
    assert_stored(connection, bars)


@pytest.mark.parametrize("split", [1, 4])
def test_exports_without_a_shared_day_join_without_a_jump(save, connection, bars, split):
    bars.loc[85, "split"] = split
    save(older_export(bars, split)[:50])
    save(bars[50:])
    assert_stored(connection, bars)


@pytest.mark.parametrize("column", ["close", "adj_close"])
def test_a_file_of_closes_loses_nothing_that_is_stored(save, connection, bars, column):
    save(bars)
    assert save(pd.DataFrame({"date": bars["date"], "close": bars[column]})) == Saved(unchanged=100)
    assert_stored(connection, bars)


@pytest.mark.parametrize("rows", [[40], [99], range(100), range(36, 41)])
def test_a_correction_changes_only_its_day(save, connection, bars, rows):
    save(bars)
    day = 40 if 40 in rows else 99
    bars.loc[day, PRICES] *= 1.02
    assert save(bars.loc[rows]) == Saved(changed=1, unchanged=len(rows) - 1)
    assert_stored(connection, bars)
    assert list(pd.read_sql("superseded_prices", connection)["date"]) == [bars["date"][day]]


def test_later_bars_in_another_unit_are_converted(save, connection, bars):
    save(bars[:80])
    saved = save(bars[80:].assign(**{name: bars[name] / 100 for name in PRICES}))
    assert_stored(connection, bars)
    assert "another unit" in saved.problems[0].message


def test_nothing_usable_stores_nothing(save, connection):
    days = pd.to_datetime(["2025-03-05", "2025-03-06", None])
    saved = save(pd.DataFrame({"date": days, "close": [0, 5, 5]}))
    assert (saved.rejected, len(saved.problems)) == (3, 3)
    assert save(pd.DataFrame({"date": days[:0], "close": []})) == Saved()
    assert load_histories(connection, [ZORB]) == []


@pytest.mark.parametrize("days", [5, 100])
def test_the_same_share_in_another_currency_is_refused(save, connection, bars, days):
    save(bars)
    rate = 0.9 + 0.003 * (-1) ** np.arange(100)
    with pytest.raises(ForecastError, match="another ticker or listing"):
        save(bars.assign(**{name: bars[name] * rate for name in PRICES}).tail(days))
    assert_stored(connection, bars)


def test_a_cheap_share_rounded_to_cents_is_the_same_share(save, bars):
    closes = bars[["date"]].assign(close=bars["close"] / bars["close"].mean())
    save(closes)
    assert save(closes.round({"close": 2})).rejected == 0


@pytest.mark.parametrize("flat_bars", [True, False])
@pytest.mark.parametrize(("volume", "doubted"), [(40, False), (1, True)])
def test_a_crash_on_heavy_volume_after_a_halt_is_left_alone(
    save, connection, bars, flat_bars, volume, doubted
):
    halt, reopening = range(60, 66), 66
    bars.loc[halt, PRICES] = [bars["close"][59]] * 4 + [bars["adj_close"][59]]
    bars.loc[halt, "volume"] = 0
    bars.loc[reopening:, PRICES] *= 0.3 if volume > 1 else 0.95
    bars.loc[reopening, "volume"] = bars["volume"].median() * volume
    save(bars if flat_bars else bars.drop(halt))
    stored = pd.read_sql("prices", connection).set_index("date")
    assert stored["suspect"][bars["date"][reopening]] == doubted
    assert stored["paused"].equals(stored["suspect"])


def test_a_false_jump_after_a_pause_is_not_merely_paused(save, connection, bars):
    bars.loc[66:, PRICES] /= 10
    save(bars.drop(range(60, 66)))
    assert pd.read_sql("SELECT paused FROM prices WHERE suspect", connection)["paused"].tolist() == [False]


def test_correcting_one_close_invents_no_other_value(save, connection, bars):
    save(bars)
    save(bars.loc[[50], ["date"]].assign(close=bars["close"][50] * 1.01))
    (history,) = load_histories(connection, [ZORB])
    assert np.isnan([history.open[50], history.high[50], history.low[50]]).all()
    np.testing.assert_allclose(history.volume, bars["volume"])


def test_overwriting_leaves_the_file_as_written_and_nothing_of_the_other_series(run_at, connection, bars):
    right = random_bars("QUIL", days=100, seed=1)[30:80]
    with run_at("2025-03-06 02:30") as run:
        save_bars(run, connection, ZORB, bars, "file")
        save_bars(run, connection, ZORB, right, "file", overwrite=True)
    np.testing.assert_allclose(load_histories(connection, [ZORB])[0].close, right["close"])
    assert len(pd.read_sql("prices_known", connection)) == 150


@pytest.mark.parametrize("columns", [["close"], ["adj_close"], PRICES])
@pytest.mark.parametrize("typo", [1.6, 1.03, 0.1])
def test_correcting_a_mistyped_last_bar_changes_only_that_bar(save, connection, bars, columns, typo):
    given = bars[["date", "close"]] if columns == ["close"] else bars
    mistyped = given[97:99].copy()
    mistyped.loc[98, columns] *= typo
    save(bars[:98])
    save(mistyped)
    save(given[98:])
    assert_stored(connection, bars, ["close", "adj_close"])
    assert pd.read_sql("price_rebasings", connection).empty


@pytest.mark.parametrize(("first", "end"), [(93, 98), (94, 100), (96, 100), (40, 43)])
@pytest.mark.parametrize("level", [6.91, 1.05])
def test_a_few_days_of_another_ticker_are_refused(save, connection, bars, first, end, level):
    save(bars[:98])
    other = random_bars("QUIL", days=100)[["date", "close"]][first:end]
    other["close"] *= level * bars["close"][first] / other["close"][first]
    with pytest.raises(ForecastError, match="--overwrite"):
        save(other)
    assert_stored(connection, bars[:98])


@pytest.mark.parametrize(("first", "level"), [(80, 6.91), (85, 0.6)])
def test_a_file_that_shares_no_day_must_go_on_from_the_stored_price(save, bars, first, level):
    save(bars[:80])
    with pytest.raises(ForecastError, match="would jump"):
        save(bars[first:].assign(**{name: bars[name] * level for name in PRICES}))


@pytest.mark.parametrize("shared_days", [1, 3])
def test_few_shared_days_prove_a_new_basis_only_with_a_listed_split(save, connection, bars, shared_days):
    save(older_export(bars, 4)[: 50 + shared_days])
    with pytest.raises(ForecastError, match="list its splits"):
        save(bars[50:])
    bars.loc[85, "split"] = 4
    save(bars[50:])
    assert_stored(connection, bars)


@pytest.mark.parametrize("split", [4, 1.05, 0.1])
@pytest.mark.parametrize("first", [0, 50])
def test_closes_as_traded_never_undo_a_split(save, connection, bars, split, first):
    save(bars)
    as_traded = bars[["date"]].assign(close=bars["close"] * np.where(bars.index < 60, split, 1))
    with pytest.raises(ForecastError, match="without a split"):
        save(as_traded[first:])
    assert_stored(connection, bars)


def test_adjusted_closes_mend_a_stored_split(save, connection, bars):
    closes = bars[["date", "close"]]
    save(closes.assign(close=bars["close"] * np.where(bars.index < 60, 4, 1)))
    save(closes[50:])
    assert_stored(connection, bars, ["close"])


@pytest.mark.parametrize(
    ("first", "level", "volume"), [(79, 1.03, 1), (80, 1, 0.05), (80, 1, 30), (80, 1.3, 0.3)]
)
def test_another_ticker_at_a_similar_price_is_not_appended(save, connection, bars, first, level, volume):
    save(bars[:80])
    other = random_bars("QUIL", days=100)[first:].copy()
    other[["open", "high", "low", "close", "adj_close"]] *= level * bars["close"][79] / other["close"][first]
    other["volume"] = (bars["volume"][60:80].median() * volume).round()
    with pytest.raises(ForecastError, match="--overwrite"):
        save(other)
    assert_stored(connection, bars[:80])


@pytest.mark.parametrize("unit", [1, 100, 1000])
def test_the_same_ticker_is_appended_even_with_volume_in_lots(save, bars, unit):
    save(bars[:80])
    assert save(bars[80:].assign(volume=bars["volume"] / unit)).added == len(bars) - 80
