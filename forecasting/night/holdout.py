"""Each ticker's latest days, which training never fits: for trying new models, and for a first RMSE."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from forecasting.core import quantiles
from forecasting.core.arrays import Floats
from forecasting.inputs.features import TickerFeatures
from forecasting.models.distribution import prob_up
from forecasting.models.interface import Model
from forecasting.night.rows import can_forecast, is_sane


def outcomes(tickers: Sequence[TickerFeatures], days: int, horizons: Sequence[int]) -> Floats:
    """Log returns from the last `days` bars, [tickers, days, horizons]; NaN if not due or suspect."""
    return np.array([ticker.outcomes(horizons, -days) for ticker in tickers])


def holdout_rows(
    model: Model, tickers: Sequence[TickerFeatures], forecasts: Floats, horizons: Sequence[int]
) -> pd.DataFrame:
    """Forecasts [tickers, days, horizons, levels] from the last days, beside their outcomes."""
    days = forecasts.shape[1]
    actual = outcomes(tickers, days, horizons)
    published = is_sane(forecasts) & np.array([can_forecast(model, each)[-days:] for each in tickers])
    ticker, day, horizon = scored = np.nonzero(np.isfinite(actual) & published[..., None])
    blocks = [[each.blocks[name] for name in model.inputs] for each in tickers]
    hindsight = np.array(
        [np.any([b.known[-days:] & b.hindsight[-days:] for b in own], axis=0) for own in blocks]
    )
    return pd.DataFrame(
        {
            "symbol": pd.Index([each.symbol for each in tickers])[ticker],
            "model": model.name,
            "horizon": np.asarray(horizons)[horizon],
            "as_of": np.array([each.dates[-days:] for each in tickers], "datetime64[s]")[ticker, day],
            "last_close": np.array([each.history.close[-days:] for each in tickers])[ticker, day],
            "hindsight": hindsight[ticker, day],
            "actual_return": actual[scored],
            **dict(zip(quantiles.COLUMNS, forecasts[scored].T, strict=True)),
            "prob_up": prob_up(forecasts[scored]),
        }
    )
