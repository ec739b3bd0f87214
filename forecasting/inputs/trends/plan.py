"""Which ranges to ask Google Trends for. The step of an answer follows from the length of its range."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from forecasting.inputs.trends.rebuild import rebuild
from forecasting.inputs.trends.windows import Window, day_number

DAILY_DAYS, WEEKLY_DAYS = 266, 1885
"""The longest ranges asked for: a few days under those at which Google's step grows."""

OVERLAP = 60
_WEEKLY_OVERLAP = 91
_TOP_UP_OVERLAP = 90
_LEAST_OVERLAP = 14
_NOT_WORTH_A_REQUEST = 7
_LEAST_TYPICAL_SHARE = 0.15  # of the peak; below it, rounding to whole numbers costs accuracy


@dataclass(frozen=True)
class Span:
    """Both ends included."""

    first: date
    last: date

    @classmethod
    def ending(cls, last: date, days: int, floor: date = date.min) -> Span:
        return cls(max(last - timedelta(days - 1), floor), last)

    def __str__(self) -> str:
        """As Google takes it."""
        return f"{self.first} {self.last}"


def top_up(today: date, last_daily: date | None) -> Span | None:
    """The one request that continues the stored days; None if they are too old for that, or absent."""
    longest = Span.ending(today, DAILY_DAYS)
    if last_daily is None or last_daily - timedelta(_LEAST_OVERLAP) < longest.first:
        return None
    return Span(max(longest.first, last_daily - timedelta(_TOP_UP_OVERLAP)), today)


def older_window(reached: date, start: date, ranges: int = 1) -> Span | None:
    """The next daily window back from the day `reached`; None once history goes back to `start`."""
    if (reached - start).days <= _NOT_WORTH_A_REQUEST:
        return None
    days = min(max((reached - start).days + OVERLAP, DAILY_DAYS), ranges * DAILY_DAYS)
    days += -days % math.ceil(days / DAILY_DAYS)  # ranges of one query are equally long
    return Span.ending(max(reached + timedelta(OVERLAP - 1), start + timedelta(days - 1)), days)


def daily_ranges(window: Span) -> list[Span]:
    """A window as ranges that are short enough to be answered by day, newest first."""
    days = (window.last - window.first).days + 1
    length = days // math.ceil(days / DAILY_DAYS)
    return [Span.ending(window.last - timedelta(back), length) for back in range(0, days, length)]


def widest_older_window(reached: date, start: date, weekly: Sequence[Window], most: int) -> Span | None:
    """As many ranges as can share a scale: by the weekly series, no peak would flatten one of them."""
    if weekly and most > 1:
        level = rebuild(weekly)
        known = np.isfinite(level.interest)
        days, values = level.first + np.flatnonzero(known), level.interest[known]
        for ranges in range(most, 1, -1):
            if (window := older_window(reached, start, ranges)) is None:
                return None
            parts = [
                values[(days >= day_number(part.first)) & (days <= day_number(part.last))]
                for part in daily_ranges(window)
            ]
            if all(map(len, parts)):
                typical, peak = min(np.median(part) for part in parts), np.concatenate(parts).max()
                if typical > _LEAST_TYPICAL_SHARE * peak:
                    return window
    return older_window(reached, start)


def reached_through(reached: date, stored: Sequence[Span]) -> date:
    """How much further back windows that are already stored carry on from the day `reached`."""
    for span in sorted(stored, key=lambda span: span.last, reverse=True):
        if span.last >= reached + timedelta(_LEAST_OVERLAP):
            reached = min(reached, span.first)
    return reached


def anchors(start: date, today: date) -> list[Span]:
    """Weekly ranges that hold the daily windows together, newest first."""
    days = (today - start).days + 1
    if days <= 2 * DAILY_DAYS - OVERLAP:
        return []
    count = math.ceil((days - _WEEKLY_OVERLAP) / (WEEKLY_DAYS - _WEEKLY_OVERLAP))
    stride = math.ceil((days - _WEEKLY_OVERLAP) / count)
    return [
        Span.ending(today - timedelta(number * stride), stride + _WEEKLY_OVERLAP, start)
        for number in range(count)
    ]


def missing_anchor(window: Span, start: date, today: date, stored: Sequence[Span]) -> Span | None:
    """The weekly range to fetch before this daily window, unless stored ones cover its start."""
    day = max(window.first, start) + timedelta(7)  # answers begin with a whole week
    if any(span.first <= day <= span.last for span in stored):
        return None
    return next((span for span in anchors(start, today) if span.first <= day <= span.last), None)
