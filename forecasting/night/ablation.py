"""The same forecast, made again without one group of inputs at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from forecasting.core.arrays import Flags, Floats
from forecasting.inputs.block import DeferredRows
from forecasting.inputs.features import TickerFeatures
from forecasting.inputs.registry import PRICE, get_input
from forecasting.inputs.rolling import ewm
from forecasting.models.interface import Fit, Model, Weights

RECENT_VOLATILITY = "recent volatility"
"""Not a column, but the scale that every forecast is multiplied by."""
_USUAL_HALF_LIFE = 250


def without_each(
    model: Model, fit: Fit, own: Sequence[Weights], tickers: Sequence[TickerFeatures], days: int
) -> Iterator[tuple[str, NDArray[np.intp], Floats]]:
    """Each group, the tickers that had it on those last days, and their forecasts without it."""
    first = tickers[0].blocks
    groups = {
        get_input(block).group_of(column): block for block in model.inputs for column in first[block].columns
    }
    for group, block in {RECENT_VOLATILITY: PRICE, **groups}.items():
        had = np.flatnonzero([ticker.blocks[block].known[-days:].any() for ticker in tickers])
        if len(had):
            kept = np.array([get_input(block).group_of(column) != group for column in first[block].columns])
            muted = [_without(tickers[at], block, group, kept) for at in had.tolist()]
            yield (
                group,
                had,
                np.array(model.predict(fit, [own[at] for at in had.tolist()], muted, [days] * len(had))),
            )


def _without(ticker: TickerFeatures, block: str, group: str, kept: Flags) -> TickerFeatures:
    """Price columns read as on an ordinary day, any other input as missing, and the scale as usual."""
    if group == RECENT_VOLATILITY:
        return replace(ticker, scale=np.exp(ewm(np.log(ticker.scale), _USUAL_HALF_LIFE)))
    old = ticker.blocks[block]
    if kept.any():
        new = replace(old, rows=DeferredRows(len(ticker), len(kept), lambda bars: old.rows[bars] * kept))
    else:
        new = replace(old.zeroed(), known=np.zeros(len(ticker), bool))
    return replace(ticker, blocks={**ticker.blocks, block: new})
