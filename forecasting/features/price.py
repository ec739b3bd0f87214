"""What prices, volume and the trading calendar say about the coming moves."""

import numpy as np

from forecasting.calendars import get_calendar
from forecasting.features.block import FeatureBlock
from forecasting.features.indicators import indicator_columns
from forecasting.features.moves import LEAST_VARIANCE, Moves
from forecasting.features.series import Columns, block_of, ewm, trailing_sum
from forecasting.inputs.history import Floats, History
from forecasting.settings import Settings


def price_features(history: History, moves: Moves, settings: Settings) -> FeatureBlock:
    columns = _direction(moves) | _volatility(moves) | _volume(moves) | _calendar(history)
    columns |= indicator_columns(history, moves, settings)
    return block_of(columns, np.ones(len(history), bool), np.zeros(len(history), bool))


def _direction(moves: Moves) -> Columns:
    return {
        "return_today": moves.returns / moves.scale,
        "return_5": trailing_sum(moves.returns, 5) / (moves.scale * 5**0.5),
        "return_20": trailing_sum(moves.returns, 20) / (moves.scale * 20**0.5),
    }


def _volatility(moves: Moves) -> Columns:
    def over_scale(variance: Floats) -> Floats:
        return np.log(variance / moves.scale**2 + 0.02 + LEAST_VARIANCE)

    return {
        "volatility_today": over_scale(moves.variance),
        "volatility_3": over_scale(ewm(moves.variance, 3)),
        "volatility_22": over_scale(ewm(moves.returns**2, 22)),
        "volatility_120": over_scale(1.6 * ewm(np.abs(moves.returns), 120) ** 2),
    }


def _volume(moves: Moves) -> Columns:
    return {"volume_today": 2 * moves.volume_surprise}


def _calendar(history: History) -> Columns:
    following = get_calendar(history.calendar).after(history.dates)
    return {"calendar_closed_days": np.log((following - history.dates).astype(float))}
