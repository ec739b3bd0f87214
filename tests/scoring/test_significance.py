import numpy as np
import pytest
from arch.bootstrap import StationaryBootstrap
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from statsmodels.api import OLS

from benchmarks import false_alarms
from forecasting.scoring.significance import MAX_BLOCKS, block_of, block_starts, block_test, period_of


def test_it_is_statsmodels_t_test_with_errors_clustered_by_block():
    gains = np.random.default_rng(0).normal(0.1, 1, (3, 12, 10))
    result = block_test(np.full((3, 12), 10.0), gains.sum(axis=2))
    for record, daily in enumerate(gains):
        clusters = {"groups": np.repeat(np.arange(12), 10)}
        fit = OLS(daily.ravel(), np.ones(120)).fit(cov_type="cluster", cov_kwds=clusters, use_t=True)
        assert result.p_value[record] == approx(fit.pvalues[0])
        assert result.gain[record] + result.margin[record] == approx(fit.conf_int()[0, 1])


def test_its_interval_agrees_with_arch_s_bootstrap_on_a_long_overlapping_record():
    rng = np.random.default_rng(0)
    ratios = []
    for _ in range(8):
        gains = np.convolve(rng.normal(size=3019), np.ones(20), "valid")
        low, high = StationaryBootstrap(120, gains, seed=rng).conf_int(np.mean, 200).ravel()
        ratios.append(false_alarms.judge(gains[:, None], 20, 0).margin[-1] / ((high - low) / 2))
    assert 0.95 < np.mean(ratios) < 1.35


def test_it_is_too_early_below_five_full_blocks_and_equal_forecasts_do_not_differ():
    pairs = np.array([[5, 5, 5, 5, 1], [5, 5, 5, 5, 5], [0, 0, 0, 0, 0]], float)
    early, equal, empty = block_test(pairs, pairs * [[1], [0], [0]]).p_value
    assert np.isnan([early, empty]).all() and equal == 1


def test_a_period_is_whole_weeks_that_hold_two_horizons():
    days = np.arange("2020-01-06", "2030-01-01", dtype="datetime64[D]")
    lengths = [np.bincount(period_of(days, horizon)).max() for horizon in (1, 5, 20, 60)]
    assert lengths == [7, 14, 56, 168]


@given(st.integers(-500, 3000), st.integers(0, 400), st.integers(0, 400), st.integers(0, 400))
def test_a_block_stays_whole_as_its_record_grows(start, length, earlier, later):
    first, last = np.array([start]), np.array([start + length])
    periods = np.arange(start, start + length + 1)
    stand_ins = block_starts(first, last)[0, block_of(periods, first, last)]
    grown = block_of(periods, first - earlier, last + later)
    assert (block_of(stand_ins, first - earlier, last + later) == grown).all()
    assert grown.min() >= 0 and grown.max() < MAX_BLOCKS


@pytest.mark.parametrize(("days", "horizon"), [(30, 1), (60, 5), (210, 20)])
def test_a_useless_input_is_rarely_called_helpful_even_on_the_shortest_records(days, horizon):
    pooled, any_ticker = false_alarms.helpful_rates(false_alarms.useless_input, days, 10, horizon, 300)
    assert 0 < pooled <= 0.05 and any_ticker <= 0.05


@pytest.mark.parametrize("signal", [false_alarms.size_signal, false_alarms.direction_signal])
def test_a_real_signal_is_found(signal):
    assert false_alarms.helpful_rates(signal, 1000, 10, 1, 20)[0] >= 0.7


def test_the_fallback_ignores_noise_and_holds_once_it_has_cause():
    rng = np.random.default_rng(0)
    assert np.mean([false_alarms.bench_history(rng, 200, 5, 1) for _ in range(5)]) < 0.02
    goes_bad = false_alarms.bench_history(rng, 400, 5, 1, np.where(np.arange(400) < 300, 1, 2)[:, None])
    assert goes_bad[-1] == 1 and not goes_bad[:300].any() and (np.diff(goes_bad) >= 0).all()
