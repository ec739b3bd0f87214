"""Search interest as the night of each trading day knew it, free of scale."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from forecasting.core.arrays import Array, Flags, Integers
from forecasting.core.calendars import DAY, Days
from forecasting.core.editions import EVENING, cutoffs
from forecasting.core.settings import Settings
from forecasting.inputs.block import DeferredRows, FeatureBlock
from forecasting.inputs.history import History
from forecasting.inputs.trends.data import DAILY_LAG, LONGEST_PERIOD, LOOKBACK, SearchInterest, Stretch

COLUMNS = ("trends_surprise", "trends_surprise_3d", "trends_level", "trends_age")

PLAIN_NAMES = {
    "trends_surprise": "Searches, last day",
    "trends_surprise_3d": "Searches, last 3 days",
    "trends_level": "Searches, last week",
    "trends_age": "Age of the search data",
}

_FEWEST_DAYS = 7
_NO_DAY = np.datetime64("NaT", "D")

Recent = NDArray[np.float32]


class _Nights(NamedTuple):
    """Each night reads the `LOOKBACK` days of `laid_out` that begin at its place in `firsts`."""

    laid_out: Recent
    firsts: Integers
    through: Days
    period_days: Integers


def trends_features(history: History, settings: Settings) -> FeatureBlock:
    bars = len(history)
    interest: SearchInterest | None = history.inputs.get("trends")
    if interest is None or not bars:
        values, never = np.zeros((bars, len(COLUMNS)), np.float32), np.zeros(bars, bool)
        return FeatureBlock(COLUMNS, values, never, never, {"trends_through": np.full(bars, _NO_DAY)})

    finished = _last_finished_day(history, settings)
    due = finished if settings.trends_hourly_tail else finished - DAILY_LAG * DAY
    before = np.searchsorted(history.dates, interest.nights[0]) if len(interest.nights) else bars
    early = _in_hindsight(interest.stretches, finished[:before], settings.trends_hourly_tail)
    later = _as_collected(interest, history.dates[before:])
    laid_out = np.concatenate([early.laid_out, later.laid_out])
    firsts = np.concatenate([early.firsts, later.firsts + len(early.laid_out)])
    through = np.concatenate([early.through, later.through])
    period_days = np.concatenate([early.period_days, later.period_days])

    def count_in_lookback(flags: Flags) -> Integers:
        so_far = np.append(0, np.cumsum(flags))
        return so_far[firsts + LOOKBACK] - so_far[firsts]

    age = (due - through).astype(np.int64).clip(0)
    known = ~np.isnat(through) & (age < settings.trends_max_age_days + period_days)
    known &= (count_in_lookback(np.isfinite(laid_out)) >= _FEWEST_DAYS) & (
        count_in_lookback(laid_out > 0) > 0
    )

    def work_out(nights: slice) -> Array:
        values, wanted = np.zeros((len(known[nights]), len(COLUMNS)), np.float32), known[nights]
        # One night is repeated and then dropped, as NumPy would round a lone night's sums differently.
        at = np.flatnonzero(wanted) + nights.start
        at = np.append(at, at[:1])
        values[wanted] = _columns(sliding_window_view(laid_out, LOOKBACK)[firsts[at]].T.copy(), age[at])[:-1]
        return values

    rows, hindsight = DeferredRows(bars, len(COLUMNS), work_out), known & (np.arange(bars) < before)
    return FeatureBlock(
        COLUMNS, rows, known, hindsight, {"trends_through": np.where(known, through, _NO_DAY)}
    )


def _columns(logs: Recent, age: NDArray[np.int64]) -> NDArray[np.floating[Any]]:
    """The last days against the four weeks before, each weekday against its own habit.

    Takes interest as [days, nights], so that sums over days run along whole rows, and overwrites it.
    """
    weight = np.isfinite(logs).astype(np.float32)
    np.fmax(logs, 0, out=logs)
    days_known, days_above_zero = weight.sum(axis=0), (logs > 0).sum(axis=0, dtype=np.uint8)
    logs *= days_known / logs.sum(axis=0)
    logs += np.float32(0.2)  # keeps a zero from being an abyss
    np.log(logs, out=logs)

    def average(values: Any, days: slice = slice(None)) -> Any:
        return np.einsum("dn,dn->n", values[days], weight[days]) / (
            weight[days].sum(axis=0) + np.float32(1e-6)
        )

    logs -= average(logs)
    logs *= weight
    weeks, weeks_known = (each.reshape(LOOKBACK // 7, 7, -1) for each in (logs, weight))
    habit = weeks[:-1].sum(axis=0) / (weeks_known[:-1].sum(axis=0) + np.float32(0.25))
    habit -= habit.mean(axis=0)
    # A term without a weekly habit shows one by chance, so the habit is shrunk (James and Stein, 1961).
    by_chance = average(np.square(weeks - habit).reshape(logs.shape)) / (len(weeks) - 1)
    weeks -= habit * (1 - by_chance / (habit.var(axis=0, ddof=1) + np.float32(1e-9))).clip(0)
    level = average(logs, slice(-31, -3))
    # Whole numbers up to 100 are never exact to better than a few percent.
    noise = 0.03 + np.sqrt(average((logs[-31:] - level) ** 2, slice(-31, -1)))
    trust = days_above_zero / (days_known + 3)  # few days or many zeros say little
    # A surprise is spent in days, a level in weeks.
    fresh, lasting = trust * 0.6**age, trust * 0.95**age
    columns = [
        fresh * (logs[-1] - level) / noise,
        fresh * (average(logs, slice(-3, None)) - level) / noise,
        lasting * 4 * average(logs, slice(-7, None)),
        np.minimum(age / 7, 2),
    ]
    return np.stack(columns, axis=1).clip(-6, 6)


def _as_collected(interest: SearchInterest, dates: Days) -> _Nights:
    snapshot = np.searchsorted(interest.nights, dates, side="right") - 1
    return _Nights(
        interest.recent.ravel(),
        snapshot * LOOKBACK,
        interest.through[snapshot],
        interest.period_days[snapshot],
    )


def _in_hindsight(stretches: tuple[Stretch, ...], finished: Days, hourly_tail: bool) -> _Nights:
    """For each night, the stretch with the freshest period that Google would have published by then."""
    padding = np.full(LOOKBACK, np.nan, np.float32)
    nothing = np.array([[-(10**6)], [-(10**6)], [LOOKBACK - 1], [1]])
    laid_out, choices, start = [padding], [nothing], LOOKBACK
    for stretch in stretches:
        days = stretch.first_day + np.arange(len(stretch.values)) * DAY
        present = np.isfinite(stretch.values)
        at = np.flatnonzero(present & (present.cumsum() >= _FEWEST_DAYS) & _ends_period(days, stretch))
        lag = 0 if hourly_tail and stretch.step == "day" else DAILY_LAG
        last = days[at].astype(np.int64)
        choices.append(
            np.stack([last + lag, last, start + at, np.full_like(at, LONGEST_PERIOD[stretch.step])])
        )
        laid_out += [stretch.values.astype(np.float32), padding]
        start += len(days) + LOOKBACK
    published, last, position, period_days = np.concatenate(choices, axis=1)
    by_merit = np.lexsort((-position, last))
    by_time = np.argsort(published[by_merit], kind="stable")
    best_so_far = by_merit[np.maximum.accumulate(by_time)]
    chosen = best_so_far[np.searchsorted(np.sort(published), finished.astype(np.int64), side="right") - 1]
    through = np.where(chosen > 0, last[chosen].astype("datetime64[D]"), _NO_DAY)
    return _Nights(np.concatenate(laid_out), position[chosen] - LOOKBACK + 1, through, period_days[chosen])


def _ends_period(days: Days, stretch: Stretch) -> NDArray[np.bool_]:
    if stretch.step == "month":
        return days.astype("datetime64[M]") != (days + DAY).astype("datetime64[M]")
    return np.arange(1, len(days) + 1) % LONGEST_PERIOD[stretch.step] == 0


def _last_finished_day(history: History, settings: Settings) -> Days:
    """The last whole UTC day at each evening's cut-off, and none after the day itself."""
    cutoff = cutoffs(history.calendar, history.dates, EVENING, settings)
    return np.minimum(cutoff.astype("datetime64[D]") - DAY, history.dates)
