"""What other markets did between a ticker's close and the cut-off."""

from typing import TYPE_CHECKING, Any

from forecasting.inputs.beliefs import Beliefs
from forecasting.inputs.interface import Input, Wanted

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from sqlalchemy import Connection

    from forecasting.core.run import Run
    from forecasting.core.settings import Settings
    from forecasting.db.tickers import Ticker
    from forecasting.inputs.block import FeatureBlock
    from forecasting.inputs.history import History
    from forecasting.inputs.prices.measures import PriceMeasures


class MarketsInput(Input):
    name = "markets"
    label = "other markets since the close"
    follows_the_close = True
    is_common = True
    shaping_settings = ("schedule_timezone",)
    gives_way_to = ("quotes", "quotes_fresh@1")
    # The moves are forecasts already, by regression on earlier days, so they count nearly in full.
    beliefs = Beliefs(
        spread=(0.04, 0.01, 0.01, 0.1),
        shifts={"markets_move": (0.9, 0.9), "markets_by_beta": (0.6, 0.6)},
        widths={"markets_explained": (-0.4, -0.4), "markets_size": (0.1, 0.1)},
    )

    def fetch(self, run: Run, wanted: Wanted) -> None:
        from .fetch import fetch_references

        if run.settings.fetch_markets:
            fetch_references(run, wanted)

    def load(self, connection: Connection, tickers: Sequence[Ticker]) -> Mapping[str, Any]:
        from .store import load_markets

        return load_markets(connection, tickers)

    def columns(self, history: History, prices: PriceMeasures, settings: Settings) -> FeatureBlock:
        from .features import markets_features

        return markets_features(history, prices, settings)

    def plain_names(self) -> Mapping[str, str]:
        from .features import PLAIN_NAMES

        return PLAIN_NAMES
