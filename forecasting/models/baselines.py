"""The forecasts that a network has to beat. Their median is "no change", from the close or the last quote."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from forecasting.core.arrays import Floats
from forecasting.core.quantiles import LEVELS, MEDIAN
from forecasting.core.settings import Settings
from forecasting.inputs.features import TickerFeatures
from forecasting.inputs.prices.moves import LEAST_VARIANCE, log_returns
from forecasting.inputs.rolling import carried_sum, ewm, known_or
from forecasting.models.distribution import NORMAL_QUANTILES, student_quantiles
from forecasting.models.garch import fit_garch
from forecasting.models.interface import Fit, Weights

_DECAY = 0.94  # RiskMetrics


@dataclass(frozen=True)
class Baseline(ABC):
    """Tickers share nothing, so all that is learned is in their own weights."""

    name: str
    settings: Settings
    inputs: ClassVar[tuple[str, ...]] = ("price",)
    needs: ClassVar[tuple[str, ...]] = ()
    is_baseline = True
    simpler = None

    @property
    def family(self) -> str:
        return self.name

    @property
    def recipe(self) -> dict[str, Any]:
        return self.settings.model_dump(mode="json", include={"horizons", "history_years"})

    def train(self, pool: Sequence[TickerFeatures]) -> Fit:
        return Fit({})

    def update(self, fit: Fit, pool: Sequence[TickerFeatures], new_days: int) -> Fit:
        return fit

    def adapt(
        self, fit: Fit, tickers: Sequence[TickerFeatures], previous: Sequence[Weights | None] | None = None
    ) -> list[Weights]:
        return [self._estimate(t, t.first_bar_of_last(self.settings.history_years)) for t in tickers]

    def predict(
        self, fit: Fit, own: Sequence[Weights], tickers: Sequence[TickerFeatures], days: Sequence[int]
    ) -> list[Floats]:
        return [self._forecast(*each) for each in zip(own, tickers, days, strict=True)]

    def _estimate(self, ticker: TickerFeatures, first_bar: int) -> Weights:
        return {}

    @abstractmethod
    def _forecast(self, own: Weights, ticker: TickerFeatures, days: int) -> Floats: ...


class Naive(Baseline):
    """The spread of the ticker's past returns over each horizon."""

    rank = 103
    summary = "No change, with a band as wide as the ticker's past moves."

    def _estimate(self, ticker: TickerFeatures, first_bar: int) -> Weights:
        horizons, spreads = self.settings.horizons, []
        for horizon, outcomes in zip(horizons, ticker.outcomes(horizons, first_bar).T, strict=True):
            past = outcomes[np.isfinite(outcomes)]
            if len(past) >= 3 * horizon:
                quantiles = np.quantile(past, LEVELS)
                spreads.append(quantiles - quantiles[MEDIAN])
            else:  # too few separate periods to show a spread
                spreads.append(ticker.scale[-1] * horizon**0.5 * NORMAL_QUANTILES)
        return {"spread": np.array(spreads, np.float32)}

    def _forecast(self, own: Weights, ticker: TickerFeatures, days: int) -> Floats:
        return np.tile(own["spread"].astype(float), (days, 1, 1))


class Ewma(Baseline):
    """A normal distribution with exponentially weighted variance."""

    rank = 101
    summary = "No change, with a band that follows recent volatility."

    def _forecast(self, own: Weights, ticker: TickerFeatures, days: int) -> Floats:
        variance = ewm(log_returns(ticker.history) ** 2, np.log(0.5) / np.log(_DECAY))
        variance = known_or(variance, ticker.scale**2)[len(ticker) - days :] + LEAST_VARIANCE
        return np.sqrt(np.outer(variance, self.settings.horizons))[..., None] * NORMAL_QUANTILES


class LastQuote(Ewma):
    """`ewma`'s spread around the latest quote: all that knowing the quote is worth without any model."""

    rank = 100
    summary = "No change from the latest quote, with the band of ewma."
    inputs = ("price", "quotes")
    needs = ("quotes",)

    def _forecast(self, own: Weights, ticker: TickerFeatures, days: int) -> Floats:
        move = known_or(np.log(ticker.blocks["quotes"].recorded["quote"] / ticker.history.close), 0.0)
        return super()._forecast(own, ticker, days) + move[len(ticker) - days :, None, None]


class Garch(Baseline):
    """GJR-GARCH(1, 1) with Student's t errors (Glosten, Jagannathan and Runkle, 1993)."""

    rank = 102
    summary = "The textbook model of volatility, in which wild days follow wild days."

    def _estimate(self, ticker: TickerFeatures, first_bar: int) -> Weights:
        returns = log_returns(ticker.history)[first_bar:]
        returns = returns[np.isfinite(returns)]
        variance = (returns @ returns) / max(len(returns), 1) + LEAST_VARIANCE
        # Rounded, so that a restated history, equal but for its last bits, leads the optimiser the same way.
        return {"parameters": np.array([variance, *fit_garch((returns / variance**0.5).round(4))])}

    def _forecast(self, own: Weights, ticker: TickerFeatures, days: int) -> Floats:
        variance, omega, alpha, gamma, beta, freedom = own["parameters"]
        returns = log_returns(ticker.history)
        shocks = known_or((alpha + gamma * (returns < 0)) * returns**2 / variance, alpha + gamma / 2)
        tomorrow = carried_sum(np.append(1.0, omega + shocks), beta)[1 + len(ticker) - days :]
        carried = min(alpha + gamma / 2 + beta, 1.0) ** np.arange(max(self.settings.horizons))
        daily = np.outer(tomorrow, carried) + omega * (np.cumsum(carried) - carried)
        total = np.cumsum(daily, axis=1)[:, np.array(self.settings.horizons) - 1]
        return np.sqrt(variance * total.clip(0) + LEAST_VARIANCE)[..., None] * student_quantiles(freedom)
