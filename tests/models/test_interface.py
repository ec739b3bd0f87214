"""What the pipeline relies on, for every model."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from forecasting.core.errors import UsageError
from forecasting.core.settings import Settings
from forecasting.inputs.features import build_features
from forecasting.inputs.markets.data import Markets
from forecasting.inputs.prices.indicators import INDICATORS
from forecasting.models.network.architectures import ARCHITECTURES
from forecasting.models.registry import MODELS, check_models, get_model, input_sets
from forecasting.models.weights import from_bytes, to_bytes
from tests.support.models import (
    forecast_after,
    plain,
    returns_of,
    with_everything,
    with_news,
    with_returns,
    with_trends,
)
from tests.support.overnight import with_quotes

SMALL = {"ensemble_size": 1, "layer_sizes": 8, "dense_size": 8, "batch_size": 8, "training_steps": 10}
DEFAULT_MODELS = Settings.model_fields["models"].default


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_no_architecture_or_input_looks_ahead(architecture):
    settings = Settings(**SMALL, indicators=tuple(INDICATORS), dropout=0.1)
    # Both inputs carry a signal, or else they would be so little trusted that a leak could hide.
    history = with_news(with_trends(with_everything(plain(days=500)), size=0.6), direction=0.03)
    history = with_quotes(history).with_inputs(
        markets=Markets(
            (plain("^N225", 600, calendar="XTKS"),), with_quotes(plain("SPY", 600), 1).inputs["quotes"]
        )
    )
    whole, cut = build_features([history, history.head(451)], settings)
    later = np.arange(500)[:, None] > 450
    blocks = {name: replace(b, rows=np.where(later, -b.values, b.values)) for name, b in whole.blocks.items()}
    forecasts = []
    for inputs in input_sets():
        model = get_model(f"{architecture}_{inputs}", settings)
        forecasts.append(forecast_after(model, [cut], 400))
        for other in (whole, replace(whole, blocks=blocks)):
            np.testing.assert_allclose(forecast_after(model, [other], 400)[:, :52], forecasts[-1], atol=1e-9)
    assert len({each.tobytes() for each in forecasts}) == len(input_sets())
    model, past = get_model(f"{architecture}_price", settings), [whole.head(400)]
    untrained = get_model(model.name, settings.model_copy(update={"training_steps": 0}))
    assert model.train(past).weights["price/trust"].any()
    assert not np.allclose(forecast_after(untrained, [cut], 400), forecasts[0], atol=1e-7)


@pytest.mark.parametrize("name", DEFAULT_MODELS)
def test_the_future_does_not_leak_backwards(name):
    settings, history = Settings(), plain()
    raised = with_returns(history, returns_of(history) + np.log(1.15) * (np.arange(400) == 380))
    model, results = get_model(name, settings), []
    for ticker in build_features([with_returns(history, returns_of(history)), raised], settings):
        fit = model.train([ticker.head(320)])
        own = model.adapt(fit, [ticker.head(320)])
        results.append(({**fit.weights, **own[0]}, model.predict(fit, own, [ticker], [80])[0]))
    (weights, forecasts), (other_weights, other_forecasts) = results
    np.testing.assert_equal(weights, other_weights)
    np.testing.assert_array_equal(forecasts[:60], other_forecasts[:60])
    assert name == "naive" or not np.allclose(forecasts[60:], other_forecasts[60:])


@pytest.mark.parametrize("name", ["lstm_full", *MODELS])
def test_a_forecast_is_the_same_alone_among_other_days_and_tickers_and_after_storage(name):
    settings = Settings()
    histories = [with_everything(plain(f"T{i}", days=300 + 37 * i), i) for i in range(4)]
    tickers, model = build_features(histories, settings), get_model(name, settings)
    fit = model.train(tickers)
    own = model.adapt(fit, tickers)
    together = model.predict(fit, own, tickers, [len(ticker) for ticker in tickers])
    assert all(np.isfinite(each).all() and (np.diff(each) >= 0).all() for each in together)
    stored = replace(fit, weights=from_bytes(to_bytes(fit.weights)))
    alone = [from_bytes(to_bytes(model.adapt(stored, tickers[2:3])[0]))]
    assert len(to_bytes(alone[0])) < 600
    for bars in (1, 240, 241, 300, 374):
        forecast = model.predict(stored, alone, [tickers[2].head(bars)], [1])[0]
        np.testing.assert_allclose(forecast[0], together[2][bars - 1], atol=1e-9)


@pytest.mark.parametrize("name", ["lstm_full", *MODELS])
def test_odd_histories_get_finite_ordered_forecasts(name):
    settings, usual = Settings(**SMALL, horizons=(2, 60)), plain(days=260)
    unknown = dict.fromkeys(("open", "high", "low", "volume"), np.full(260, np.nan))
    histories = [
        plain("YOUNG", days=30),
        plain("COIN", calendar="24/7"),
        replace(usual, symbol="FUND", **unknown),
        replace(with_returns(usual, np.zeros(260)), symbol="FLAT", **unknown),
        replace(with_returns(usual, 0.5 * (np.arange(260) == 150)), symbol="STALE", **unknown),
        replace(usual, symbol="FAULTY", suspect=np.ones(260, bool)),
    ]
    tickers, model = build_features(histories, settings), get_model(name, settings)
    for pool in (tickers, *([ticker] for ticker in tickers)):
        fit = model.update(model.train(pool), pool, 1)
        for forecast in model.predict(fit, model.adapt(fit, pool), pool, [25] * len(pool)):
            assert forecast.shape == (25, 2, 9) and (np.abs(forecast) < 20).all()
            assert (np.diff(forecast) >= 0).all()


def test_the_recipe_changes_only_with_settings_that_shape_the_weights():
    def recipe(name, **settings):
        return json.dumps(get_model(name, Settings(**settings)).recipe)

    assert recipe("lstm_price") == recipe("lstm_price", batch_tickers=7, trends_hourly_tail=False)
    assert recipe("lstm_trends") != recipe("lstm_trends", trends_hourly_tail=False)
    assert recipe("lstm_price") != recipe("lstm_price", seed=1)
    assert recipe("garch") == recipe("garch", lookback=30) != recipe("garch", horizons=3)


@pytest.mark.parametrize("name", ["lstm", "lstm_", "arima", "lstm_weather", "tcn_price", "lstm_all"])
def test_an_unknown_model_is_refused_with_the_choices(name):
    with pytest.raises(UsageError, match=f"Unknown model '{name}'.*garch.*resmlp.*full"):
        check_models([name], Settings(), stored_series=["vix"])


def test_tensorflow_is_loaded_only_when_needed_and_says_nothing():
    script = """
import sys
from forecasting.inputs.features import build_features
from forecasting.models.registry import get_model
from forecasting.core.settings import Settings
from tests.support.models import plain
settings = Settings(ensemble_size=1, training_steps=2)
model = get_model("lstm_price", settings)
assert "tensorflow" not in sys.modules
model.train(build_features([plain()], settings))
"""
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
