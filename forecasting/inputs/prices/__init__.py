"""Daily prices, which every model reads and every other input is laid out on."""

from typing import TYPE_CHECKING

from forecasting.inputs.interface import Input, Wanted
from forecasting.inputs.prices.beliefs import BELIEFS

if TYPE_CHECKING:
    from collections.abc import Mapping

    from forecasting.core.run import Run
    from forecasting.core.settings import Settings
    from forecasting.inputs.block import FeatureBlock
    from forecasting.inputs.history import History
    from forecasting.inputs.importing import FileKind
    from forecasting.inputs.prices.measures import PriceMeasures


class PriceInput(Input):
    name = "price"
    label = "prices"
    beliefs = BELIEFS

    def fetch(self, run: Run, wanted: Wanted) -> None:
        from .fetch import fetch_prices, fetch_removed, without_last_close

        if wanted.edition == "morning":
            fetch_prices(run, without_last_close(run, wanted.tickers))
            return
        fetch_prices(run, wanted.tickers, wanted.since, wanted.first)
        fetch_removed(run)

    def file_kind(self) -> FileKind:
        from .importing import FILE_KIND

        return FILE_KIND

    def columns(self, history: History, prices: PriceMeasures, settings: Settings) -> FeatureBlock:
        from .features import price_features

        return price_features(history, prices, settings)

    def group_of(self, column: str) -> str:
        from .features import GROUPS

        return GROUPS[column.partition("_")[0]]

    def plain_names(self) -> Mapping[str, str]:
        from .features import PLAIN_NAMES

        return PLAIN_NAMES
