"""Each ticker's own weights: one shrunk Newton step on the output's bias and gains, for all at once."""

import numpy as np

from forecasting.core.arrays import Array
from forecasting.models.effects import EFFECTS, SHIFT, WIDTH, curvature_and_noise, slopes
from forecasting.models.windows import Windows

OWN_DAYS = 750  # three years: a ticker's habits change
# How far tickers differ in width, tails, skew and shift, for each of `_inputs`. Small for direction,
# unless a further input tells it: that may hold for some tickers and not for others.
_SPREAD = np.array(
    [
        [0.04, 0.03, 0.01, 0.002],  # a bias
        [0.15, 0.02, 0.001, 0.001],  # a gain on the width from prices
        [0.12, 0.02, 0.001, 0.001],  # on the width from further inputs
        [0.001, 0.001, 0.001, 0.5],  # on the shift from further inputs
    ]
)


def fit_own_weights(windows: Windows, price: Array, further: Array) -> Array:
    """[tickers, horizons, 4 inputs, 4 effects], given the pooled effects of prices and of further inputs."""
    spans, found = windows.by_ticker(), []
    for index, horizon in enumerate(windows.settings.horizons):
        targets, (curvature, noise) = windows.targets[:, index], curvature_and_noise(horizon)
        x = _inputs(price[:, index], further[:, index]) * np.isfinite(targets)[:, None]
        gradient = slopes((price + further)[:, index].astype(float), np.nan_to_num(targets), horizon)
        totals = np.array([x[rows].T @ gradient[rows] for rows in spans])
        grams = np.array([x[rows].T @ x[rows] for rows in spans])
        # Overlapping outcomes count as one, and days of one regime as fewer than they are.
        penalty = 1.5 * horizon * noise / np.diag(curvature) / _SPREAD**2
        hessians = np.kron(grams, curvature[None]) + np.diag(penalty.ravel())
        found.append(-np.linalg.solve(hessians, totals.reshape(len(spans), -1, 1)))
    return np.stack(found, axis=1).reshape(len(spans), -1, len(_SPREAD), len(EFFECTS)).astype(np.float32)


def own_effects(own: Array, price: Array, further: Array) -> Array:
    """What each day's ticker's own weights add to the effects [days, horizons, 4]."""
    return np.einsum("dhi,dhie->dhe", _inputs(price, further), own)


def _inputs(price: Array, further: Array) -> Array:
    return np.stack(
        [np.ones(price.shape[:-1]), price[..., WIDTH], further[..., WIDTH], further[..., SHIFT]], -1
    )
