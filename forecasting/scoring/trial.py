"""The check that a new model must pass on held-out days before it takes over."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from forecasting.scoring.relative import in_units_of

WORSE_THAN_CURRENT = 0.005
WORSE_THAN_BASELINE = 0.25
"""Margins by which the loss must be higher, beyond doubt, for a candidate to be refused."""
_DOUBT_OF_FEW = 0.25  # in place of two standard errors, where outcomes are too few to give one

Losses = NDArray[np.float64]
"""Pinball losses, [tickers, days, horizons]; NaN where there is no outcome."""


@dataclass(frozen=True)
class Verdict:
    passed: bool
    text: str
    relative_loss: float | None = None


def judge(candidate: Losses, baseline: Losses, current: Losses | None, horizons: tuple[int, ...]) -> Verdict:
    known = np.isfinite(candidate) & np.isfinite(baseline)
    if not known.any():
        return Verdict(True, "sane; no held-out outcome to compare on")

    def by_day(losses: Losses) -> np.ma.MaskedArray:
        return in_units_of(baseline, np.where(known, losses, np.nan)).mean(axis=0)

    relative = float(by_day(candidate).mean())
    rivals = [
        ("ewma", baseline, WORSE_THAN_BASELINE),
        ("the version in service", current, WORSE_THAN_CURRENT),
    ]
    for name, losses, margin in rivals:
        if losses is None:
            continue
        for horizon, excess in zip(horizons, (by_day(candidate) - by_day(losses)).T, strict=True):
            if _clearly_above(excess.compressed(), horizon, margin):
                return Verdict(False, f"{excess.mean():.1%} worse than {name} at {horizon} days", relative)
    against = (
        ""
        if current is None
        else f", {relative - by_day(current).mean():+.2%} against the version in service"
    )
    return Verdict(True, f"sane; held-out loss {relative - 1:+.2%} against ewma{against}", relative)


def _clearly_above(daily: NDArray[np.float64], horizon: int, margin: float) -> bool:
    """By two standard errors. Tickers were averaged first, and overlapping days count as one."""
    independent = len(daily) / horizon
    if independent < 4:
        return len(daily) > 0 and float(daily.mean()) - _DOUBT_OF_FEW > margin
    return daily.mean() - 2 * daily.std(ddof=1) / np.sqrt(independent) > margin
