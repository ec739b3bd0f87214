from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forecasting.core.settings import Settings
from forecasting.inputs.features import build_features
from forecasting.models.registry import get_model
from tests.support.models import forecast_after, loss_of, plain
from tests.support.overnight import quotes_of, with_quotes

HISTORY = plain(days=300)  # to Wednesday 2025-03-05, when New York was five hours behind UTC


def quoted(moves, now="9999-01-01"):
    """The last day's move in the evening and in the morning, given moves by UTC time."""
    at = np.array([f"2025-03-{time}" for time in moves], "datetime64[s]")
    quotes = quotes_of(np.full(len(at), HISTORY.dates[-1]), at, list(moves.values()))
    (ticker,) = build_features(
        [replace(HISTORY, now=np.datetime64(now)).with_inputs(quotes=quotes)], Settings()
    )
    views = (ticker, ticker.in_edition("morning"))
    return [np.log(each.blocks["quotes"].recorded["quote"][-1] / HISTORY.close[-1]) for each in views]


def test_each_edition_takes_the_last_quote_by_its_cut_off():
    moves = {"05T22:00": 0.001, "06T01:00": 0.002, "06T13:30": 0.003, "06T14:00": 0.004}
    assert quoted(moves) == pytest.approx([0.002, 0.003])
    assert quoted(moves, now="2025-03-05T23:00") == pytest.approx([0.001, 0.001])


@given(st.floats(0.08, 3) | st.floats(-3, -0.08))
def test_a_stray_print_is_passed_over_and_a_confirmed_move_counts_in_full(move):
    assert quoted({"05T22:00": 0.001, "06T01:00": move})[0] == pytest.approx(0.001)
    assert quoted({"05T22:00": move, "06T01:00": 0.001})[0] == pytest.approx(0.001)
    assert np.isnan(quoted({"06T01:00": move})[0])
    assert quoted({"05T22:00": 0.8 * move, "06T01:00": move})[0] == pytest.approx(move)


def test_yesterday_s_quote_is_not_today_s():
    stale = quotes_of(HISTORY.dates[-2:-1], np.array(["2025-03-05T01:00"], "datetime64[s]"), [0.01])
    (ticker,) = build_features([HISTORY.with_inputs(quotes=stale)], Settings())
    assert ticker.blocks["quotes"].known[-2:].tolist() == [True, False]


def test_one_ticker_gains_from_quotes_that_training_never_saw_and_more_in_the_morning():
    history = with_quotes(plain(days=900))
    bare, ticker = build_features([history.with_inputs(quotes=None).head(400), history], Settings())
    model = get_model("linear_full", Settings())
    fit = model.train([bare])
    views = [
        build_features([history.with_inputs(quotes=None)], Settings())[0],
        ticker,
        ticker.in_edition("morning"),
    ]
    forecasts = model.predict(fit, model.adapt(fit, [bare]), views[:1], [500])
    forecasts += [model.predict(fit, model.adapt(fit, [bare]), [view], [500])[0] for view in views[1:]]
    without, evening, morning = (loss_of(each[None], [ticker])[0] for each in forecasts)
    assert morning < 0.95 * evening and evening < 0.96 * without


def test_last_quote_is_ewma_around_the_quote():
    tickers = build_features([with_quotes(HISTORY)], Settings())
    moved, usual = (
        forecast_after(get_model(name, Settings()), tickers, 290) for name in ("last_quote", "ewma")
    )
    last_evening_move = tickers[0].history.inputs["quotes"].move[-3]
    np.testing.assert_allclose((moved - usual)[0, -1], last_evening_move)
