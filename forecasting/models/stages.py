"""One input's part of a forecast: a linear term, and a network that learns what that term misses."""

from dataclasses import dataclass

import numpy as np

from forecasting.core.arrays import Array
from forecasting.core.settings import Settings
from forecasting.core.settings.models import NetworkSettings
from forecasting.inputs.registry import PRICE, get_input
from forecasting.models.interface import Fit, Weights
from forecasting.models.linear.terms import fit_term, term_effects
from forecasting.models.memo import Memo
from forecasting.models.network.forward import run
from forecasting.models.network.samples import Samples, network_inputs
from forecasting.models.network.shape import Shape
from forecasting.models.network.training import train_ensemble, update_ensemble
from forecasting.models.windows import STRIDE, Windows


@dataclass(frozen=True)
class Stage:
    """Its weights are `term` and, once a network is trained, `network`, `centre` and `trust`."""

    block: str
    architecture: str | None
    settings: Settings
    memo: Memo

    def fit(self, windows: Windows, before: Array) -> Fit:
        """`before` holds the effects of the earlier stages."""
        if not windows.known(self.block).any():
            return Fit({"term": fit_term(self.block, windows, before)})
        seen = [
            windows.sequences(self.block),
            windows.sequences(PRICE),
            windows.known(self.block),
            windows.targets,
            windows.days,
            before,
        ]
        term = self.memo.get(self._label("term"), seen, lambda: fit_term(self.block, windows, before))
        if not self.architecture:
            return Fit({"term": term})
        samples = Samples.of(self.block, windows, before + term_effects(self.block, term, windows, before))
        beliefs, steps = get_input(self.block).beliefs, self.settings.training_steps
        if beliefs.is_established and self.block != PRICE:  # its linear term leaves little to learn
            steps //= 2
        network = self.memo.get(
            self._label(self.architecture),
            samples.arrays(),
            lambda: train_ensemble(self._shape(samples.sequences), samples, self.block == PRICE, steps),
        )
        return Fit({**network.weights, "term": term}, network.curve)

    def update(self, earlier: Weights, windows: Windows) -> Fit:
        """A step of its network, for a stage that comes first."""
        effects = term_effects(self.block, earlier["term"], windows, windows.no_effects())
        samples = Samples.of(self.block, windows, effects)
        return update_ensemble(self._shape(samples.sequences), earlier, samples)

    def effects(self, weights: Weights, windows: Windows, before: Array) -> Array:
        """[rows, horizons, 4]; zero on days without the input."""
        effects, known = term_effects(self.block, weights["term"], windows, before), windows.known(self.block)
        if "network" in weights and known.any():
            sequences, used = network_inputs(self.block, windows)
            arrays = weights["network"], sequences, windows.lengths[used]
            outputs = self.memo.get(
                self._label(self.architecture),
                arrays,
                lambda: run(self._shape(sequences), *arrays).mean(axis=0),
            )
            rows = np.repeat(used, STRIDE)
            effects[rows] += weights["trust"] * (outputs - weights["centre"]) * known[rows, None, None]
        return effects

    def _label(self, *details: object) -> object:
        return (
            self.block,
            details,
            [getattr(self.settings, name) for name in (*NetworkSettings.model_fields, "horizons", "seed")],
        )

    def _shape(self, sequences: Array) -> Shape:
        assert self.architecture
        beliefs = get_input(self.block).beliefs
        return Shape.of(self.architecture, sequences.shape[-1], self.settings, self.block == PRICE, beliefs)
