"""How far a ticker moved each day, and the scale in which all its inputs and targets are measured."""

from dataclasses import dataclass

import numpy as np

from forecasting.features.series import ewm, known_or, lag, log_of_positive
from forecasting.inputs.history import Floats, History

LEAST_VARIANCE = 1e-10  # a price that never moves still needs a scale
_FIRST_GUESS = 0.015**2


@dataclass(frozen=True)
class Moves:
    """One value per bar; NaN where it is unknown or the bar is suspect."""

    returns: Floats
    """Adjusted log returns."""
    gap: Floats
    """The part of the return that came overnight."""
    intraday_variance: Floats
    """Garman and Klass (1980)."""
    variance: Floats
    """The day's variance from its range and gap, or else from its return."""
    volume_surprise: Floats
    """Log volume over its recent average."""
    scale: Floats
    """A first estimate of the next day's standard deviation. Always known."""


def log_returns(history: History) -> Floats:
    returns = np.diff(np.log(history.adj_close), prepend=np.nan)
    return np.where(history.suspect, np.nan, returns)


def measure_moves(history: History) -> Moves:
    returns = log_returns(history)
    close, opening = np.log(history.close), log_of_positive(history.open)
    high = np.maximum(log_of_positive(history.high), np.fmax(opening, close))
    low = np.minimum(log_of_positive(history.low), np.fmin(opening, close))
    span = np.where((high > low) & np.isfinite(returns), high - low, np.nan)
    daytime = np.where(np.isfinite(span), close - opening, np.nan)
    gap = returns - daytime
    intraday = 0.5 * span**2 - (2 * np.log(2) - 1) * daytime**2
    variance = known_or(intraday + gap**2, returns**2)
    volume = log_of_positive(history.volume)
    surprise = np.where(history.suspect, np.nan, volume - lag(ewm(volume, 20)))
    return Moves(returns, gap, intraday, variance, surprise, blended_scale(variance, returns))


def blended_scale(variance: Floats, returns: Floats) -> Floats:
    blend = 0.35 * ewm(variance, 5) + 0.35 * ewm(variance, 22) + 0.3 * ewm(returns**2, 120)
    return np.sqrt(known_or(blend, _FIRST_GUESS) + LEAST_VARIANCE)
