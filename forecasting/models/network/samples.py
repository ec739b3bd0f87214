"""What one input's network reads, and what it is trained on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forecasting.core.arrays import Array
from forecasting.core.settings import Settings
from forecasting.inputs.registry import PRICE
from forecasting.inputs.rolling import CLIP
from forecasting.models.windows import STRIDE, Windows

_CONTEXT = ("return_today", "range_today", "volume_today")
"""Price columns that every further input's network reads too: what an input means may depend on the day."""
_PADDED_TO = 8  # columns, so that several inputs' networks have one shape


def network_inputs(block: str, windows: Windows) -> tuple[Array, Array]:
    """The sequences with a day on which the input is known, and which of all they are."""
    used = np.asarray(windows.known(block).reshape(len(windows), STRIDE).any(axis=1))
    if block == PRICE:
        return windows.sequences(PRICE), used
    own = windows.sequences(block)[used].clip(-CLIP, CLIP)
    context = windows.sequences(PRICE)[..., [windows.columns(PRICE).index(name) for name in _CONTEXT]][used]
    padding = np.zeros((*own.shape[:-1], -(own.shape[-1] + len(_CONTEXT)) % _PADDED_TO), np.float32)
    return np.concatenate([own, context, padding], axis=-1), used


@dataclass(frozen=True)
class Samples:
    """`sequences` is [sequences, days, columns]. The others have a row per day forecast, as in `Windows`."""

    sequences: Array
    effects: Array
    """The forecast so far, which the network adds to."""
    targets: Array
    """NaN where there is no outcome, or the input is unknown."""
    days: Array
    settings: Settings

    @classmethod
    def of(cls, block: str, windows: Windows, effects: Array) -> Self:
        sequences, used = network_inputs(block, windows)
        rows = np.repeat(used, STRIDE)
        targets = np.where(windows.known(block)[:, None], windows.targets, np.nan)
        return cls(sequences, effects[rows], targets[rows], windows.days[rows], windows.settings)

    def __len__(self) -> int:
        return len(self.sequences)

    def arrays(self) -> list[Array]:
        return [self.sequences, self.effects, self.targets, self.days]
