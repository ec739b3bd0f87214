"""Everything stored about one ticker."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from forecasting.core.arrays import Floats
from forecasting.core.calendars import Days
from forecasting.core.editions import EVENING, Edition

_NEVER = np.datetime64("9999-01-01", "s")


@dataclass(frozen=True)
class History:
    """Usable bars, oldest first, and the other inputs where the ticker has any.

    `close` and `adj_close` are positive. `open`, `high`, `low` and `volume` are NaN where unknown.
    The other inputs may reach past the last bar: features read only what each night knew.
    """

    symbol: str
    calendar: str
    dates: Days
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    adj_close: Floats
    volume: Floats
    dividend: Floats
    suspect: NDArray[np.bool_]
    """The move into this bar is a data fault, not a return: it reaches no input, target or score."""
    now: np.datetime64 = _NEVER
    """The run's moment. A run that starts before a cut-off knows only this much."""
    edition: Edition = EVENING
    """Whose cut-offs its features observe."""
    inputs: Mapping[str, Any] = field(default_factory=dict)
    """What each further input has stored for it, by the input's name."""

    def __len__(self) -> int:
        return len(self.dates)

    def head(self, bars: int) -> Self:
        return type(self)(**{k: v[:bars] if isinstance(v, np.ndarray) else v for k, v in vars(self).items()})  # type: ignore[arg-type]

    def with_inputs(self, **inputs: Any) -> Self:
        """None takes an input away."""
        merged = {**self.inputs, **inputs}
        return replace(self, inputs={name: data for name, data in merged.items() if data is not None})
