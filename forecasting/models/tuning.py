"""Each ticker's own weights: one shrunk Newton step on the output's bias and gain, for all at once."""

import numpy as np

from forecasting.models.effects import EFFECTS, WIDTH, Array, curvature_and_noise, slopes
from forecasting.models.windows import Windows

TUNING_DAYS = 500
# How far tickers differ in width, tails, skew and shift: in the bias, and in the gain on the pooled width.
_SPREAD = np.array([[0.04, 0.03, 0.01, 0.002], [0.15, 0.02, 0.001, 0.001]])


def tune(windows: Windows, effects: Array) -> Array:
    """[tickers, horizons, 2, 4]"""
    spans, found = windows.by_ticker(), []
    for index, horizon in enumerate(windows.settings.horizons):
        targets, (curvature, noise) = windows.targets[:, index], curvature_and_noise(horizon)
        x = _inputs(effects[:, index]) * np.isfinite(targets)[:, None]
        gradient = slopes(effects[:, index].astype(float), np.nan_to_num(targets), horizon)
        totals = np.array([x[rows].T @ gradient[rows] for rows in spans])
        grams = np.array([x[rows].T @ x[rows] for rows in spans])
        penalty = 1.5 * horizon * noise / np.diag(curvature) / _SPREAD**2
        hessians = np.kron(grams, curvature[None]) + np.diag(penalty.ravel())
        found.append(-np.linalg.solve(hessians, totals.reshape(len(spans), -1, 1)))
    return np.stack(found, axis=1).reshape(len(spans), -1, 2, len(EFFECTS)).astype(np.float32)


def tuned(effects: Array, own: Array) -> Array:
    """A ticker's effects [days, horizons, 4] after its own weights."""
    return effects + np.einsum("dhi,hie->dhe", _inputs(effects), own)


def _inputs(effects: Array) -> Array:
    return np.stack([np.ones(effects.shape[:-1]), effects[..., WIDTH]], axis=-1)
