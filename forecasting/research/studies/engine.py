"""Reruns a study's network. Scaling, inputs, grid cell and stopping are all decided before the test days."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from forecasting.core.arrays import Array, Floats
from forecasting.inputs.features import TickerFeatures
from forecasting.research.studies.inputs import bars_of
from forecasting.research.studies.recipes import Network, Study

if TYPE_CHECKING:
    from forecasting.research.studies.fitting import Learner

GRID_TRAINING = 0.9
"""A grid's cells are fitted on this share of the training days, and judged on the rest."""


class Split(NamedTuple):
    """The bars on which training, validation and the test begin, and the one after the last."""

    first: int
    validation: int
    test: int
    end: int

    @classmethod
    def of(cls, study: Study, first: int, end: int) -> Split:
        shares = (study.training, study.training + study.validation)
        validation, test = (first + round((end - first) * share) for share in shares)
        return cls(first, validation, test, end)


class Cell(NamedTuple):
    batch_size: int
    optimizer: str
    epochs: int


@dataclass(frozen=True)
class Rerun:
    prices: Floats
    """[days, days ahead], from each bar between the last one before the test and the last but one."""
    inputs: list[str]
    cell: Cell
    """With the epochs of the weights that were kept."""


def inputs_of(study: Study, network: Network, ticker: TickerFeatures) -> pd.DataFrame:
    """The target first, then all that the network may read."""
    target = bars_of(ticker)[[study.target]]
    return target.join(network.further(ticker)) if network.further else target


def rerun(
    study: Study, network: Network, lookback: int, ticker: TickerFeatures, split: Split, seed: int
) -> Rerun:
    table = inputs_of(study, network, ticker)[split.first : split.end]
    training, test = split.validation - split.first, split.test - split.first
    if network.best_inputs:
        table = table[[study.target, *_best_inputs(table[:training], network.best_inputs)]]
    fitter = _Fitter(study, network, seed)
    cell = fitter.choose(_Scaled(table[:training], lookback, round(training * GRID_TRAINING)))
    scaled = _Scaled(table, lookback, training)
    learner, epochs = fitter.fit(scaled, cell, test)
    windows, steps = scaled.windows[test - lookback : -1], []
    for _ in range(study.days_ahead):
        steps.append(learner.predict(windows))
        # The forecast is fed back. The other inputs' future is unknown, so they stay as they last were.
        windows = np.concatenate([windows[:, 1:], windows[:, -1:]], axis=1)
        windows[:, -1, 0] = steps[-1]
    return Rerun(scaled.to_prices(np.stack(steps, axis=1)), list(table.columns), cell._replace(epochs=epochs))


def _best_inputs(training: pd.DataFrame, count: int) -> list[str]:
    """At most one of each family, such as the moving averages, which would otherwise take every place."""
    varying = training.iloc[:, 1:].loc[:, lambda columns: columns.nunique() > 1]
    ranked = varying.corrwith(training.iloc[:, 0].shift(-1)).abs().sort_values(ascending=False).index
    return list(ranked[~ranked.str.rstrip("0123456789").duplicated()][:count])


class _Scaled:
    """Min-max scaled by the first `training` rows. Window i ends on the day before row `i + lookback`."""

    def __init__(self, table: pd.DataFrame, lookback: int, training: int) -> None:
        self.lookback, self.training = lookback, training
        self._low, self._span = table[:training].min(), table[:training].max() - table[:training].min()
        # A column that never varied in training reads as zero ever after.
        scaled = ((table - self._low) / self._span.where(self._span > 0, np.inf)).astype(np.float32)
        self._targets = scaled.iloc[lookback:, 0].to_numpy()
        self.windows = sliding_window_view(scaled.ffill().fillna(0).to_numpy(), lookback, axis=0).swapaxes(
            1, 2
        )

    def examples(self, first: int, end: int | None = None) -> tuple[Array, Array]:
        """Windows and targets, for the known targets in those rows."""
        rows = np.arange(len(self._targets))[max(first - self.lookback, 0) : end and end - self.lookback]
        rows = rows[np.isfinite(self._targets[rows])]
        return self.windows[rows], self._targets[rows]

    def to_prices(self, scaled: Array) -> Floats:
        return self._low.iloc[0] + self._span.iloc[0] * scaled.astype(float)


@dataclass(frozen=True)
class _Fitter:
    study: Study
    network: Network
    seed: int

    def choose(self, scaled: _Scaled) -> Cell:
        """Cells that differ only in their epochs are stages of one training."""
        study, errors = self.study, {}
        cells = [Cell(*each) for each in product(study.batch_sizes, study.optimizers, study.epochs)]
        if len(cells) == 1:
            return cells[0]
        unseen = scaled.examples(scaled.training)
        for cell in (cell for cell in cells if cell.epochs == max(study.epochs)):
            for epoch, learner, _ in self._epochs(scaled, cell):
                if epoch in study.epochs:
                    errors[cell._replace(epochs=epoch)] = _error(learner, *unseen)
        return min(errors, key=errors.__getitem__)

    def fit(self, scaled: _Scaled, cell: Cell, test: int) -> tuple[Learner, int]:
        validation, patience = scaled.examples(scaled.training, test), self.study.patience
        least, kept, weights = np.inf, 0, None
        for epoch, learner, loss in self._epochs(scaled, cell):
            loss = _error(learner, *validation) if len(validation[1]) else loss
            if not patience or not kept or loss < least:
                least, kept, weights = loss, epoch, learner.model.get_weights()
            elif epoch - kept >= patience:
                break
        learner.model.set_weights(weights)
        return learner, kept

    def _epochs(self, scaled: _Scaled, cell: Cell) -> Iterator[tuple[int, Learner, float]]:
        from forecasting.research.studies.fitting import Learner

        windows, targets = scaled.examples(0, scaled.training)
        learner = Learner(self.network.body, windows.shape[1:], self.study.width, cell.optimizer, self.seed)
        for epoch in range(1, cell.epochs + 1):
            yield epoch, learner, learner.epoch(windows, targets, cell.batch_size)


def _error(learner: Learner, windows: Array, targets: Array) -> float:
    return float(np.nan_to_num(np.mean((learner.predict(windows) - targets) ** 2), nan=np.inf))
