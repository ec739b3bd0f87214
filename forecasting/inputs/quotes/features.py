"""The latest sound quote at each day's cut-off, and what it says."""

import numpy as np

from forecasting.core.arrays import Flags, Floats, Integers
from forecasting.core.calendars import HOUR, Days, Instants, get_calendar
from forecasting.core.editions import cutoffs
from forecasting.core.settings import Settings
from forecasting.inputs.block import DeferredRows, FeatureBlock
from forecasting.inputs.history import History
from forecasting.inputs.prices.measures import PriceMeasures
from forecasting.inputs.quotes.data import Quotes
from forecasting.inputs.rolling import Columns, block_of, lag

PLAIN_NAMES = {
    "quotes_fresh": "The quote is fresh",
    "quotes_news_is_out": "The quote reflects the news",
    "quotes_move": "Move since the close",
    "quotes_small": "Small move after hours",
    "quotes_small_early": "Small move before the open",
    "quotes_early": "Quoted before the open",
    "quotes_size": "Size of move since the close",
    "quotes_fall": "Fall since the close",
}

_EARLY_HOURS = 6  # before the open, from when a quote is of the coming session's news, not the last one's
_FRESH_HOURS = 2  # before the cut-off
_STRAY_BEYOND = 2.0  # daily deviations from the close and from the prints before it
_SMALL = 0.7  # daily deviations, up to which a move after hours is as much noise as news
_LARGEST = 40.0  # a true move is not clipped as other columns are: it is the forecast


def quotes_features(history: History, prices: PriceMeasures, settings: Settings) -> FeatureBlock:
    quotes: Quotes | None = history.inputs.get("quotes")
    if quotes is None or not len(quotes.at):
        return _block(history, prices.quiet.scale, None, None, settings)
    cutoff = np.minimum(cutoffs(history.calendar, history.dates, history.edition, settings), history.now)
    return _block(
        history, prices.quiet.scale, sound(quotes, history.dates, prices.quiet.scale), cutoff, settings
    )


def sound(quotes: Quotes, dates: Days, scale: Floats) -> Quotes:
    """Without stray prints. A large move counts from its second print, so no print depends on a later one."""
    near = _STRAY_BEYOND * scale[(np.searchsorted(dates, quotes.day, side="right") - 1).clip(0)]
    keep, days = np.abs(quotes.move) <= near, quotes.day.astype(float)
    for back in (1, 2):
        earlier = np.where(lag(days, back) == days, lag(quotes.move, back), np.nan)
        keep |= np.abs(quotes.move - earlier) <= near + 0.5 * np.abs(earlier)  # news takes hours to price
    return quotes[keep]


def latest(quotes: Quotes, dates: Days, cutoff: Instants) -> Integers:
    """Each day's last entry by its cut-off, or -1."""
    at = np.searchsorted(quotes.counts_from, cutoff, side="right") - 1
    return np.where(quotes.day[at] == dates, at, -1) if len(quotes.at) else at


def _block(
    history: History, scale: Floats, quotes: Quotes | None, cutoff: Instants | None, settings: Settings
) -> FeatureBlock:
    bars = len(history)
    move, age, to_open = np.zeros((3, bars))
    known, hindsight = np.zeros((2, bars), bool)
    quoted_at = np.full(bars, np.datetime64("NaT", "s"))
    if quotes is not None and cutoff is not None and len(quotes.at):
        at = latest(quotes, history.dates, cutoff)
        known, deadline = at >= 0, get_calendar(history.calendar).live_deadline(history.dates)
        move, quoted_at = np.where(known, quotes.move[at], 0), np.where(known, quotes.at[at], quoted_at)
        age, to_open = (cutoff - quotes.at[at]) / HOUR, (deadline - quotes.at[at]) / HOUR
        hindsight = known & (quotes.stored_at[at] > deadline)
    scaled, is_early, is_fresh = move / scale, to_open <= _EARLY_HOURS, age <= _FRESH_HOURS

    def of(days: slice) -> FeatureBlock:
        columns = _columns(scaled[days], is_early[days], is_fresh[days], settings.horizons)
        return block_of(columns, known[days], hindsight[days], _LARGEST)

    names = of(slice(0)).columns
    recorded = {"quote": np.where(known, history.close * np.exp(move), np.nan), "quoted_at": quoted_at}
    return FeatureBlock(
        names, DeferredRows(bars, len(names), lambda days: of(days).values), known, hindsight, recorded
    )


def _columns(move: Floats, is_early: Flags, is_fresh: Flags, horizons: tuple[int, ...]) -> Columns:
    """They read only the last quote, which is all that a night fetches. History holds more."""
    small = move / (1 + (move / _SMALL) ** 2)
    columns = {
        "quotes_fresh@1": 1.0 * is_fresh,
        "quotes_news_is_out@1": np.maximum(is_early, -np.expm1(-(move**2))),
    }
    for days in horizons:
        # A forecast is in units of the root of its horizon, and the night is one part in `days` of it.
        columns[f"quotes_move@{days}"] = move / days**0.5
        columns[f"quotes_small@{days}"] = small * ~is_early / days**0.5
        columns[f"quotes_small_early@{days}"] = small * is_early / days**0.5
        columns[f"quotes_early@{days}"] = is_early / days
        columns[f"quotes_size@{days}"] = np.log1p(np.abs(move)) / days**0.5
        columns[f"quotes_fall@{days}"] = np.log1p(np.maximum(-move, 0)) / days**0.5
    return columns
