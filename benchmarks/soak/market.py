"""The true prices, what happens to them, and what the providers make of them."""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.soak.plan import DELISTED, FIRST_DAY, ONCE, SYMBOLS, Fault, Night, healthy_night
from forecasting.core.calendars import get_calendar
from forecasting.inputs.markets.data import QUOTED_REFERENCE, REFERENCES
from tests.support.markets import random_bars
from tests.support.quotes import YAHOO_HOURS, intraday
from tests.support.yahoo import Listing, StandInYahoo

_PRICES = ["open", "high", "low", "close"]
_FIRST, _LAST = "2017-06-01", "2022-12-30"
_QUOTED_DAYS = 8


@dataclass(frozen=True)
class Offers:
    """What the providers have, by symbol."""

    yahoo: dict[str, Listing]
    tiingo: dict[str, Listing]
    trades: dict[str, pd.DataFrame]


class Market:
    def __init__(self, data: Path | None) -> None:
        self.bars = {symbol: _real(data, symbol) if data else _made_up(symbol) for symbol in SYMBOLS}
        self.trading = list(SYMBOLS)
        self._others = {
            symbol: Listing(symbol, _stranger(symbol, calendar), instrument_type="INDEX", calendar=calendar)
            for symbol, calendar in REFERENCES.items()
        }
        self._others[QUOTED_REFERENCE] = Listing(QUOTED_REFERENCE, _stranger(QUOTED_REFERENCE))
        self._reused: Listing | None = None

    def truth(self, moment: datetime) -> dict[str, pd.DataFrame]:
        """Each ticker's finished bars by date, on the share basis of that moment."""
        screen = StandInYahoo(moment)
        screen.listings = {symbol: Listing(symbol, bars) for symbol, bars in self.bars.items()}
        last = pd.Timestamp(get_calendar("XNYS").last_closed(moment))
        return {symbol: screen.bars_now(symbol).set_index("date")[:last] for symbol in SYMBOLS}

    def offers(self, night: Night, mended: bool = False) -> Offers:
        """A close that was blank in the evening is `mended` by the morning."""
        day = pd.Timestamp(night.day)
        listings = {symbol: Listing(symbol, self.bars[symbol], f"{symbol} Inc.") for symbol in self.trading}
        yahoo, tiingo = listings | self._others, dict(listings)
        quoted = (*self.trading, QUOTED_REFERENCE)
        trades = {symbol: _trades_around(yahoo[symbol].bars, day) for symbol in quoted}
        if self._reused:
            yahoo[DELISTED] = self._reused
            tiingo[DELISTED] = replace(self._reused, bars=_stranger("successor"))
        for fault in night.of("late split"):
            yahoo[fault.ticker] = _without_split(yahoo[fault.ticker], day)
        for fault in () if mended else night.of("blank close"):
            yahoo[fault.ticker] = _with_blank_close(yahoo[fault.ticker], day, bool(fault.variant))
        for fault in night.of("another series"):
            other = replace(listings[fault.ticker], bars=_stranger("namesake"))
            if fault.variant == "at Yahoo":
                yahoo[fault.ticker] = other
            else:  # which is asked only when Yahoo has nothing
                tiingo[fault.ticker] = other
                del yahoo[fault.ticker]
        return Offers(yahoo, tiingo, trades)

    def live_through(self, night: Night) -> list[Fault]:
        """Apply those of the night's faults that last, and return them."""
        day = pd.Timestamp(night.day)
        own = night.of("restated", "late split", *ONCE)
        for fault in own:
            bars = self.bars[fault.ticker]
            if fault.kind == "delisted":
                self.trading.remove(DELISTED)
                self.bars[DELISTED] = self.bars[DELISTED].query("date < @day")
            elif fault.kind == "symbol reused":
                bars = _stranger("successor")
                if fault.variant == "appended":
                    bars = pd.concat([self.bars[DELISTED], bars[bars["date"] >= day]], ignore_index=True)
                self._reused = Listing(DELISTED, bars, "Successor Corp.")
            elif fault.kind == "market closed":
                self.bars = {symbol: bars[bars["date"] != day].copy() for symbol, bars in self.bars.items()}
            elif fault.kind == "late split":  # 1 for 100, and the next one takes it back
                ratio = 100 if bars["split"].replace(0, 1).prod() < 0.5 else 0.01
                bars[[*_PRICES, "dividend"]] /= ratio
                bars["volume"] *= ratio
                row = bars.index[bars["date"] >= day][0]
                bars.loc[row, "split"] = (bars.loc[row, "split"] or 1) * ratio
            else:
                row = bars.index[bars["date"] < day][-1 - int(4 * fault.place)]
                # A like dividend within three weeks cannot be told from one that Yahoo lists twice.
                is_near = (bars["date"] - bars.loc[row, "date"]).abs() <= pd.Timedelta(weeks=3)
                is_alike = np.isclose(bars["dividend"], 0.006 * bars.loc[row, "close"], rtol=0.2, atol=0)
                if fault.variant == "bar" or (is_near & is_alike).any():
                    bars.loc[row, _PRICES] *= 1.004
                else:  # one that Yahoo had overlooked, which changes every earlier adjusted close
                    bars.loc[row, "dividend"] = round(0.006 * bars.loc[row, "close"], 4)
        return own


def _stranger(name: str, calendar: str = "XNYS") -> pd.DataFrame:
    return random_bars(name, _LAST, 1400, calendar).drop(columns="adj_close")


def _trades_around(bars: pd.DataFrame, day: pd.Timestamp) -> pd.DataFrame:
    """Hourly, through the next session, at the prices of their day."""
    splits = bars.get("split", 0 * bars["close"]).replace(0, 1)
    traded = bars.assign(close=bars["close"] * splits[::-1].cumprod()[::-1] / splits)
    end = (bars["date"] <= day).sum() + 1
    return intraday(traded.iloc[end - _QUOTED_DAYS : end], YAHOO_HOURS)


def _without_split(listing: Listing, day: pd.Timestamp) -> Listing:
    bars = listing.bars.copy()
    ratio = bars["split"][bars["date"] == day].sum() or 1
    bars.loc[bars["date"] < day, [*_PRICES, "dividend"]] *= ratio
    bars.loc[bars["date"] < day, "volume"] /= ratio
    bars.loc[bars["date"] == day, "split"] = 0
    return replace(listing, bars=bars)


def _with_blank_close(listing: Listing, day: pd.Timestamp, with_closing_trade: bool) -> Listing:
    """The share gains 7% after hours, which is the close that yfinance would rebuild."""
    bars, calendar = listing.bars.copy(), get_calendar("XNYS")
    week = bars[bars["date"] <= day].tail(5)
    closing = calendar.close(week["date"].to_numpy("datetime64[D]"))
    prices = np.repeat(week["close"].to_numpy() * bars["split"][bars["date"] > day].replace(0, 1).prod(), 3)
    last_trade = (pd.Timestamp(closing[-1]), prices[-1]) if with_closing_trade else None
    prices[-1] *= 1.07
    hours = (closing[:, None] + np.array([-150, -30, 120], "m8[m]")).ravel()
    bars.loc[bars["date"] == day, _PRICES] = np.nan
    hourly = pd.DataFrame({"time": hours, "close": prices})
    return replace(listing, bars=bars, hourly=hourly, last_trade=last_trade)


def _real(data: Path, symbol: str) -> pd.DataFrame:
    """The files' prices have the dividends taken out, and a quote screen's do not."""
    bars = pd.read_csv(data / "us-nasdaq100-actions" / f"{symbol}.csv.gz")
    bars = bars.set_axis(["date", *_PRICES, "volume", "dividend", "split"], axis="columns")
    bars["date"] = pd.to_datetime(bars["date"], format="%d-%m-%Y")
    # From adjusted = quoted * kept, where a dividend multiplies earlier days' kept by 1 - dividend / quoted.
    paid = (bars["dividend"].shift(-1) / bars["close"]).fillna(0)
    bars[_PRICES] = bars[_PRICES].mul(1 + paid[::-1].cumsum()[::-1], axis="index")
    unsplit = bars["split"][(bars["date"] > _LAST) & (bars["split"] > 0)].prod()
    bars[[*_PRICES, "dividend"]] *= unsplit
    return bars[bars["date"].between(_FIRST, _LAST)].astype({"volume": float})


def _made_up(symbol: str) -> pd.DataFrame:
    """With a dividend each quarter, and for the first symbol a split on the fifth night."""
    bars = _stranger(symbol)
    age = bars.index - (bars["date"] < pd.Timestamp(FIRST_DAY)).sum()
    bars["dividend"] = (0.005 * bars["close"]).round(4).where(age % 63 == 2 + 5 * SYMBOLS.index(symbol), 0)
    bars["split"] = 4.0 * (bars["date"] == pd.Timestamp(healthy_night(5).day)) * (symbol == SYMBOLS[0])
    return bars
