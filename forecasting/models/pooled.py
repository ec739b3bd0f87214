"""`<architecture>_<inputs>` and `linear_<inputs>`: a stage per input, then each ticker's own part."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from forecasting.core.arrays import Array, Floats
from forecasting.core.editions import MORNING
from forecasting.core.errors import ForecastError
from forecasting.core.settings import Settings
from forecasting.core.settings.models import NetworkSettings
from forecasting.inputs.features import TickerFeatures
from forecasting.inputs.registry import get_input
from forecasting.models.distribution import in_order
from forecasting.models.effects import quantiles, shapes
from forecasting.models.interface import Fit, Weights
from forecasting.models.linear.per_ticker import OWN_DAYS, fit_own_weights, own_effects
from forecasting.models.memo import Memo
from forecasting.models.selection import chosen_columns
from forecasting.models.stages import Stage
from forecasting.models.windows import Windows

METHOD = 2
"""Raise this when a change to features or networks makes stored weights unusable."""

LINEAR = "linear"
"""The family without networks."""

_MOST_SEQUENCES = 4000  # 192,000 ticker-days, so that training costs the same on any long watchlist
_UPDATE_SEQUENCES = 128
_TICKERS_AT_ONCE = 64  # bounds memory


@dataclass(frozen=True)
class PooledModel:
    """A stage's weights are stored as `<input>/<name>`, and the morning's own as `morning/<input>/<name>`."""

    name: str
    family: str
    inputs: tuple[str, ...]
    rank: int
    simpler: str | None
    settings: Settings
    memo: Memo
    is_baseline = False
    needs = ()

    @property
    def recipe(self) -> dict[str, Any]:
        shaping = {
            "pooled",
            "indicators",
            "best_indicators",
            "horizons",
            "seed",
            "history_years",
            "pool_size",
        }
        shaping |= set() if self.family == LINEAR else set(NetworkSettings.model_fields)
        shaping |= {name for block in self.inputs for name in get_input(block).shaping_settings}
        return {
            "method": METHOD,
            "inputs": list(self.inputs),
            **self.settings.model_dump(mode="json", include=shaping),
        }

    def train(self, pool: Sequence[TickerFeatures]) -> Fit:
        return self._fit(pool) if self.settings.pooled else Fit({})

    def update(self, fit: Fit, pool: Sequence[TickerFeatures], new_days: int) -> Fit:
        return self._update(pool, fit.weights, new_days) if self.settings.pooled and new_days else fit

    def adapt(
        self, fit: Fit, tickers: Sequence[TickerFeatures], previous: Sequence[Weights | None] | None = None
    ) -> list[Weights]:
        if not self.settings.pooled:
            pairs = zip(tickers, previous or [None] * len(tickers), strict=True)
            return [
                (self._update([one], earlier, 1) if earlier else self._fit([one])).weights
                for one, earlier in pairs
            ]
        own = list(
            previous or [None] * len(tickers)
        )  # three years stand behind them, and a day changes nothing
        new = [at for at, weights in enumerate(own) if weights is None]
        for batch in self._batches(len(new)):
            chosen = [tickers[at] for at in new[batch]]
            windows = Windows.covering(
                chosen, [max(len(each) - OWN_DAYS, 0) for each in chosen], self.settings
            )
            found = fit_own_weights(windows, *self._at_the_close(fit.weights, windows))
            for at, weights in zip(new[batch], found, strict=True):
                own[at] = {"own": weights}
        return cast(list[Weights], own)

    def predict(
        self, fit: Fit, own: Sequence[Weights], tickers: Sequence[TickerFeatures], days: Sequence[int]
    ) -> list[Floats]:
        forecasts, horizons, pooled = [], self.settings.horizons, self.settings.pooled
        for batch in self._batches(len(tickers)):
            first_bars = [len(t) - count for t, count in zip(tickers[batch], days[batch], strict=True)]
            windows = Windows.covering(
                self._as_read(tickers[batch], max(days[batch])), first_bars, self.settings
            )
            shared = fit.weights if pooled else own[batch][0]
            price, further = self._at_the_close(shared, windows)
            effects = self._since_the_close(shared, windows, price + further)
            rows = np.concatenate([np.arange(span.start, span.stop) for span in windows.by_ticker()])
            final = effects[rows].astype(float)
            if pooled:
                by_row = np.repeat([weights["own"] for weights in own[batch]], days[batch], axis=0)
                final += own_effects(by_row, price[rows], further[rows])
            scale = np.concatenate([t.scale[at:] for t, at in zip(tickers[batch], first_bars, strict=True)])
            unit = np.outer(scale, np.sqrt(horizons))[..., None]
            found = in_order(unit * quantiles(final, shapes(horizons)))
            forecasts += np.split(found, np.cumsum(days[batch])[:-1])
        return forecasts

    def _batches(self, count: int) -> Iterator[slice]:
        size = _TICKERS_AT_ONCE if self.settings.pooled else 1
        return (slice(first, first + size) for first in range(0, count, size))

    def _stages(self, follow_the_close: bool) -> list[Stage]:
        architecture = None if self.family == LINEAR else self.family
        blocks = [name for name in self.inputs if get_input(name).follows_the_close == follow_the_close]
        return [Stage(block, architecture, self.settings, self.memo) for block in blocks]

    def _as_read(
        self, tickers: Sequence[TickerFeatures], last_days: int | None = None
    ) -> list[TickerFeatures]:
        """An input counts as unknown on the days when another of this model's holds its news already."""
        read = list(tickers)
        for name in self.inputs:
            other, column = get_input(name).gives_way_to or ("", "")
            for at, ticker in enumerate(read if other in self.inputs else ()):
                block, theirs = ticker.blocks[name], ticker.blocks[other]
                if block.known.any():
                    known, first = block.known.copy(), max(len(ticker) - (last_days or len(ticker)), 0)
                    known[first:] &= theirs.values_from(first)[:, theirs.columns.index(column)] == 0
                    read[at] = replace(ticker, blocks={**ticker.blocks, name: replace(block, known=known)})
        return read

    def _update(self, pool: Sequence[TickerFeatures], earlier: Weights, new_days: int) -> Fit:
        """Only the price network's output layer moves. The rest rests on years, and waits for a training."""
        if self.family == LINEAR or not self.settings.training_steps:
            return Fit(earlier)
        windows = Windows.for_update(pool, self.settings, _UPDATE_SEQUENCES, new_days)
        windows = windows.reading(earlier["chosen"])
        prices = self._stages(follow_the_close=False)[0]
        fit = prices.update(_part(earlier, prices, windows), windows)
        return Fit({**earlier, _prefix(prices, windows) + "network": fit.weights["network"]}, fit.curve)

    def _fit(self, pool: Sequence[TickerFeatures]) -> Fit:
        if not pool:
            raise ForecastError(f"No ticker has enough history to train {self.name}")
        windows = Windows.for_training(self._as_read(pool), self.settings, _MOST_SEQUENCES)
        weights = {"chosen": chosen_columns(windows)}
        windows, curves = windows.reading(weights["chosen"]), []

        def fit_stages(stages: Sequence[Stage], windows: Windows, effects: Array, is_last: bool) -> Array:
            for at, stage in enumerate(stages):
                fit = stage.fit(windows, effects)
                weights.update({_prefix(stage, windows) + name: array for name, array in fit.weights.items()})
                curves.append(fit.curve)
                if not is_last or any(windows.known(later.block).any() for later in stages[at + 1 :]):
                    effects = effects + stage.effects(fit.weights, windows, effects)
            return effects

        later, editions = self._stages(follow_the_close=True), [windows]
        if later:
            mornings = [ticker.in_edition(MORNING) for ticker in windows.tickers]
            editions.append(replace(windows, tickers=self._as_read(mornings)))
        is_last = not any(each.known(stage.block).any() for each in editions for stage in later)
        at_the_close = fit_stages(
            self._stages(follow_the_close=False), windows, windows.no_effects(), is_last
        )
        for each in editions:
            fit_stages(later, each, at_the_close, is_last=True)
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise ForecastError(f"Training {self.name} gave weights that are not numbers")
        return Fit(weights, curves[0])

    def _at_the_close(self, weights: Weights, windows: Windows) -> tuple[Array, Array]:
        """The effects of prices, and what the further inputs known by the close add."""
        windows, (prices, *further) = windows.reading(weights["chosen"]), self._stages(follow_the_close=False)
        price = prices.effects(_part(weights, prices, windows), windows, windows.no_effects())
        return price, _added(further, weights, windows, price) - price

    def _since_the_close(self, weights: Weights, windows: Windows, effects: Array) -> Array:
        return _added(
            self._stages(follow_the_close=True), weights, windows.reading(weights["chosen"]), effects
        )


def _added(stages: Sequence[Stage], weights: Weights, windows: Windows, effects: Array) -> Array:
    for stage in stages:
        if windows.known(stage.block).any():
            effects = effects + stage.effects(_part(weights, stage, windows), windows, effects)
    return effects


def _prefix(stage: Stage, windows: Windows) -> str:
    is_morning = windows.tickers[0].history.edition == MORNING
    is_mornings_own = is_morning and get_input(stage.block).follows_the_close
    return f"{MORNING}/{stage.block}/" if is_mornings_own else f"{stage.block}/"


def _part(weights: Weights, stage: Stage, windows: Windows) -> Weights:
    prefix = _prefix(stage, windows)
    return {name.removeprefix(prefix): array for name, array in weights.items() if name.startswith(prefix)}
