"""Earnings dates, past and scheduled."""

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


class EarningsInput(Input):
    name = "earnings"
    label = "the earnings calendar"
    # `earnings_size` is four times the widening that it predicts, so 0.2 takes four fifths of that.
    beliefs = Beliefs(
        spread=(0.06, 0.05, 0.02, 0.01),
        constant_spread=(0.02, 0.02, 0.0, 0.0),
        widths={
            "earnings_size": (0.2, 0.2),
            "earnings_quiet_scale": (0.1, 0.1),
            "release_jump": (-0.15, -0.15),
        },
        supersedes=("release_",),
    )

    def fetch(self, run: Run, wanted: Wanted) -> None:
        from .fetch import fetch_earnings

        fetch_earnings(run, wanted.tickers, wanted.first)

    def file_kind(self) -> FileKind:
        from .importing import FILE_KIND

        return FILE_KIND

    def load(self, connection: Connection, tickers: Sequence[Ticker]) -> Mapping[str, Any]:
        from .store import load_earnings

        return load_earnings(connection, tickers)

    def columns(self, history: History, prices: PriceMeasures, settings: Settings) -> FeatureBlock:
        from .features import earnings_features

        return earnings_features(history, prices, settings)

    def plain_names(self) -> Mapping[str, str]:
        from .features import PLAIN_NAMES

        return PLAIN_NAMES
