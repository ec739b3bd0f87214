"""Trading days and closing times. Days are `datetime64[D]`; instants are `datetime64[s]` in UTC."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import exchange_calendars
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forecasting.core.errors import UsageError

Days = NDArray[np.datetime64]
Instants = NDArray[np.datetime64]

WEEKDAYS = "weekdays"
"""The calendar of a market without one of its own; `weekdays/Asia/Dubai` also names its zone."""
CURRENCIES = "FX"
"""Weekdays on which the daily close is taken as the day begins, as Yahoo takes a currency's."""
FUTURES = "CMES"
DAY, HOUR = np.timedelta64(1, "D"), np.timedelta64(3600, "s")
SAME_SESSION = HOUR
"""Markets that close within this of each other answer the same news."""

_FIRST_DAY, _LAST_DAY = np.datetime64("1950-01-01"), np.datetime64("2060-12-31")
_EXACT_FROM = np.datetime64("1990-01-01")  # older holidays cost time, and stored bars are the truth there
_GRACE_WHEN_NEVER_SHUT = np.timedelta64(3, "h")
_MONDAY_TO_FRIDAY, _SUNDAY_TO_THURSDAY = "1111100", "1111001"
_TRADING_ON_SUNDAY = {
    "Africa/Cairo",
    *(f"Asia/{place}" for place in ("Amman", "Bahrain", "Dhaka", "Kuwait", "Muscat", "Qatar", "Riyadh")),
}
_YEARS_OF_A_FIXED_HOLIDAY = 8


def instant(moment: datetime) -> np.datetime64:
    return np.datetime64(moment.astimezone(UTC).replace(tzinfo=None), "s")


@dataclass(frozen=True, eq=False)
class TradingCalendar:
    """Methods that take days accept one or an array, and answer in kind."""

    name: str
    zone: ZoneInfo
    days: Days
    opens: Instants
    closes: Instants
    holidays_through: np.datetime64 | None = None
    """The last day whose holidays are published; None for a calendar that has no holidays."""

    @property
    def usual_close(self) -> np.datetime64:
        """On a day when every market traded, for telling which closes first."""
        return self.close(np.datetime64("2025-06-11"))

    def between(self, first: date | np.datetime64, last: date | np.datetime64) -> Days:
        """Trading days from `first` to `last`, both included."""
        return self.days[(self.days >= np.array(first, "M8[D]")) & (self.days <= np.array(last, "M8[D]"))]

    def count(self, after: date | np.datetime64, through: date | np.datetime64) -> int:
        """How many trading days come later than `after` and no later than `through`."""
        return max(int(self._position(through) - self._position(after)), 0)

    def after(self, days: Any, count: Any = 1) -> Any:
        """The `count`-th trading day after each day, which need not be a trading day itself."""
        return self.days[self._position(days) + count]

    def close(self, days: Any) -> Any:
        """When each day closes; for a day that does not trade, the last close before it."""
        return self.closes[self._position(days)]

    def live_deadline(self, days: Any) -> Any:
        """Until when a forecast from each day is `live`: the next open, or three hours on if never shut."""
        position = self._position(days)
        if self.name == CURRENCIES:  # the next close is already known when this day's bar is final
            return self.closes[position]
        return np.maximum(self.opens[position + 1], self.closes[position] + _GRACE_WHEN_NEVER_SHUT)

    def first_close_after(self, instants: Any) -> Any:
        """The trading day whose close first reflects something published at each instant."""
        return self.days[np.searchsorted(self.closes, instants, side="right")]

    def last_closed(self, now: datetime) -> date:
        """The latest trading day that had closed at `now`."""
        return self.days[np.searchsorted(self.closes, instant(now), side="right") - 1].item()

    def is_open(self, moment: np.datetime64) -> bool:
        return bool(self.opens[np.searchsorted(self.closes, moment, side="right")] <= moment)

    def _position(self, days: Any) -> Any:
        numbers = np.asarray(days, "datetime64[D]").view(np.int64)  # they compare twice as fast as dates
        return np.maximum(self.days.view(np.int64).searchsorted(numbers, side="right"), 1) - 1


@cache
def get_calendar(name: str) -> TradingCalendar:
    """The calendar for a market code such as XNYS, `24/7`, `24/5`, `FX` or `weekdays[/zone]`."""
    kind, _, zone = name.partition("/")
    if kind == WEEKDAYS and (not zone or zone in available_timezones()):
        week = _SUNDAY_TO_THURSDAY if zone in _TRADING_ON_SUNDAY else _MONDAY_TO_FRIDAY
        return _regular(name, ZoneInfo(zone or "UTC"), week, 9 * HOUR, 18 * HOUR)
    if name in ("24/7", "24/5", CURRENCIES):
        return _regular(
            name, ZoneInfo("UTC"), "1111111" if name == "24/7" else _MONDAY_TO_FRIDAY, 0 * HOUR, 24 * HOUR
        )
    if name not in exchange_calendars.get_calendar_names():
        raise UsageError(
            f"Unknown calendar '{name}': use a market code such as XNYS, 24/7, 24/5, FX or weekdays"
        )
    return _exchange(name)


def _regular(
    name: str, zone: ZoneInfo, weekmask: str, opens_at: np.timedelta64, closes_at: np.timedelta64
) -> TradingCalendar:
    days = np.arange(_FIRST_DAY, _LAST_DAY, DAY)
    days = days[np.is_busday(days, weekmask)]

    def in_utc(offset: np.timedelta64) -> Instants:
        local = pd.DatetimeIndex(days + offset)
        first_of_two = np.ones(len(local), bool)
        return _instants(local.tz_localize(zone, ambiguous=first_of_two, nonexistent="shift_forward"))

    return TradingCalendar(name, zone, days, in_utc(opens_at), in_utc(closes_at))


def _exchange(name: str) -> TradingCalendar:
    """The exchange's own days as far as they are published. Beyond, its week less its fixed holidays."""
    # Its class gives the bounds. `exchange_calendars.get_calendar` would build it once more to learn them.
    wanted = exchange_calendars.resolve_alias(name)
    kind = next(each for each in _subclasses(exchange_calendars.ExchangeCalendar) if each.name == wanted)
    horizon = pd.Timestamp(datetime.now(UTC).year + 2, 12, 31)
    first = max(pd.Timestamp(_EXACT_FROM), kind.bound_min() or pd.Timestamp(_EXACT_FROM))
    last = min(horizon, kind.bound_max() or horizon)
    exact = kind(start=first, end=last)
    days = exact.sessions.to_numpy("datetime64[D]")
    opens_at, closes_at = (
        np.timedelta64(times[-1][1].hour * 3600 + times[-1][1].minute * 60, "s")
        for times in (exact.open_times, exact.close_times)
    )
    plain = _regular(name, exact.tz, exact.weekmask, opens_at + exact.open_offset * DAY, closes_at)
    before, beyond = plain.days < first, plain.days > last
    recent = ~beyond & (plain.days > last - pd.DateOffset(years=_YEARS_OF_A_FIXED_HOLIDAY))
    stamps = pd.DatetimeIndex(plain.days)
    date_in_year = np.asarray(100 * stamps.month + stamps.day)
    beyond &= np.isin(date_in_year, date_in_year[recent & np.isin(plain.days, days)])

    def extended(known: Any, guessed: Any) -> Any:
        return np.concatenate([guessed[before], known, guessed[beyond]])

    return replace(
        plain,
        days=extended(days, plain.days),
        opens=extended(_instants(exact.opens), plain.opens),
        closes=extended(_instants(exact.closes), plain.closes),
        holidays_through=np.datetime64(last.date()),
    )


def _subclasses(parent: Any) -> Iterator[Any]:
    for child in parent.__subclasses__():
        yield child
        yield from _subclasses(child)


def _instants(moments: Any) -> Instants:
    return pd.DatetimeIndex(moments).tz_convert(None).to_numpy("datetime64[s]")
