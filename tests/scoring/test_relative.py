import numpy as np
import pytest
from scipy import stats

from forecasting.scoring.relative import loss_change

DAYS = np.busday_offset("2024-01-01", np.arange(60))


def test_it_is_a_t_test_on_weekly_means_in_which_each_ticker_counts_alike():
    rng = np.random.default_rng(0)
    reference = rng.uniform(1, 2, (3, 60)) * [[1], [10], [1000]]
    losses = reference * rng.normal(1.02, 0.1, (3, 60))
    weekly = (
        ((losses - reference) / reference.mean(axis=1, keepdims=True)).reshape(3, 12, 5).mean(axis=(0, 2))
    )
    low, high = stats.ttest_1samp(weekly, 0).confidence_interval()
    assert loss_change(losses, reference, DAYS, 1) == pytest.approx((weekly.mean(), (high - low) / 2))


def test_overlapping_outcomes_of_three_months_give_no_interval_and_missing_ones_are_left_out():
    reference = np.ones((1, 60))
    reference[0, -20:] = np.nan
    change = loss_change(np.full((1, 60), 1.5), reference, DAYS, 20)
    assert (change.size, np.isnan(change.margin), change.is_clear) == (0.5, True, False)
