"""Causal operations on one series. NaN means unknown."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dtbtrs

from forecasting.core.arrays import Floats
from forecasting.inputs.block import FeatureBlock

Columns = dict[str, Floats]
CLIP = 6.0  # columns have about unit size, and no single day should steer a fit


def carried_sum(values: Floats, share: float) -> Floats:
    """Along the last axis, each value plus a share of the sum before it.

    Solved as a banded system, since importing `scipy.signal` for its filter takes a second.
    """
    if not values.size:
        return np.zeros(values.shape)
    band = np.full((2, values.shape[-1]), -share, order="F")
    sums, _ = dtbtrs(band, values.reshape(-1, values.shape[-1]).T, uplo="U", trans="T", diag="U")
    return sums.T.reshape(values.shape)


def decayed_sum(values: Floats, halflife: float) -> Floats:
    return carried_sum(values, 0.5 ** (1 / halflife))


def ewm(values: Floats, halflife: float) -> Floats:
    """Exponentially weighted mean of the known values so far."""
    known = np.isfinite(values)
    if known.any() and known[(first := known.argmax()) :].all():  # as usual, and then half the work
        means = decayed_sum(values[first:], halflife) / _weight_so_far(halflife, len(values) - first)
        return np.concatenate([np.full(first, np.nan), means])
    total, weight = decayed_sum(np.stack([np.where(known, values, 0.0), known]), halflife)
    return np.divide(total, weight, out=np.full(len(values), np.nan), where=weight > 1e-12)


@lru_cache(maxsize=256)
def _weight_so_far(halflife: float, days: int) -> Floats:
    return decayed_sum(np.ones(days), halflife)


def lag(values: Floats, days: int = 1, fill: float = np.nan) -> Floats:
    return np.concatenate([np.full(days, fill), values])[: len(values)]


def trailing_sum(values: Floats, days: int) -> Floats:
    total = np.cumsum(known_or(values, 0.0))
    return total - lag(total, days, 0.0)


def known_or(values: Floats, fallback: Floats | float) -> Floats:
    return np.where(np.isfinite(values), values, fallback)


def log_of_positive(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))


def block_of(
    columns: Mapping[str, Floats], known: NDArray[np.bool_], hindsight: NDArray[np.bool_], clip: float = CLIP
) -> FeatureBlock:
    """Columns as a block: clipped, and zero where unknown."""
    values = np.array(list(columns.values()), np.float32).clip(-clip, clip)
    values[np.isnan(values) | ~known] = 0
    return FeatureBlock(tuple(columns), np.ascontiguousarray(values.T), known, hindsight)
