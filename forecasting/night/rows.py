"""From a model's quantiles of the log return to checked rows of `predictions`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forecasting.core import quantiles
from forecasting.core.arrays import Floats
from forecasting.core.calendars import get_calendar
from forecasting.inputs.features import TickerFeatures
from forecasting.inputs.history import History
from forecasting.models.distribution import prob_up
from forecasting.models.interface import Model
from forecasting.night.versions import Version

_WIDEST_TAIL, _FARTHEST_MEDIAN = np.log(1000), np.log(2)
_RECENT_DAYS, _USUAL_DAYS, _TURBULENT_RATIO = 20, 240, 1.25


def is_sane(forecasts: Floats) -> NDArray[np.bool_]:
    """Whether each day's forecasts [..., horizons, levels] are in order, and neither absurd nor certain."""
    return (
        (np.abs(forecasts) < _WIDEST_TAIL).all(axis=-1)
        & (np.abs(forecasts[..., quantiles.MEDIAN]) < _FARTHEST_MEDIAN)
        & (forecasts[..., 1:] >= forecasts[..., :-1]).all(axis=-1)
        & (forecasts[..., -1] > forecasts[..., 0])
    ).all(axis=-1)


def can_forecast(model: Model, ticker: TickerFeatures) -> NDArray[np.bool_]:
    """Whether each bar has all the inputs that the model cannot do without."""
    return np.all([np.ones(len(ticker), bool), *(ticker.blocks[name].known for name in model.needs)], axis=0)


@dataclass(frozen=True)
class Forecast:
    """One model version's forecasts for one ticker, from some of its bars."""

    ticker: TickerFeatures
    bars: NDArray[np.intp]
    returns: Floats
    """[bars, horizons, levels]"""


def prediction_rows(
    model: Model, version: Version, forecasts: Sequence[Forecast], horizons: Sequence[int]
) -> pd.DataFrame:
    """All columns but those that the moment of writing decides, and the `deadline` for being live."""
    parts = [_by_day(model, version, forecast) for forecast in forecasts]
    by_day = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    targets = [
        get_calendar(each.ticker.history.calendar).after(
            each.ticker.dates[each.bars, None], np.array(horizons)
        )
        for each in forecasts
    ]
    rows = pd.DataFrame({name: np.repeat(values, len(horizons)) for name, values in by_day.items()})
    returns = np.concatenate([forecast.returns for forecast in forecasts]).reshape(len(rows), -1)
    prices = rows["last_close"].to_numpy()[:, None] * np.exp(returns)
    return rows.assign(
        model=model.name,
        model_version_id=version.id,
        horizon=np.tile(horizons, len(rows) // len(horizons)),
        target_date=np.concatenate(targets).ravel().astype("datetime64[s]"),
        predicted_close=prices[:, quantiles.MEDIAN],
        prob_up=prob_up(returns),
        inputs=_array_literals(model.inputs)[rows["inputs"]],
        hindsight=_array_literals((*model.inputs, "weights"))[rows["hindsight"]],
        **dict(zip(quantiles.COLUMNS, prices.T, strict=True)),
    )


def _by_day(model: Model, version: Version, forecast: Forecast) -> dict[str, np.ndarray]:
    ticker, bars = forecast.ticker, forecast.bars
    days = ticker.dates[bars]
    had = {name: ticker.blocks[name].known[bars] for name in model.inputs}
    hindsight = [had[name] & ticker.blocks[name].hindsight[bars] for name in model.inputs]
    hindsight.append((days < np.datetime64(version.trained_through)) & (not model.is_baseline))
    recorded = {
        column: values[bars].astype("datetime64[s]" if values.dtype.kind == "M" else values.dtype)
        for name in model.inputs
        for column, values in ticker.blocks[name].recorded.items()
    }
    return {
        "symbol": np.full(len(bars), ticker.symbol, object),
        "as_of": days.astype("datetime64[s]"),
        "deadline": get_calendar(ticker.history.calendar).live_deadline(days),
        "last_close": ticker.history.close[bars],
        "inputs": _bits(list(had.values())),
        "hindsight": _bits(hindsight),
        **recorded,
        "turbulent": turbulent(ticker.history, bars),
    }


def _bits(flags: Sequence[NDArray[np.bool_]]) -> NDArray[np.int64]:
    return (1 << np.arange(len(flags))) @ np.array(flags)


def _array_literals(names: Sequence[str]) -> pd.Index:
    """Postgres's literal for every subset of the names, indexed by its bits."""
    subsets = ([name for at, name in enumerate(names) if bits >> at & 1] for bits in range(1 << len(names)))
    return pd.Index(["{" + ",".join(subset) + "}" for subset in subsets])


def turbulent(history: History, bars: NDArray[np.intp]) -> NDArray[np.bool_]:
    """For bars in ascending order. False for those without a year behind them."""
    first = max(bars[0] - _USUAL_DAYS, 0)
    span = slice(first, bars[-1] + 1)
    moved = np.append(
        0, np.cumsum(np.abs(np.diff(np.log(history.adj_close[span]))) * ~history.suspect[span][1:])
    )
    recent, usual = (
        (moved[bars - first] - moved[np.maximum(bars - first - days, 0)]) / days
        for days in (_RECENT_DAYS, _USUAL_DAYS)
    )
    return (bars >= _USUAL_DAYS) & (recent > _TURBULENT_RATIO * usual)
