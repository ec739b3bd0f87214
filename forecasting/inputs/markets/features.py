"""The outlook for a ticker's market, times the ticker's own sensitivity to it."""

import numpy as np

from forecasting.core.arrays import Floats
from forecasting.core.settings import Settings
from forecasting.inputs.block import FeatureBlock
from forecasting.inputs.history import History
from forecasting.inputs.markets.outlook import HALF_LIFE, outlook_for
from forecasting.inputs.prices.measures import PriceMeasures
from forecasting.inputs.rolling import Columns, block_of, decayed_sum, ewm, known_or, lag

PLAIN_NAMES = {
    "markets_move": "Other markets' move",
    "markets_by_beta": "Other markets' move, by beta",
    "markets_explained": "Pull of other markets",
    "markets_size": "Size of other markets' move",
    "markets_fall": "Fall in other markets",
}

_BETA_HALF_LIFE = 120  # a beta is measured well in half a year
_PRIOR_DAYS = 30  # on which a sensitivity is taken to be 1


def markets_features(history: History, prices: PriceMeasures, settings: Settings) -> FeatureBlock:
    scale, own = prices.quiet.scale, prices.moves.returns
    known = np.zeros(len(history), bool)
    move = by_beta = explained = np.zeros(len(history))
    if (markets := history.inputs.get("markets")) is not None:
        outlook = outlook_for(history, markets, settings)
        at = np.searchsorted(outlook.days, history.dates).clip(max=len(outlook.days) - 1)
        is_listed = outlook.days[at] == history.dates
        if (known := is_listed & outlook.known[at]).any():
            expected, home = outlook.expected[at] * known, np.where(is_listed, outlook.returns[at], np.nan)
            # Two measures of one thing: how it has followed the outlook, and how it moves with its index.
            move = expected / scale * _slope(own, lag(expected), lag(scale), HALF_LIFE)
            by_beta = expected / scale * _slope(own, home, lag(scale), _BETA_HALF_LIFE)
            explained = known_or(ewm(np.where(known, by_beta**2, np.nan), _BETA_HALF_LIFE), 0.0)
    columns: Columns = {}
    for days in settings.horizons:
        columns[f"markets_move@{days}"] = move / days**0.5
        columns[f"markets_by_beta@{days}"] = (by_beta - move) / days**0.5
        columns[f"markets_explained@{days}"] = explained / days
        columns[f"markets_size@{days}"] = (np.abs(by_beta) - 0.75 * np.sqrt(explained)) / days**0.5
        columns[f"markets_fall@{days}"] = -np.tanh(by_beta) / days**0.5
    return block_of(columns, known, np.zeros(len(history), bool))


def _slope(returns: Floats, regressor: Floats, scale: Floats, halflife: float) -> Floats:
    """Through the origin, on the days so far. In units of the scale and clipped, so no one day decides."""
    y, x = returns / scale, regressor / scale
    usable = np.isfinite(y) & np.isfinite(x) & (x != 0)
    y, x = (np.where(usable, each, 0.0).clip(-4, 4) for each in (y, x))
    products, squares, days = decayed_sum(np.stack([x * y, x * x, usable]), halflife)
    prior = _PRIOR_DAYS * squares / np.maximum(days, 1) + 1e-12
    return (products + prior) / (squares + prior)
