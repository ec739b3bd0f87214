"""Results remembered by the content of their inputs, so that models share their common work."""

import hashlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from forecasting.core.arrays import Array
from forecasting.core.settings import Settings
from forecasting.models.interface import Fit

_CAPACITY = 128 * 2**20  # bytes. A backfill takes one model through all its nights before the next
_LARGE = 2**19  # a network's outputs are, and are quick to make again. Its weights are neither


class Memo:
    """Forgets its oldest large results when it is full. A run has one: `run.shared(Memo)`."""

    def __init__(self, settings: Settings) -> None:
        self._results: dict[bytes, tuple[Any, int]] = {}
        self._bytes = 0

    def get[Result: Array | Fit](
        self, label: object, arrays: Iterable[Array], compute: Callable[[], Result]
    ) -> Result:
        digest = hashlib.sha256(repr(label).encode())
        for array in arrays:
            digest.update(repr(array.shape).encode())
            digest.update(np.ascontiguousarray(array).data)
        if found := self._results.get(digest.digest()):
            return found[0]
        result = compute()
        size = sum(each.nbytes for each in (result.weights.values() if isinstance(result, Fit) else [result]))
        self._results[digest.digest()] = result, size
        self._bytes += size
        while self._bytes > _CAPACITY:
            large = (key for key, (_, taken) in self._results.items() if taken > _LARGE)
            self._bytes -= self._results.pop(next(large, next(iter(self._results))))[1]
        return result
