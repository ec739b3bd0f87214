"""The prices that the stand-in Yahoo replays, and what happens to them."""

from pathlib import Path

import pandas as pd

from benchmarks.soak.plan import FIRST_DAY, SYMBOLS, Fault, Night, healthy_night
from tests.support.markets import random_bars

_PRICES = ["open", "high", "low", "close"]
_FIRST, _LAST = "2017-06-01", "2022-12-30"


class Market:
    def __init__(self, data: Path | None) -> None:
        self.bars = {symbol: _real(data, symbol) if data else _made_up(symbol) for symbol in SYMBOLS}
        self.delisted: set[str] = set()

    def listed(self) -> dict[str, pd.DataFrame]:
        return {symbol: bars.copy() for symbol, bars in self.bars.items() if symbol not in self.delisted}

    def live_through(self, night: Night) -> list[Fault]:
        """Apply those of the night's faults that are the market's own, and return them."""
        day = pd.Timestamp(night.day)
        own = [fault for fault in night.faults if fault.kind in ("delisted", "market closed", "restated")]
        for fault in own:
            if fault.kind == "delisted":
                self.delisted.add(str(fault.symbol))
            elif fault.kind == "market closed":
                self.bars = {symbol: bars[bars["date"] != day] for symbol, bars in self.bars.items()}
            else:
                bars = self.bars[fault.symbol if fault.symbol in self.listed() else SYMBOLS[0]]
                row = bars.index[bars["date"] < day][-1 - int(4 * fault.place)]
                if fault.variant == "bar":
                    bars.loc[row, _PRICES] *= 1.004
                else:  # one that Yahoo had overlooked, which changes every earlier adjusted close
                    bars.loc[row, "dividend"] = round(0.006 * bars.loc[row, "close"], 4)
        return own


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
    return bars[bars["date"].between(_FIRST, _LAST)]


def _made_up(symbol: str) -> pd.DataFrame:
    """With a dividend each quarter, and for the first symbol a split on the fifth night."""
    bars = random_bars(symbol, last=_LAST, days=1400).drop(columns="adj_close")
    age = bars.index - (bars["date"] < pd.Timestamp(FIRST_DAY)).sum()
    bars["dividend"] = (0.005 * bars["close"]).round(4).where(age % 63 == 2 + 5 * SYMBOLS.index(symbol), 0)
    bars["split"] = 4.0 * (bars["date"] == pd.Timestamp(healthy_night(5).day)) * (symbol == SYMBOLS[0])
    return bars
