"""Is one forecaster's loss really lower than another's?

A Diebold-Mariano test whose variance comes from blocks of time (batch means, or errors clustered by block).
The null hypothesis is equal mean loss; a gain is the other's loss minus the model's, so positive is better.
A block holds all tickers and at least two horizons, which allows for co-movement and for overlap.
Blocks double in length as a record grows, so a test's state has a fixed size and takes one day at a time.
Newey-West and the bootstrap would reread the whole record each night, and raise more false alarms.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from forecasting.core.arrays import Floats, Integers

MAX_BLOCKS = 24
MIN_BLOCKS = 5
RECENT_PERIODS = 10
"""Tested apart too, so that a long good record cannot hide a model that has gone bad."""
LEVEL = 0.05
BENCH_BELOW = 0.0002
"""Far below LEVEL, because the test is looked at every night and against every baseline."""
RETURN_ABOVE = 0.5

_A_MONDAY = np.datetime64("1970-01-05")


class Result(NamedTuple):
    """The margin and the p-value are NaN while it is too early."""

    gain: Floats
    margin: Floats
    p_value: Floats


def period_of(days: Any, horizons: Any) -> Integers:
    """Number the shortest blocks: whole weeks that hold twice the horizon."""
    weeks = (np.asarray(days, "datetime64[D]") - _A_MONDAY).astype(np.int64) // 7
    return weeks // -(-2 * np.asarray(horizons, np.int64) // 5)


def block_of(periods: Integers, first: Integers, last: Integers) -> Integers:
    """Each period's block in a record that runs from period `first` to `last`."""
    doublings = _doublings(first, last)
    return (periods >> doublings) - (first >> doublings)


def block_starts(first: Integers, last: Integers) -> Integers:
    """A period inside each block of each record: [records, MAX_BLOCKS]. Unused blocks repeat the last."""
    doublings = _doublings(first, last)[:, None]
    return np.minimum(((first[:, None] >> doublings) + np.arange(MAX_BLOCKS)) << doublings, last[:, None])


def _doublings(first: Integers, last: Integers) -> Integers:
    doublings = np.zeros_like(first)
    while (too_many := (last >> doublings) - (first >> doublings) >= MAX_BLOCKS).any():
        doublings += too_many
    return doublings


def block_test(pairs: Floats, gains: Floats) -> Result:
    """Test each record, given its number of pairs and their summed gain in each block: [records, blocks]."""
    with np.errstate(divide="ignore", invalid="ignore"):
        total = pairs.sum(axis=1)
        gain = gains.sum(axis=1) / total
        blocks = total**2 / (pairs**2).sum(axis=1)  # a block that is half full counts for less than one
        freedom = np.where(blocks >= MIN_BLOCKS, blocks - 1, np.nan)
        error = np.sqrt(((gains - pairs * gain[:, None]) ** 2).sum(axis=1) * blocks / freedom) / total
        statistic = np.where(gain == 0, 0, abs(gain) / error)
    distinct, position = np.unique(freedom, return_inverse=True)  # quantiles are slow, and records agree
    return Result(gain, error * stdtrit(distinct, 1 - LEVEL / 2)[position], 2 * stdtr(freedom, -statistic))


def benched(before: NDArray[np.bool_], whole: Result, recent: Result, tests: Any = 1) -> NDArray[np.bool_]:
    """Whether a model sits out: from clear evidence that it is worse, until that evidence has faded."""

    def is_worse(result: Result, level: Any) -> NDArray[np.bool_]:
        return (result.gain < 0) & (result.p_value < level)

    enters = is_worse(whole, BENCH_BELOW / tests) | is_worse(recent, BENCH_BELOW / tests)
    unjudged = (recent.gain < 0) & np.isnan(recent.p_value)
    stays = is_worse(whole, LEVEL) | is_worse(recent, RETURN_ABOVE) | unjudged
    return np.where(before, stays, enters)
