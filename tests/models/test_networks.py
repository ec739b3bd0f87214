from dataclasses import replace

import numpy as np
import psutil
import pytest

from benchmarks import planted
from forecasting.core.errors import ForecastError
from forecasting.core.quantiles import MEDIAN, pinball_loss
from forecasting.core.settings import Settings
from forecasting.inputs.beliefs import UNPROVEN
from forecasting.inputs.features import build_features
from forecasting.models.effects import TAUS, quantiles, shapes
from forecasting.models.network.engine import Engine
from forecasting.models.network.forward import run
from forecasting.models.network.shape import Shape
from forecasting.models.registry import get_model
from forecasting.models.windows import STRIDE
from tests.support.models import (
    calendar_of,
    errors_of,
    forecast_after,
    loss_of,
    plain,
    returns_of,
    with_earnings,
    with_news,
    with_returns,
    with_trends,
)

SMALL = {"ensemble_size": 1, "layer_sizes": 8, "dense_size": 8, "batch_size": 8, "training_steps": 10}


def market(change=lambda history, seed: history, count=8, days=1000, **settings):
    histories = [change(plain(f"T{seed}", days), seed) for seed in range(count)]
    return build_features(histories, Settings(**settings))


def forecasts(name, tickers, bars=600, **settings):
    return forecast_after(get_model(name, Settings(**settings)), tickers, bars)


def test_bands_cover_and_the_loss_beats_the_baselines():
    tickers = market(count=12)
    forecast = forecasts("lstm_price", tickers)
    below = (errors_of(forecast, tickers)[:, :-1, 0] < 0).mean(axis=(0, 1))
    assert below[6] - below[2] == pytest.approx(0.8, abs=0.025)
    assert below[7] - below[1] == pytest.approx(0.9, abs=0.02)
    for baseline in ("naive", "ewma"):
        assert loss_of(forecast, tickers)[0] < loss_of(forecasts(baseline, tickers), tickers)[0]


def test_the_network_learns_what_no_linear_term_can():
    def wild_after_a_rise_and_a_fall(history, seed):
        returns = returns_of(history)
        turned = np.roll(returns, 1) * np.roll(returns, 2) < 0
        return with_returns(history, returns * np.where(turned, 2.0, 0.5))

    tickers = market(wild_after_a_rise_and_a_fall, count=20, days=1300)
    trained, linear = (
        loss_of(forecasts(name, tickers, 1000), tickers) for name in ("lstm_price", "linear_price")
    )
    assert trained[0] < 0.99 * linear[0]


@pytest.mark.parametrize("count", [1, 8])
def test_useless_trends_are_read_and_cost_next_to_nothing(count):
    tickers = market(with_trends, count)
    with_it, without = forecasts("lstm_trends", tickers), forecasts("lstm_price", tickers)
    assert not np.array_equal(with_it, without)
    np.testing.assert_allclose(loss_of(with_it, tickers), loss_of(without, tickers), rtol=0.001)


@pytest.mark.parametrize("rule", ["direction, by the day's return", "size, after three days and a threshold"])
def test_a_signal_in_trends_that_no_linear_term_can_use_is_found(rule):
    assert planted.share_found(planted.RULES[rule]) > 0.5


def test_a_signal_about_size_in_trends_is_found():
    tickers = market(lambda history, seed: with_trends(history, seed, size=0.3))
    with_it, without = (loss_of(forecasts(name, tickers), tickers) for name in ("lstm_trends", "lstm_price"))
    assert with_it[0] < 0.98 * without[0]


def test_a_signal_about_direction_in_trends_lowers_the_rmse():
    tickers = market(lambda history, seed: with_trends(history, seed, direction=0.004))
    with_it, without = (
        np.nanmean(errors_of(forecasts(name, tickers), tickers)[..., 0, MEDIAN] ** 2) ** 0.5
        for name in ("lstm_trends", "lstm_price")
    )
    assert with_it < 0.98 * without


def test_an_unproven_input_that_training_never_saw_has_no_effect():
    tickers = market(lambda history, seed: with_news(with_trends(history, seed), seed), 2)
    bare = build_features([replace(t.history, inputs={}) for t in tickers], Settings())
    model = get_model("lstm_full", Settings())
    fit = model.train(bare)
    own = model.adapt(fit, bare)
    np.testing.assert_array_equal(*(model.predict(fit, own, each, [99, 99]) for each in (tickers, bare)))


def test_a_ticker_without_an_input_gets_the_price_forecast():
    tickers = market(lambda h, seed: with_trends(with_earnings(h), seed, size=0.5) if seed else h, 3)
    full, price = forecasts("lstm_full", tickers), forecasts("lstm_price", tickers)
    np.testing.assert_array_equal(full[0], price[0])
    assert loss_of(full[1:], tickers[1:])[0] < loss_of(price[1:], tickers[1:])[0]


def test_a_release_widens_only_the_horizons_that_it_falls_in():
    history = with_earnings(plain(days=720))
    in_three_days = calendar_of([*history.inputs["earnings"].reaction_day, "2025-03-10"])
    tickers = build_features([history, history.with_inputs(earnings=in_three_days)], Settings())
    without, with_it = (forecasts("lstm_full", [ticker], 650)[0, -1] for ticker in tickers)
    np.testing.assert_allclose(np.ptp(with_it[0]), np.ptp(without[0]), rtol=0.1)
    assert np.ptp(with_it[1]) > 1.5 * np.ptp(without[1])


def test_weights_depend_on_data_and_seed_and_on_nothing_that_ran_before():
    def weights(pool, **settings):
        return get_model("lstm_price", Settings(**settings)).train(pool).weights["price/network"]

    tickers = market(count=3, days=300)
    first = weights(tickers)
    assert not np.array_equal(weights(tickers, seed=1), first)
    np.testing.assert_array_equal(weights(tickers[::-1]), first)


def test_an_update_carries_on_from_the_stored_weights():
    tickers, model = market(count=3, days=500), get_model("lstm_price", Settings())
    fit = model.train([ticker.head(495) for ticker in tickers])
    updated = model.update(fit, tickers, 5)
    assert 0 < np.abs(updated.weights["price/network"] - fit.weights["price/network"]).max() < 0.01
    assert len(fit.curve["step"]) == len(fit.curve["training"]) == len(fit.curve["validation"]) > 1


def test_only_the_last_history_years_are_trained_on():
    (ticker,) = market(count=1, history_years=1)
    old = np.arange(len(ticker)) < 600
    other = replace(ticker, history=with_returns(ticker.history, returns_of(ticker.history) * (1 + old)))
    model = get_model("lstm_price", Settings(history_years=1))
    np.testing.assert_allclose(
        *(model.train([each]).weights["price/term"] for each in (ticker, other)), atol=1e-6
    )


def test_each_ticker_can_train_on_its_own_history_alone():
    tickers, model = market(count=2, days=400), get_model("lstm_price", Settings(**SMALL, pooled=False))
    fit = model.train(tickers)
    own = model.adapt(fit, tickers)
    assert not fit.weights and not np.array_equal(own[0]["price/network"], own[1]["price/network"])
    np.testing.assert_array_equal(
        forecast_after(model, tickers, 350)[1:], forecast_after(model, tickers[1:], 350)
    )
    updated = model.adapt(fit, tickers, [own[0], None])
    assert 0 < np.abs(updated[0]["price/network"] - own[0]["price/network"]).max() < 0.01
    np.testing.assert_equal(updated[1], own[1])


def test_indicators_are_chosen_by_correlation_on_training_days_only():
    def echoing_from_the_start(history, seed):
        returns = returns_of(history)
        season = np.sin(2 * np.pi * (history.dates - history.dates.astype("M8[Y]")).astype(int) / 365.25)
        weekday = (history.dates.astype(int) + 3) % 7 - 2
        planted = np.where(np.arange(len(history)) < 500, 0.005 * season, 0.02 * weekday)
        return with_returns(history, returns + np.roll(planted, 1))

    settings = {**SMALL, "best_indicators": 1, "indicators": ("calendar",)}
    tickers = market(echoing_from_the_start, 3, **settings)
    model, columns = (
        get_model("lstm_price", Settings(**settings)),
        np.array(tickers[0].blocks["price"].columns),
    )
    for bars, best in ((500, "indicator_season_sine"), (1000, "indicator_weekday")):
        weights = model.train([ticker.head(bars) for ticker in tickers]).weights
        assert [name for name in columns[weights["chosen"]] if name.startswith("indicator")] == [best]
        assert not weights["price/term"][:-1][~weights["chosen"]].any()


@pytest.mark.parametrize("optimizer", ["adamw", "rmsprop", "adadelta", "sgd"])
def test_every_optimizer_trains_and_starts_afresh(optimizer):
    model, tickers = (
        get_model("lstm_price", Settings(**SMALL, optimizer=optimizer)),
        market(count=1, days=300),
    )
    first = model.train(tickers)
    np.testing.assert_equal(get_model(model.name, model.settings).train(tickers).weights, first.weights)
    assert first.curve["training"][0] != first.curve["training"][-1]


def test_training_that_diverges_says_so(monkeypatch):
    model, tickers = get_model("lstm_price", Settings(**SMALL)), market(count=1, days=300)
    fit = model.train(tickers)
    damaged = replace(fit, weights={**fit.weights, "price/network": fit.weights["price/network"] * np.nan})
    with pytest.raises(ForecastError, match="not numbers"):
        model.update(damaged, tickers, 1)
    monkeypatch.setattr(Engine, "initial_weights", lambda *_: damaged.weights["price/network"])
    with pytest.raises(ForecastError, match=r"diverged.*learning_rate"):
        get_model("lstm_price", Settings(**SMALL)).train(tickers)


def test_updates_move_the_bands_towards_the_new_days():
    def wilder_of_late(history, seed):
        returns = returns_of(history)
        turned = (np.arange(len(history)) >= 600) & (np.arange(len(history)) % 2 == 0)
        return with_returns(history, returns * np.where(turned, 3.0, 1.0))

    tickers, model = market(wilder_of_late, count=4, days=700), get_model("lstm_price", Settings())
    fit, losses = model.train([ticker.head(600) for ticker in tickers]), []
    for _ in range(5):
        fit = model.update(fit, tickers, 100)
        losses += fit.curve["training"]
    assert np.diff(losses).max() < 0


@pytest.mark.parametrize("layer_sizes", [(5,), (6, 4)])
def test_numpy_serves_the_network_that_tensorflow_trains(layer_sizes):
    settings = Settings(layer_sizes=layer_sizes, batch_size=40, ensemble_size=2, horizons=(1,))
    shape = replace(Shape.of("lstm", 3, settings, False, UNPROVEN), sparsity=0.0)
    engine, rng = Engine(shape), np.random.default_rng(0)
    weights = rng.normal(0, 0.3, engine.initial_weights(rng).shape).astype(np.float32)
    sequences = rng.normal(size=(40, settings.lookback + STRIDE, 3)).astype(np.float32)
    effects, targets = run(shape, weights, sequences), rng.normal(size=(2, 40 * STRIDE, 1)).astype(np.float32)
    with engine.training(weights) as step:
        loss, _ = step(0.0, 0, np.stack([sequences] * 2), np.zeros_like(effects), targets)
    expected = pinball_loss(targets[..., None] - quantiles(effects, shapes((1,))), TAUS).mean()
    assert loss == pytest.approx(expected, rel=1e-4)

    lengths = rng.integers(settings.lookback + 1, settings.lookback + STRIDE, 40)
    is_real = (np.arange(STRIDE) < lengths[:, None] - settings.lookback).ravel()
    np.testing.assert_array_equal(run(shape, weights, sequences, lengths)[:, is_real], effects[:, is_real])


def test_memory_levels_off_over_many_tickers():
    settings = Settings(**SMALL, pooled=False)
    used = []
    for number in range(100):
        tickers = build_features([plain(f"T{number}", 260)], settings)
        forecast_after(get_model("lstm_price", settings), tickers, 250)
        used.append(psutil.Process().memory_info().rss)
    assert used[99] - used[9] < 30e6


def test_the_fused_layer_is_an_lstm():
    from forecasting.core.keras_backend import FusedLSTM, keras

    x = np.random.default_rng(0).normal(size=(2, 9, 3)).astype(np.float32)
    usual, fused = keras.layers.LSTM(4, return_sequences=True), FusedLSTM(4)
    expected = usual(x)
    fused.build(x.shape)
    kernel, recurrent, bias = usual.get_weights()
    fused.set_weights([np.vstack([kernel, recurrent]), bias])
    np.testing.assert_allclose(fused(x), expected, atol=1e-6)


def test_each_ticker_learns_how_far_a_pooled_signal_holds_for_it():
    tickers = market(lambda history, seed: with_trends(history, seed, direction=0.006 * (seed < 4)))
    medians = forecasts("lstm_trends", tickers)[:, :, 0, MEDIAN].std(axis=1)
    assert medians[:4].mean() > 3 * medians[4:].mean()


def test_bands_never_narrow_with_the_horizon_even_on_the_eve_of_a_release():
    horizons = (1, 2, 3)
    tickers = market(lambda history, seed: with_earnings(history, 30 + seed), 3, horizons=horizons, **SMALL)
    widths = np.ptp(forecasts("lstm_earnings", tickers, horizons=horizons, **SMALL), axis=-1)
    assert np.diff(widths).min() == pytest.approx(0, abs=1e-12)
