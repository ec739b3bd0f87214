import numpy as np
import pytest

from forecasting.scoring.trial import judge

HORIZONS = (1, 5)


def losses(seed, factor=1.0):
    """Twenty tickers whose losses move together, and one model's own noise on top."""
    market = np.random.default_rng(0).exponential(size=(1, 60, 2))
    return factor * market * np.random.default_rng(seed).lognormal(0, 0.1, (20, 60, 2))


def test_an_equal_candidate_passes():
    assert all(judge(losses(seed), losses(1), losses(seed + 100), HORIZONS).passed for seed in range(2, 40))


@pytest.mark.parametrize(
    ("current", "factor", "rival"), [(losses(3), 1.05, "in service"), (None, 1.6, "ewma")]
)
def test_a_clearly_worse_candidate_is_refused(current, factor, rival):
    verdict = judge(losses(2, factor), losses(1), current, HORIZONS)
    assert not verdict.passed
    assert rival in verdict.text


def test_days_without_an_outcome_do_not_count():
    candidate = losses(1)
    candidate[:, -5:] = np.nan
    assert judge(candidate, losses(1), None, HORIZONS).relative_loss == pytest.approx(1)
