"""What every feature module returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from forecasting.core.arrays import Array


class DeferredRows:
    """Values that are worked out when first read. A night that does not train reads only the last few."""

    def __init__(self, bars: int, columns: int, work_out: Callable[[slice], Array]) -> None:
        self._values, self._first, self._work_out = np.zeros((bars, columns), np.float32), bars, work_out

    def __getitem__(self, bars: slice) -> NDArray[np.float32]:
        if bars.start < self._first:
            missing = slice(bars.start, self._first)
            self._values[missing], self._first = self._work_out(missing), bars.start
        return self._values[bars]


@dataclass(frozen=True)
class FeatureBlock:
    """One input of one ticker, a row per bar. Row t depends only on what was known on the night of day t."""

    columns: tuple[str, ...]
    rows: NDArray[np.float32] | DeferredRows
    """Read them through `values`: after `head`, they reach past the last bar."""
    known: NDArray[np.bool_]
    hindsight: NDArray[np.bool_]
    """The day precedes collection, so the input is as it looks now, not as it looked that night."""
    recorded: Mapping[str, Array] = field(default_factory=dict)
    """Columns of `predictions` that say what of the input a forecast had. NaN or NaT where unknown."""

    @property
    def values(self) -> NDArray[np.float32]:
        """[bars, columns]: finite, free of scale, about unit size, and zero where the input is unknown."""
        return self.values_from(0)

    def values_from(self, bar: int) -> NDArray[np.float32]:
        return self.rows[bar : len(self.known)]

    def head(self, bars: int) -> Self:
        recorded = {name: values[:bars] for name, values in self.recorded.items()}
        return type(self)(self.columns, self.rows, self.known[:bars], self.hindsight[:bars], recorded)

    def zeroed(self) -> Self:
        """It then takes no memory."""
        return replace(self, rows=np.broadcast_to(np.float32(0), (len(self.known), len(self.columns))))
