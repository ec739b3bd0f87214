import numpy as np
import pandas as pd
import pytest
from arch import arch_model
from scipy.stats import norm

from forecasting.core.quantiles import LEVELS, MEDIAN
from forecasting.core.settings import Settings
from forecasting.inputs.features import build_features
from forecasting.models.distribution import student_quantiles
from forecasting.models.garch import fit_garch
from forecasting.models.registry import MODELS, get_model
from tests.support.models import forecast_after, plain, returns_of, with_returns

HISTORY = plain(days=1500)
RETURNS = returns_of(HISTORY)[1:]


def last_forecast(name, history=HISTORY):
    return forecast_after(get_model(name, Settings()), build_features([history], Settings()), len(history))[
        0, 0
    ]


@pytest.mark.parametrize("name", MODELS)
def test_the_median_is_exactly_no_change(name):
    assert not last_forecast(name)[:, MEDIAN].any()


def test_naive_has_the_spread_of_past_returns():
    weekly = pd.Series(RETURNS).rolling(5).sum().dropna()
    assert last_forecast("naive")[1] == pytest.approx(weekly.quantile(LEVELS).to_numpy() - weekly.median())


def test_ewma_agrees_with_pandas():
    variance = pd.Series(RETURNS**2).ewm(alpha=0.06).mean().iloc[-1]
    assert last_forecast("ewma")[2] == pytest.approx(norm.ppf(LEVELS) * (20 * variance) ** 0.5, rel=1e-5)


def test_garch_agrees_with_archs_own_forecast():
    fitted = arch_model(100 * RETURNS, mean="Zero", o=1, dist="t").fit(disp="off")
    variance = fitted.forecast(horizon=20).variance.iloc[-1].cumsum().to_numpy()[[0, 4, 19]]
    expected = np.outer(variance**0.5 / 100, student_quantiles(fitted.params["nu"]))
    assert last_forecast("garch") == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_garch_finds_the_maximum_that_arch_finds(seed):
    rng, variance, returns = np.random.default_rng(seed), 1.0, []
    for shock in rng.standard_t(7, 2000) * (5 / 7) ** 0.5:
        returns.append(variance**0.5 * shock)
        variance = 0.05 + (0.02 + 0.03 * seed * (shock < 0)) * returns[-1] ** 2 + 0.88 * variance
    returns = np.array(returns) / np.std(returns)
    model = arch_model(returns, mean="Zero", o=1, dist="t", rescale=False)
    theirs = model.fit(disp="off")
    assert fit_garch(returns) == pytest.approx(theirs.params.to_numpy(), rel=0.02, abs=0.002)


def test_garch_survives_a_history_that_it_cannot_fit():
    jolted = with_returns(HISTORY, np.where(np.arange(1500) % 10 == 0, returns_of(HISTORY), 0))
    assert 0.002 < last_forecast("garch", jolted)[0, -1] < 0.1
