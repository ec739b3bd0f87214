"""`<architecture>_<inputs>`: a pooled price network, a path for each further input, and a tuning per ticker."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from forecasting.errors import ForecastError
from forecasting.features.build import TickerFeatures
from forecasting.inputs.history import Floats
from forecasting.models.effects import EFFECTS, Array, quantiles, shapes
from forecasting.models.interface import Fit, Weights
from forecasting.models.linear_paths import fit_path, path_effects
from forecasting.models.training import train_ensemble, update_ensemble
from forecasting.models.windows import Windows
from forecasting.settings import Settings
from forecasting.settings.models import NetworkSettings

if TYPE_CHECKING:
    from forecasting.models.engine import Engine

METHOD = 1
"""Raise this when a change to features or networks makes stored weights unusable."""
_MOST_SEQUENCES = 4000
_TUNING_DAYS = 750
_TICKERS_AT_ONCE = 64

_price_fits: dict[bytes, Fit] = {}


@dataclass(frozen=True)
class NetworkModel:
    name: str
    architecture: str
    inputs: tuple[str, ...]
    settings: Settings
    is_baseline = False

    @property
    def recipe(self) -> dict[str, Any]:
        shaping = {*NetworkSettings.model_fields, "horizons", "seed", "history_years", "pool_size"}
        return {"method": METHOD, **self.settings.model_dump(mode="json", include=shaping)}

    def train(self, pool: Sequence[TickerFeatures]) -> Fit:
        return self._fit(pool) if self.settings.pooled else Fit({})

    def update(self, fit: Fit, pool: Sequence[TickerFeatures], new_days: int) -> Fit:
        return self._fit(pool, fit, new_days) if self.settings.pooled and new_days else fit

    def adapt(self, fit: Fit, tickers: Sequence[TickerFeatures]) -> list[Weights]:
        if not self.settings.pooled:
            return [self._fit([ticker]).weights for ticker in tickers]
        return [{"own": np.zeros((len(self.settings.horizons), len(EFFECTS)), np.float32)} for _ in tickers]

    def predict(
        self, fit: Fit, own: Sequence[Weights], tickers: Sequence[TickerFeatures], days: Sequence[int]
    ) -> list[Floats]:
        forecasts, horizons = [], self.settings.horizons
        for batch in self._batches(len(tickers)):
            first_bars = [len(t) - count for t, count in zip(tickers[batch], days[batch], strict=True)]
            windows = Windows.covering(tickers[batch], first_bars, self.settings)
            weights = fit.weights if self.settings.pooled else own[batch][0]
            effects = self._price_effects(weights, windows)
            for block in self.inputs[1:]:
                effects += path_effects(block, weights, windows)
            for ticker, tuned, first, rows in zip(
                tickers[batch], own[batch], first_bars, windows.by_ticker(), strict=True
            ):
                unit = np.outer(ticker.scale[first:], np.sqrt(horizons))[..., None]
                forecasts.append(
                    unit * quantiles(effects[rows].astype(float) + tuned.get("own", 0), shapes(horizons))
                )
        return forecasts

    def _batches(self, count: int) -> Iterator[slice]:
        size = _TICKERS_AT_ONCE if self.settings.pooled else 1
        return (slice(first, first + size) for first in range(0, count, size))

    def _fit(self, pool: Sequence[TickerFeatures], earlier: Fit | None = None, new_days: int = 0) -> Fit:
        if not pool:
            raise ForecastError(f"No ticker has enough history to train {self.name}")
        windows = Windows.for_training(pool, self.settings, _MOST_SEQUENCES)
        price = self._shared_price_fit(windows, earlier, new_days)
        weights = dict(price.weights)
        if self.inputs[1:]:
            effects = self._price_effects(weights, windows)
            for block in self.inputs[1:]:
                weights |= fit_path(block, windows, effects)
                effects += path_effects(block, weights, windows)
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise ForecastError(f"Training {self.name} gave weights that are not numbers")
        return Fit(weights, price.curve)

    def _shared_price_fit(self, windows: Windows, earlier: Fit | None, new_days: int) -> Fit:
        """Models that differ only in their further inputs have the same price network: train it once."""
        digest = hashlib.sha256(json.dumps([self.architecture, self.recipe, new_days]).encode())
        carried = [earlier.weights[name] for name in ("price", "network", "gain")] if earlier else []
        for array in (windows.sequences, windows.targets, windows.days, *carried):
            digest.update(np.ascontiguousarray(array).data)
        key = digest.digest()
        fit = _price_fits.get(key) or self._price_fit(windows, earlier, new_days)
        if len(_price_fits) >= 8:
            _price_fits.clear()
        _price_fits[key] = fit
        return fit

    def _price_fit(self, windows: Windows, earlier: Fit | None, new_days: int) -> Fit:
        if earlier:
            path: Weights = {"price": earlier.weights["price"]}
        else:
            path = fit_path("price", windows, np.zeros((*windows.targets.shape, len(EFFECTS)), np.float32))
        engine, effects = self._engine(windows), path_effects("price", path, windows)
        if earlier:
            network = update_ensemble(engine, earlier, windows, windows.sequences, effects, new_days)
        else:
            network = train_ensemble(engine, windows, windows.sequences, effects)
        return Fit({**path, **network.weights}, network.curve)

    def _price_effects(self, weights: Weights, windows: Windows) -> Array:
        outputs = self._engine(windows).run(weights["network"], windows.sequences)
        return path_effects("price", weights, windows) + weights["gain"] * outputs.mean(axis=0)

    def _engine(self, windows: Windows) -> "Engine":
        from forecasting.models.engine import engine_for

        return engine_for(self.architecture, len(windows.columns("price")), self.settings)
