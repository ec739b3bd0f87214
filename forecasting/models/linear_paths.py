"""The linear path from each input to the effects, and what is believed of it before any data.

A column named `name@h` reaches only horizon h.
"""

import numpy as np

from forecasting.models.effects import EFFECTS, WIDTH, Array
from forecasting.models.interface import Weights
from forecasting.models.regression import Evidence, Prior, regress
from forecasting.models.windows import Windows

# Spreads are of width, tails, skew and shift, per unit of a column.
_CONSTANT_SPREAD = (0.05, 0.04, 0.04, 0.015)
_SPREADS = {"price": (0.03, 0.01, 0.01, 0.003), "earnings": (0.2, 0.1, 0.01, 0.003)}
_UNPROVEN_SPREAD = (0.2, 0.02, 0.02, 0.2)
_USUAL_WIDTHS = {"earnings_size": 0.8, "earnings_quiet_scale": 0.2}


def fit_path(block: str, windows: Windows, effects: Array) -> Weights:
    """What `block` adds to `effects`. Its weights are zero if no ticker had the input."""
    values, known, columns = windows.values(block), windows.known(block), windows.columns(block)
    horizons = windows.settings.horizons
    paths = np.zeros((len(columns) + 1, len(horizons), len(EFFECTS)), np.float32)
    for index, horizon in enumerate(horizons):
        rows = np.flatnonzero(known & np.isfinite(windows.targets[:, index]))
        if not len(rows):
            continue
        used = [i for i, name in enumerate(columns) if "@" not in name or name.endswith(f"@{horizon}")]
        x = np.ones((len(rows), len(used) + 1), np.float32)
        x[:, :-1] = values[rows][:, used]
        centre = np.append(x[:, :-1].mean(axis=0, dtype=float), 0).astype(np.float32)
        x -= centre
        evidence = Evidence(
            horizon, x, effects[rows, index], windows.targets[rows, index], windows.days[rows]
        )
        found = regress(evidence, _prior(block, [columns[i] for i in used]))
        found[-1] -= centre @ found
        paths[[*used, -1], index] = found
    return {block: paths}


def path_effects(block: str, weights: Weights, windows: Windows) -> Array:
    """[rows, horizons, 4]; zero on days without the input."""
    path = weights[block].reshape(len(weights[block]), -1)
    effects = (windows.values(block) @ path[:-1] + path[-1]) * windows.known(block)[:, None]
    return effects.reshape(len(effects), -1, len(EFFECTS))


def _prior(block: str, columns: list[str]) -> Prior:
    """For the columns and then a constant."""
    mean = np.zeros((len(columns) + 1, len(EFFECTS)))
    mean[:-1, WIDTH] = [_USUAL_WIDTHS.get(name.partition("@")[0], 0.0) for name in columns]
    spread = np.tile(_SPREADS.get(block, _UNPROVEN_SPREAD), (len(mean), 1))
    spread[-1] = _CONSTANT_SPREAD if block == "price" else 0
    return Prior(mean, spread, None if block in _SPREADS else np.ones(len(EFFECTS), bool))
