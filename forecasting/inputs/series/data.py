"""A series as it is stored for one ticker."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from forecasting.core.arrays import Floats
from forecasting.inputs.block import FeatureBlock
from forecasting.inputs.series.columns import scale_free

VALUE = np.dtype([("date", "M8[D]"), ("stored_at", "M8[s]"), ("value", float)])


@dataclass(frozen=True, eq=False)
class Series:
    first: NDArray[np.void]
    """Each date's `VALUE` as it was first stored, by date."""
    revisions: NDArray[np.void]
    """Later ones, in the order in which they were stored."""
    known_at: str
    stamp: str
    run_id: int
    blocks: dict[object, FeatureBlock] = field(default_factory=dict, init=False)
    """Its columns on each set of days. Most tickers that share a series share their days too."""

    @property
    def definition(self) -> str:
        return f"known at {self.known_at}, dated by its {self.stamp}, from run {self.run_id}"

    @cached_property
    def unrevised_columns(self) -> Floats:
        """Worked out once for all the tickers that share the series."""
        return scale_free(self.first["value"])
