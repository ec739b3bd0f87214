"""A ticker's own trades between its close and the cut-off."""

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
    from forecasting.inputs.importing import FileKind
    from forecasting.inputs.prices.measures import PriceMeasures


class QuotesInput(Input):
    name = "quotes"
    label = "trades since the close"
    follows_the_close = True
    is_perishable = True
    shaping_settings = ("schedule_timezone",)
    # A large move lasts, as does one shortly before the open. A small one after hours is half noise.
    # The part of the day that is known needs no band, but news leaves the rest of the day wilder.
    # The sizes are rounded from a fit on 32 US shares, October 2020 to September 2021.
    beliefs = Beliefs(
        spread=(0.04, 0.02, 0.01, 0.08),
        shifts={"quotes_move": (0.9, 0.9), "quotes_small": (-0.35, -0.35)},
        widths={"quotes_early": (-0.1, -0.1), "quotes_size": (0.15, 0.05), "resolved": (-0.7, -0.7)},
        constant_spread=(0.3, 0.2, 0.2, 0.3),
        keeps_constant=False,
        resolves="quotes_news_is_out@1",
    )

    def fetch(self, run: Run, wanted: Wanted) -> None:
        from .fetch import fetch_quotes

        if run.settings.fetch_quotes:
            fetch_quotes(run, wanted)

    def file_kind(self) -> FileKind:
        from .importing import FILE_KIND

        return FILE_KIND

    def load(self, connection: Connection, tickers: Sequence[Ticker]) -> Mapping[str, Any]:
        from .store import load_quotes

        return load_quotes(connection, tickers)

    def columns(self, history: History, prices: PriceMeasures, settings: Settings) -> FeatureBlock:
        from .features import quotes_features

        return quotes_features(history, prices, settings)

    def plain_names(self) -> Mapping[str, str]:
        from .features import PLAIN_NAMES

        return PLAIN_NAMES
