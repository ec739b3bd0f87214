"""Cuts histories into the equally long sequences that a network reads.

Sequences start at fixed bar numbers, so a day is always read with the same past, whatever else is asked.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np

from forecasting.core.arrays import Array
from forecasting.core.settings import Settings
from forecasting.inputs.features import TickerFeatures
from forecasting.inputs.registry import PRICE
from forecasting.models.effects import EFFECTS

STRIDE = 48
"""Days forecast from each sequence, after its look-back: three times the default, so little is read twice."""
_SETTLING_DAYS = 20  # a ticker's first scales rest on too few bars to learn from


@dataclass(frozen=True, eq=False)
class Windows:
    """Arrays have a row per day forecast: `STRIDE` for each sequence, padded past a ticker's end."""

    tickers: Sequence[TickerFeatures]
    first_bars: Sequence[int]
    """Each ticker's first day of interest."""
    starts: Sequence[Array]
    """Each ticker's sequences, by the first bar that they forecast from."""
    settings: Settings
    muted: Array | None = None
    """Price columns that read as zero."""

    @classmethod
    def covering(
        cls, tickers: Sequence[TickerFeatures], first_bars: Sequence[int], settings: Settings
    ) -> Windows:
        pairs = zip(tickers, first_bars, strict=True)
        starts = [np.arange(first - first % STRIDE, len(ticker), STRIDE) for ticker, first in pairs]
        return cls(tickers, first_bars, starts, settings)

    @classmethod
    def for_training(cls, pool: Sequence[TickerFeatures], settings: Settings, most: int) -> Windows:
        """The last `history_years` of each ticker, or a seeded sample of at most `most` sequences."""
        pool = sorted(pool, key=lambda ticker: ticker.symbol)
        first_bars = [ticker.first_bar_of_last(settings.history_years) for ticker in pool]
        every = cls.covering(pool, first_bars, settings).starts
        # A draw per sequence that does not change as days are added keeps the sample steady between nights.
        draws = [np.random.default_rng([settings.seed, i]).random(len(pool[i]) // STRIDE + 1)[s // STRIDE]
                 for i, s in enumerate(every)]  # fmt: skip
        limit = np.sort(np.concatenate(draws))[:most][-1]
        return cls(pool, first_bars, [s[d <= limit] for s, d in zip(every, draws, strict=True)], settings)

    @classmethod
    def for_update(
        cls, pool: Sequence[TickerFeatures], settings: Settings, most: int, new_days: int
    ) -> Windows:
        """A sample that the last day decides. New days weigh a fifth or more; the rest replays old ones."""
        pool = sorted(pool, key=lambda ticker: ticker.symbol)
        first_bars = np.array([ticker.first_bar_of_last(settings.history_years) for ticker in pool])
        every = cls.covering(pool, first_bars.tolist(), settings).starts
        starts, owners = np.concatenate(every), np.repeat(np.arange(len(pool)), list(map(len, every)))
        is_new = np.array(list(map(len, pool)))[owners] - starts - STRIDE <= new_days
        chances = np.where(is_new, max(1.0, 0.25 * len(starts) / is_new.sum()), 1.0)
        last_day = max(ticker.dates[-1] for ticker in pool).item().toordinal()
        rng = np.random.default_rng([settings.seed, last_day])
        drawn = np.sort(rng.choice(len(starts), min(most, len(starts)), False, chances / chances.sum()))
        used, firsts = np.unique(owners[drawn], return_index=True)
        tickers = [pool[at] for at in used.tolist()]
        return cls(tickers, first_bars[used].tolist(), np.split(starts[drawn], firsts[1:]), settings)

    def reading(self, chosen: Array) -> Windows:
        return self if chosen.all() else replace(self, muted=~chosen)

    def __len__(self) -> int:
        return sum(map(len, self.starts))

    def sequences(self, block: str) -> Array:
        """[sequences, look-back + STRIDE, columns]; zero outside the ticker's history."""
        if block not in self._sequences:
            lookback, columns = self.settings.lookback, len(self.columns(block))
            sequences, at = np.zeros((len(self), lookback + STRIDE, columns), np.float32), count()
            for ticker, starts in zip(self.tickers, self.starts, strict=True):
                for start in starts.tolist():
                    first, early = max(start - lookback, 0), max(lookback - start, 0)
                    part = ticker.blocks[block].values_from(first)[: start + STRIDE - first]
                    sequences[next(at), early : early + len(part)] = part
            if block == PRICE and self.muted is not None:
                sequences[..., self.muted] = 0
            self._sequences[block] = sequences
        return self._sequences[block]

    @cached_property
    def lengths(self) -> Array:
        """Each sequence's days up to its ticker's last."""
        left = [len(ticker) - starts for ticker, starts in zip(self.tickers, self.starts, strict=True)]
        return self.settings.lookback + np.minimum(np.concatenate(left), STRIDE)

    def no_effects(self) -> Array:
        return np.zeros((len(self) * STRIDE, len(self.settings.horizons), len(EFFECTS)), np.float32)

    @cached_property
    def targets(self) -> Array:
        """[rows, horizons]: outcomes over the scale and the root of the horizon; NaN if not to be learned."""
        horizons, parts = self.settings.horizons, []
        for ticker, first, bars in zip(self.tickers, self.first_bars, self._bars, strict=True):
            scaled = ticker.outcomes(horizons).take(bars, axis=0, mode="clip") / np.sqrt(horizons)
            scaled /= ticker.scale.take(bars, mode="clip")[:, None]
            scaled[bars < max(first, _SETTLING_DAYS)] = np.nan
            parts.append(scaled.astype(np.float32))
        return np.concatenate(parts)

    @cached_property
    def days(self) -> Array:
        return self.rows_of([ticker.dates for ticker in self.tickers]).astype(np.int64)

    def columns(self, block: str) -> tuple[str, ...]:
        return self.tickers[0].blocks[block].columns

    def values(self, block: str) -> Array:
        return self.sequences(block)[:, self.settings.lookback :].reshape(len(self) * STRIDE, -1)

    def known(self, block: str) -> Array:
        if block not in self._known:
            self._known[block] = self.rows_of([ticker.blocks[block].known for ticker in self.tickers])
        return self._known[block]

    def rows_of(self, arrays: Sequence[Array]) -> Array:
        pairs = zip(arrays, self._bars, strict=True)
        return np.concatenate([array.take(bars, axis=0, mode="clip") for array, bars in pairs])

    def by_ticker(self) -> list[slice]:
        """Of windows that are `covering`: each ticker's rows, from its first day of interest to its last."""
        spans, offset = [], 0
        for ticker, first, starts in zip(self.tickers, self.first_bars, self.starts, strict=True):
            origin = offset - int(starts[0])
            spans.append(slice(origin + first, origin + len(ticker)))
            offset += len(starts) * STRIDE
        return spans

    @cached_property
    def _sequences(self) -> dict[str, Array]:
        return {}

    @cached_property
    def _known(self) -> dict[str, Array]:
        return {}

    @cached_property
    def _bars(self) -> list[Array]:
        return [(starts[:, None] + np.arange(STRIDE)).ravel() for starts in self.starts]
