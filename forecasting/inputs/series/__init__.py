"""Users' own series. Each is an input under the name that its user gave it."""

from typing import TYPE_CHECKING, Any

from forecasting.inputs.interface import Input

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from sqlalchemy import Connection

    from forecasting.core.settings import Settings
    from forecasting.db.tickers import Ticker
    from forecasting.inputs.block import FeatureBlock
    from forecasting.inputs.history import History
    from forecasting.inputs.prices.measures import PriceMeasures


class SeriesInput(Input):
    """All else about a series is in the database, so any process can make this from the name alone."""

    def __init__(self, name: str) -> None:
        self.name, self.label = name, f"your series {name}"

    def load(self, connection: Connection, tickers: Sequence[Ticker]) -> Mapping[str, Any]:
        from .store import load_series

        return load_series(connection, self.name, [ticker.symbol for ticker in tickers])

    def columns(self, history: History, prices: PriceMeasures, settings: Settings) -> FeatureBlock:
        from .features import series_features

        return series_features(self.name, history.inputs[self.name], history, settings)

    def plain_names(self) -> Mapping[str, str]:
        from .columns import COLUMNS

        return {f"{self.name}_{each}": f"{self.name}: {each.replace('_', ' ')}" for each in COLUMNS}

    def meaning(self, histories: Sequence[History]) -> dict[str, Any]:
        return {self.label: histories[0].inputs[self.name].definition} if histories else {}
