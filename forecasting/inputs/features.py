"""All of a ticker's features, built once and shared by every model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Self

import numpy as np
from sqlalchemy import Connection

from forecasting.core.arrays import Floats
from forecasting.core.calendars import Days
from forecasting.core.editions import Edition
from forecasting.core.settings import Settings
from forecasting.db.tickers import Ticker
from forecasting.inputs.block import FeatureBlock
from forecasting.inputs.history import History
from forecasting.inputs.prices.measures import PriceMeasures, measure_prices
from forecasting.inputs.prices.store import load_histories
from forecasting.inputs.registry import INPUTS, further_inputs, get_input


@dataclass(frozen=True, eq=False)
class TickerFeatures:
    """Causal throughout: the features of `history.head(n)` equal `head(n)` of the features."""

    history: History
    scale: Floats
    """The daily standard deviation in which inputs and targets are measured."""
    blocks: Mapping[str, FeatureBlock]
    after_the_close: AfterTheClose

    @property
    def symbol(self) -> str:
        return self.history.symbol

    @property
    def dates(self) -> Days:
        return self.history.dates

    def __len__(self) -> int:
        return len(self.history)

    def head(self, bars: int) -> Self:
        blocks = {name: block.head(bars) for name, block in self.blocks.items()}
        return type(self)(self.history.head(bars), self.scale[:bars], blocks, self.after_the_close)

    def in_edition(self, edition: Edition) -> Self:
        """Models are always trained on the evening's view, for both."""
        if edition == self.history.edition:
            return self
        blocks = {name: block.head(len(self)) for name, block in self.after_the_close.blocks(edition).items()}
        return replace(self, history=replace(self.history, edition=edition), blocks={**self.blocks, **blocks})

    def outcomes(self, horizons: Sequence[int], first_bar: int = 0) -> Floats:
        """[bars, horizons]: the adjusted log return that followed; NaN if not yet known or suspect."""
        price = np.log(self.history.adj_close[first_bar:])
        faults = np.cumsum(self.history.suspect[first_bar:])
        outcomes = np.full((len(price), len(horizons)), np.nan)
        for column, days in zip(outcomes.T, horizons, strict=True):
            column[:-days] = np.where(faults[days:] == faults[:-days], price[days:] - price[:-days], np.nan)
        return outcomes

    def first_bar_of_last(self, years: int) -> int:
        return int(np.searchsorted(self.dates, self.dates[-1] - np.timedelta64(round(365.25 * years), "D")))


@dataclass(frozen=True, eq=False)
class AfterTheClose:
    """The blocks in which the editions differ. Only training needs both, so the other's are built then."""

    history: History
    settings: Settings
    built: dict[Edition, dict[str, FeatureBlock]]

    def blocks(self, edition: Edition) -> Mapping[str, FeatureBlock]:
        if edition not in self.built:
            history = replace(self.history, edition=edition)
            prices = measure_prices(history, self.settings.horizons)
            self.built[edition] = _blocks(self.built[self.history.edition], history, prices, self.settings)
        return self.built[edition]


def with_all_inputs(
    connection: Connection,
    tickers: Sequence[Ticker],
    through: date | None = None,
    series: Iterable[str] = (),
    common: dict[str, Any] | None = None,
) -> list[History]:
    """With every built-in input, and those of the users' own series that are named.

    `common` keeps what is the same for every ticker from one call to the next.
    """
    inputs, stored = [*further_inputs(), *map(get_input, series)], {}
    common = {} if common is None else common
    for each in inputs:
        if not each.is_common:
            stored[each.name] = each.load(connection, tickers)
        elif tickers and each.name not in common:
            common[each.name] = each.load(connection, tickers).get(tickers[0].symbol)
    return [
        history.with_inputs(**common, **{name: found.get(history.symbol) for name, found in stored.items()})
        for history in load_histories(connection, tickers, through)
    ]


def build_features(histories: Iterable[History], settings: Settings) -> list[TickerFeatures]:
    return [_features_of(history, settings) for history in histories]


def _features_of(history: History, settings: Settings) -> TickerFeatures:
    prices = measure_prices(history, settings.horizons)
    blocks = _blocks({**INPUTS, **history.inputs}, history, prices, settings)
    later = {name: blocks[name] for name, each in INPUTS.items() if each.follows_the_close}
    return TickerFeatures(
        history, prices.quiet.scale, blocks, AfterTheClose(history, settings, {history.edition: later})
    )


def _blocks(
    names: Iterable[str], history: History, prices: PriceMeasures, settings: Settings
) -> dict[str, FeatureBlock]:
    blocks = {name: get_input(name).columns(history, prices, settings) for name in names}
    return {name: block if block.known.any() else block.zeroed() for name, block in blocks.items()}
