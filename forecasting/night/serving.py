"""A stored model version at work."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from forecasting.core.arrays import Floats
from forecasting.core.editions import EVENING
from forecasting.core.errors import ForecastError, Problem
from forecasting.core.run import Run
from forecasting.inputs.features import TickerFeatures
from forecasting.models.interface import Fit, Model, Weights
from forecasting.models.memo import Memo
from forecasting.models.registry import get_model
from forecasting.models.weights import from_bytes, to_bytes
from forecasting.night import versions
from forecasting.night.loading import bars_through
from forecasting.night.selection import FEWEST_BARS
from forecasting.night.versions import Version


@dataclass(frozen=True)
class Serving:
    run: Run
    model: Model
    version: Version
    fit: Fit

    @classmethod
    def load(cls, run: Run, version: Version) -> Self:
        with run.engine.connect() as connection:
            stored = versions.shared_weights(connection, version.id)
        if stored is None:
            raise ForecastError(f"The weights of {version.model} version {version.id} are gone")
        return cls(
            run, get_model(version.model, run.settings, run.shared(Memo)), version, Fit(from_bytes(stored))
        )

    def predict(self, tickers: Sequence[TickerFeatures], days: Sequence[int]) -> list[Floats]:
        own = self.own_weights(tickers)
        with self.run.timing("predict"):
            return self.model.predict(self.fit, own, tickers, days)

    def own_weights(self, tickers: Sequence[TickerFeatures]) -> list[Weights]:
        """Each ticker's stored weights; one that has none is fine-tuned now."""
        own = stored_own_weights(self.run, self.version.id, tickers)
        if new := [self._as_fitted(ticker) for ticker in tickers if ticker.symbol not in own]:
            parent = self.version.parent_id if self.version.action == "update" else None
            adapted = fine_tune(self.run, self.model, self.fit, new, parent)
            save_own_weights(self.run, self.version.id, new, adapted)
            own |= {ticker.symbol: weights for ticker, weights in zip(new, adapted, strict=True)}
        return [own[ticker.symbol] for ticker in tickers]

    def _as_fitted(self, ticker: TickerFeatures) -> TickerFeatures:
        """The bars that training would have fitted, so that it does not matter when a ticker is tuned."""
        known = max(bars_through(ticker.dates, self.version.as_of), FEWEST_BARS)
        return ticker.head(known - self.run.settings.holdout_days)


def fine_tune(
    run: Run, model: Model, fit: Fit, tickers: Sequence[TickerFeatures], parent_id: int | None
) -> list[Weights]:
    previous = stored_own_weights(run, parent_id, tickers) if parent_id else {}
    with run.timing("fine-tune"):
        if not model.is_baseline:  # which learns from prices alone
            tickers = [ticker.in_edition(EVENING) for ticker in tickers]
        return model.adapt(fit, tickers, [previous.get(ticker.symbol) for ticker in tickers])


def stored_own_weights(run: Run, version_id: int, tickers: Sequence[TickerFeatures]) -> dict[str, Weights]:
    with run.engine.connect() as connection:
        stored = versions.own_weights(connection, version_id, [ticker.symbol for ticker in tickers])
    own, damaged = {}, []
    for symbol, weights in stored.items():
        try:
            own[symbol] = from_bytes(weights)
        except ForecastError:
            damaged.append(
                Problem(
                    symbol,
                    "train",
                    "warning",
                    f"Its weights of version {version_id} were damaged, and are tuned anew",
                )
            )
    run.report(damaged)
    return own


def save_own_weights(
    run: Run, version_id: int, tickers: Sequence[TickerFeatures], own: Sequence[Weights]
) -> None:
    """A tuning that gave NaN is not kept, so that the next night tries again."""
    rows = {
        ticker.symbol: (ticker.dates[-1].item(), to_bytes(weights))
        for ticker, weights in zip(tickers, own, strict=True)
        if weights and all(np.isfinite(array).all() for array in weights.values())
    }
    with run.engine.begin() as connection:
        versions.save_own_weights(connection, version_id, rows)
