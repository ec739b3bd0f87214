"""Dates and times as they are written, without guessing between day and month."""

from dataclasses import dataclass
from typing import cast
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from forecasting.core.arrays import Flags
from forecasting.files.options import DateOrder
from forecasting.files.table import Column

Moments = NDArray[np.datetime64]

_CLOCK = (
    r"(?P<hour>\d\d?)(?::?(?P<minute>[0-5]\d)(?::?(?P<second>[0-5]\d)(?:[.,]\d+)?)?)? ?(?P<half>[AP]M)?"
    r" ?(?P<zone>Z|(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?|[A-Z]{2,4})?"
)
_DAY_AND_CLOCK = (
    r"^(?P<day>.*?)(?:(?P<last>\d)T(?P<iso>\d.*)|,? (?:AT )?(?P<clock>\d\d?(?::\d\d| ?[AP]M).*))?$"
)
_WORDS_AROUND = r"^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? |[日.]$"
_ZONE_HOURS = {
    "Z": 0,
    "UTC": 0,
    "GMT": 0,
    "EST": -5,
    "EDT": -4,
    "PST": -8,
    "PDT": -7,
    "CET": 1,
    "CEST": 2,
    "JST": 9,
}
_CLEAR_FORMATS = ("%Y-%m-%d", "%d-%b-%Y", "%b-%d-%Y", "%Y-%b-%d", "%d-%b-%y", "%b-%d-%y")
_ORDERS: dict[DateOrder, str] = {"dmy": "%d-%m-%Y", "mdy": "%m-%d-%Y", "ymd": "%Y-%m-%d"}
_SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "s")
_EARLIEST, _LATEST = np.datetime64("1800-01-01"), np.datetime64("2060-01-01")


@dataclass(frozen=True)
class Stamps:
    written: Moments
    """Day and time as the file has them, in seconds; midnight where it gives no time."""
    offsets: NDArray[np.float64]
    """Seconds ahead of UTC; NaN where the file gives no zone."""

    def __getitem__(self, rows: Flags | NDArray[np.intp]) -> Stamps:
        return Stamps(self.written[rows], self.offsets[rows])

    @property
    def days(self) -> Moments:
        return self.written.astype("datetime64[D]").astype("datetime64[s]")

    @property
    def timed(self) -> Flags:
        """Midnight does not count: it is how programs write a day."""
        return self.written != self.days

    def utc(self, zone: ZoneInfo | str | None) -> Moments:
        """The instants. Those without a zone of their own are in `zone`, or else NaT."""
        instants = self.written - self.offsets.astype("timedelta64[s]")
        if zone is None:
            return instants
        later_of_two = np.zeros(len(instants), bool)
        assumed = pd.DatetimeIndex(self.written).tz_localize(zone, later_of_two, "shift_forward")
        return np.where(np.isnat(instants), assumed.tz_convert(None).to_numpy("datetime64[s]"), instants)

    def local(self, zone: ZoneInfo) -> Moments:
        """The time on the clocks of `zone`. Plain days, and times without a zone, stay as written."""
        there = pd.DatetimeIndex(self.utc(zone), tz="UTC").tz_convert(zone).tz_localize(None)
        return np.where(self.timed, there.to_numpy("datetime64[s]"), self.written)


def read_dates(column: Column, order: DateOrder | None, *, months: bool = False) -> Stamps:
    """Every cell as a date, with its time and zone if it has them. With `months`, 2024-01 is one too."""
    try:
        days = column.cells.cast(pa.date32()).to_numpy(zero_copy_only=False)
        stamps = Stamps(days.astype("datetime64[s]"), np.full(len(days), np.nan))
    except pa.ArrowInvalid:
        stamps = _read_any(column, order, months)
    if (wrong := np.isnat(stamps.written)).any():
        raise column.fault(wrong, "is not a date: write it as 2024-01-31")
    if (wrong := (stamps.written < _EARLIEST) | (stamps.written >= _LATEST)).any():
        raise column.fault(wrong, "is not a date between 1800 and 2059")
    return stamps


def read_clocks(cells: pa.Array) -> tuple[NDArray[np.timedelta64], NDArray[np.float64]]:
    """Times of day (NaT for anything else) and their offsets from UTC."""
    clocks = pc.ascii_upper(cells.fill_null("")).dictionary_encode()
    parts = pd.Series(clocks.dictionary, dtype="str").str.extract(f"^{_CLOCK}$")
    hour, minute, second = (parts[name].astype(float) for name in ("hour", "minute", "second"))
    hour = hour.where(parts["half"].isna() | (hour > 12), hour % 12 + 12 * (parts["half"] == "PM"))
    seconds = hour.where(hour < 24) * 3600 + minute.fillna(0) * 60 + second.fillna(0)
    shift = parts["zone"].str.extract(r"([-+])(\d\d??):?(\d\d)?$")
    offsets: pd.Series = (shift[1].astype(float) * 3600 + shift[2].astype(float).fillna(0) * 60) * np.where(
        shift[0] == "-", -1, 1
    )
    offsets = offsets.fillna(parts["zone"].map(_ZONE_HOURS).astype(float) * 3600)
    rows = clocks.indices.to_numpy()
    return seconds.to_numpy().astype("timedelta64[s]")[rows], offsets.to_numpy()[rows]


def _read_any(column: Column, order: DateOrder | None, months: bool) -> Stamps:
    cells = pc.ascii_upper(pc.utf8_normalize(column.cells, "NFKC"))
    parts = pc.extract_regex(pc.replace_substring_regex(cells, r"\s+", " "), _DAY_AND_CLOCK)
    day = pc.binary_join_element_wise(parts.field("day"), parts.field("last"), "")
    clock = pc.binary_join_element_wise(parts.field("iso"), parts.field("clock"), "")
    times, offsets = read_clocks(pc.if_else(pc.equal(clock, ""), "0", clock))
    text = pd.Series(day, dtype="str")

    number = (
        text.where(text.str.fullmatch(r"\d{5}(\.\d+)?|\d{9,10}(\.0)?|\d{12,13}")).astype(float).to_numpy()
    )
    serial = _SPREADSHEET_EPOCH + np.round(number * 86400).astype("timedelta64[s]")
    unix = np.where(number < 1e11, number, number // 1000).astype("datetime64[s]")
    days: Moments = np.where(number < 1e5, serial, unix)
    words = np.isnan(number)
    days[words] = _read_days(text[words], column, order, months)
    return Stamps(days + times, np.where(number >= 1e5, 0, offsets))


def _read_days(text: pd.Series, column: Column, order: DateOrder | None, months: bool) -> Moments:
    dotted = text.str.fullmatch(r"\d\d?\. ?\d\d?\. ?\d{4}\.?")
    for pattern, tidy in (
        (_WORDS_AROUND, ""),
        (r"(\d)(?:ST|ND|RD|TH)\b", r"\1"),
        (r"^(\d{4})(\d\d)(\d\d)(?:\.0)?$", r"\1-\2-\3"),
        (r"(JAN|FEB|MAR|APR|JUN|JUL|AUG|SEP|OCT|NOV|DEC)[A-Z]*", r"\1"),
        (r"[-/., 年月]+", "-"),
        *([(r"^(\d{4}-\d\d?)-?$", r"\1-01"), (r"^([A-Z]{3}-\d{4})$", r"01-\1")] if months else []),
    ):
        text = text.str.replace(pattern, tidy, regex=True)
    unclear = text.str.fullmatch(r"\d\d?-\d\d?-(\d\d|\d{4})")
    days = pd.Series(pd.NaT, text.index, "datetime64[s]")
    for form in _CLEAR_FORMATS:
        if (left := days.isna() & ~unclear).any():
            days[left] = _parse(text[left], form)
    if unclear.any():
        # Nobody writes the month first with dots.
        days[unclear] = _settle_order(
            text[unclear], column, order or ("dmy" if dotted[unclear].all() else None)
        )
    return days.to_numpy()


def _parse(text: pd.Series, form: str) -> pd.Series:
    days = pd.to_datetime(text, format=form, errors="coerce").dt.as_unit("s")
    if "%y" in form:  # strptime takes 62 for 2062
        return days.mask(days.dt.year >= 2050, days - pd.DateOffset(years=100))
    return days


def _settle_order(text: pd.Series, column: Column, order: DateOrder | None) -> pd.Series:
    """Dates such as 01/02/2024, in the one order that makes dates of them all."""
    short_years = not text.str.contains(r"\d{4}").any()
    readings = {
        name: _parse(text, form.replace("%Y", "%y") if short_years else form)
        for name, form in _ORDERS.items()
        if name == order or (order is None and (short_years or name != "ymd"))
    }

    def rows(chosen: pd.Series) -> Flags:
        return np.isin(np.arange(len(column.lines)), text.index[chosen])

    whole = {name: days for name, days in readings.items() if days.notna().all()}
    if not whole:
        nearest = max(readings, key=lambda name: readings[name].count())
        raise column.fault(rows(readings[nearest].isna()), f"is not a date in the order {nearest}")
    spans = {name: cast(pd.Timedelta, days.max() - days.min()) for name, days in whole.items()}
    if "ymd" in whole and spans["ymd"] > min(spans.values()):
        del whole["ymd"]  # 31/01/24 is always a day of 2031 too, but that reading scatters the rows
    first, *others = whole.values()
    for other in others:
        if (first != other).any():
            flags = " or ".join(f"--date-order {name}" for name in whole)
            raise column.fault(rows(first != other), f"could have the day or the month first: give {flags}")
    return first
