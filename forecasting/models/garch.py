"""Maximum likelihood for GJR-GARCH(1, 1) with Student's t errors (Bollerslev, 1987).

The `arch` package finds the same, but ten times more slowly, as it has no gradient.
"""

import numpy as np
from scipy.special import digamma, gammaln

from forecasting.core.arrays import Floats
from forecasting.inputs.rolling import carried_sum

USUAL = np.array([0.03, 0.03, 0.08, 0.90, 6.0])
"""Omega, alpha, gamma, beta and degrees of freedom."""

_FEWEST_MOVES = 100
_BACKCAST_DAYS, _BACKCAST_DECAY = 75, 0.94
# The search is over omega, the weights of a rise and of a fall, beta, and one over the degrees of freedom.
_BOUNDS = [(1e-8, 10), (0, 1), (0, 2), (0, 1), (1 / 500, 1 / 2.05)]
_PERSISTENCE = np.array([0, 0.5, 0.5, 1, 0])


def fit_garch(returns: Floats) -> Floats:
    """For returns of unit variance: parameters as in `USUAL`, or those if the returns do not settle them."""
    from scipy.optimize import minimize  # only a night that trains pays for the import

    if np.count_nonzero(returns) < _FEWEST_MOVES:
        return USUAL
    omega, alpha, gamma, beta, freedom = USUAL
    squares = returns**2
    # A made-up day comes before the first, as wild as the weeks that follow, just as in `arch`.
    backcast = np.average(squares[:_BACKCAST_DAYS], weights=_BACKCAST_DECAY ** np.arange(_BACKCAST_DAYS))
    rises, falls = (np.append(backcast / 2, (squares * side)[:-1]) for side in (returns >= 0, returns < 0))
    stationary = {"type": "ineq", "fun": lambda x: 1 - _PERSISTENCE @ x, "jac": lambda x: -_PERSISTENCE}
    result = minimize(
        _loss_and_gradient,
        [omega, alpha, alpha + gamma, beta, 1 / freedom],
        (squares, np.stack([np.ones(len(squares)), rises, falls]), backcast),
        method="SLSQP",
        jac=True,
        bounds=_BOUNDS,
        constraints=stationary,
        tol=1e-9,
    )
    omega, rise, fall, beta, inverse = result.x
    found = np.array([omega, rise, fall - rise, beta, 1 / inverse])
    return found if result.success and np.isfinite(found).all() and omega < 2 and found[-1] > 2.2 else USUAL


def _loss_and_gradient(
    searched: Floats, squares: Floats, regressors: Floats, backcast: float
) -> tuple[float, Floats]:
    """The mean negative log-likelihood."""
    beta, freedom = searched[3], 1 / searched[4]
    variances = carried_sum(np.append(backcast, searched[:3] @ regressors), beta)
    variance, day_before = variances[1:], variances[:-1]
    surprise, power = squares / (variance * (freedom - 2)), (freedom + 1) / 2
    log_surprise, share = np.log1p(surprise).mean(), surprise / (1 + surprise)
    constant = gammaln(freedom / 2) - gammaln(power) + np.log(np.pi * (freedom - 2)) / 2
    loss = constant + np.log(variance).mean() / 2 + power * log_surprise
    # A day's variance reaches all later ones through beta, so its gradient is the same sum, backwards.
    by_variance = carried_sum(((0.5 - power * share) / variance)[::-1], beta)[::-1] / len(squares)
    by_freedom = (digamma(freedom / 2) - digamma(power) + log_surprise) / 2
    by_freedom += (0.5 - power * share.mean()) / (freedom - 2)
    return loss, np.array([*regressors @ by_variance, day_before @ by_variance, -by_freedom * freedom**2])
