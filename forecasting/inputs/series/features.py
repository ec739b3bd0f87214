"""A series as the night of each trading day knew it."""

import numpy as np

from forecasting.core.arrays import Floats, Integers
from forecasting.core.calendars import CURRENCIES, DAY, Instants, get_calendar
from forecasting.core.editions import EVENING, cutoffs
from forecasting.core.settings import Settings
from forecasting.inputs.block import FeatureBlock
from forecasting.inputs.history import History
from forecasting.inputs.rolling import block_of
from forecasting.inputs.series.columns import COLUMNS, scale_free
from forecasting.inputs.series.data import Series
from forecasting.inputs.series.timing import first_bars, last_days, spacings

FEWEST_VALUES = 12

_DAYS_OF_GRACE = 7
_NEWS_LEFT_AFTER_A_DAY = 0.5


def series_features(name: str, series: Series, history: History, settings: Settings) -> FeatureBlock:
    key = (
        name,
        history.calendar,
        history.dates.tobytes(),
        history.now,
        settings.schedule_timezone,
        settings.close_margin_minutes,
    )
    if key not in series.blocks:
        series.blocks[key] = _block(name, series, history, settings)
    return series.blocks[key]


def _block(name: str, series: Series, history: History, settings: Settings) -> FeatureBlock:
    names, bars = [f"{name}_{column}" for column in COLUMNS], history.dates
    if len(series.first) < FEWEST_VALUES:
        never = np.zeros(len(bars), bool)
        return block_of(dict.fromkeys(names, np.zeros(len(bars))), never, never)
    dates, moments = series.first["date"], _moments(history, settings)
    spacing = spacings(dates)
    ends = dates if series.stamp == "end" else last_days(dates, spacing)
    arrivals = first_bars(ends, series.known_at, bars, moments)
    latest = (np.cumsum(np.bincount(arrivals, minlength=len(bars)))[: len(bars)] - 1).clip(0)
    known = latest >= FEWEST_VALUES - 1
    known &= bars - ends[latest] <= (2 * spacing[latest] + _DAYS_OF_GRACE) * DAY
    values = _as_revised(series, latest, moments)
    values[1:] *= _NEWS_LEFT_AFTER_A_DAY ** (np.arange(len(bars)) - arrivals[latest]).clip(0, 30)
    stored_by = np.maximum.accumulate(series.first["stored_at"])[latest]
    hindsight = known & (stored_by > get_calendar(history.calendar).live_deadline(bars))
    return block_of(dict(zip(names, values, strict=True)), known, hindsight)


def _moments(history: History, settings: Settings) -> Instants:
    """What is published later than these is unknown to each bar's forecast."""
    if history.calendar == CURRENCIES:  # its close is taken as the day begins, and the day is the outcome
        return history.dates.astype("M8[s]")
    return np.minimum(cutoffs(history.calendar, history.dates, EVENING, settings), history.now)


def _as_revised(series: Series, latest: Integers, moments: Instants) -> Floats:
    """[columns, bars]: those of each bar's latest value, with the revisions that had been stored by then."""
    columns, values = series.unrevised_columns[:, latest], series.first["value"].copy()
    revised = np.searchsorted(series.first["date"], series.revisions["date"])
    arrivals = np.searchsorted(moments, series.revisions["stored_at"])
    starts = np.unique(arrivals[arrivals < len(latest)])
    for start, end in zip(starts, [*starts[1:], len(latest)], strict=False):
        values[revised[arrivals == start]] = series.revisions["value"][arrivals == start]
        columns[:, start:end] = scale_free(values)[:, latest[start:end]]
    return columns
