"""How holdings move together, from the days up to a forecast's and no later ones."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import convolve1d

from forecasting.core.arrays import Array, Floats
from forecasting.core.calendars import Days
from forecasting.inputs.history import History
from forecasting.inputs.prices.moves import log_returns
from forecasting.inputs.rolling import known_or

# Both windows end sharply, so that a night and a backfill, which load different spans, agree.
WINDOW, _VOLATILITY_WINDOW = 500, 120
LOOK_BACK = np.timedelta64(920, "D")
"""Enough calendar days for both windows."""

_VOLATILITY_HALF_LIFE = 40
_HALF_LIVES = {10: 0.35, 100: 0.65}
"""In days, each with its weight."""
_LARGEST_MOVE = 5.0
_LONGEST_SUM = 5
_TYPICAL_CORRELATION = 0.4
_SKEW_HALF_LIFE, _SKEW_PER_SKEWNESS, _MOST_SKEW = 100, 0.45, 0.6


def scaled_returns(histories: Sequence[History], days: Days) -> Floats:
    """[days, histories]: each return over its recent volatility. NaN before a history begins."""
    returns = np.empty((len(days), len(histories)))
    for column, history in enumerate(histories):
        at = np.searchsorted(history.dates, days, side="right") - 1
        level = np.cumsum(known_or(log_returns(history), 0.0))
        returns[:, column] = np.diff(np.where(at >= 0, level[at], np.nan), prepend=np.nan)
    kernel = 0.5 ** (np.arange(_VOLATILITY_WINDOW) / _VOLATILITY_HALF_LIFE)
    squares, weight = (_trailing(kernel, each) for each in (known_or(returns**2, 0.0), np.isfinite(returns)))
    return (returns * np.sqrt(weight / (squares + 1e-20))).clip(-_LARGEST_MOVE, _LARGEST_MOVE)


def days_to_sum(horizon: int, closes_differ: bool) -> int:
    """A market that closes earlier answers the others' news a day late. Sums over days take that in."""
    return min(horizon, _LONGEST_SUM) if closes_differ else 1


def correlation(scaled: Floats, summed_days: int = 1) -> Floats:
    """From scaled returns [days, holdings] whose last row is the day of the forecast."""
    scaled = scaled[-WINDOW:]
    weights = _weights(len(scaled))
    unknown = np.isnan(scaled)
    # Before its first price a holding is taken to follow the others, rather than to diversify them.
    others = np.nansum(scaled, axis=1) / np.maximum((~unknown).sum(axis=1), 1)
    others *= np.sqrt(_TYPICAL_CORRELATION / (weights @ others**2 + 1e-12))
    filled = np.where(unknown, others[:, None], scaled)
    if summed_days > 1:
        filled = _trailing(np.full(summed_days, summed_days**-0.5), filled)
    weighted = filled * np.sqrt(weights)[:, None]
    covariance = weighted.T @ weighted
    covariance += np.diag((1 - _TYPICAL_CORRELATION) * (weights @ unknown) + 1e-6)
    deviation = np.sqrt(np.diag(covariance))
    return covariance / np.outer(deviation, deviation)


def downside_skew(scaled: Floats) -> float:
    """By what share the holdings' common move has lately been steeper in falls, and flatter in rises."""
    common = known_or(scaled[-WINDOW:], 0.0).mean(axis=1)
    weights = 0.5 ** (np.arange(len(common))[::-1] / _SKEW_HALF_LIFE)
    weights /= weights.sum()
    common -= weights @ common
    skewness = (weights @ common**3) / (weights @ common**2 + 1e-12) ** 1.5
    return float(np.clip(-_SKEW_PER_SKEWNESS * skewness, 0, _MOST_SKEW))


def _trailing(kernel: Floats, by_day: Array) -> Floats:
    """Each day's sum over the days so far, weighted by their age."""
    return convolve1d(by_day, kernel, axis=0, output=float, mode="constant", origin=-(len(kernel) // 2))


def _weights(days: int) -> Floats:
    age = np.arange(days)[::-1]
    decays = [(share, 0.5 ** (age / half_life)) for half_life, share in _HALF_LIVES.items()]
    return np.sum([share * decay / decay.sum() for share, decay in decays], axis=0)
