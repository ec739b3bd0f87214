"""Headlines: how many, their sentiment, and an encoder's numbers."""

from typing import TYPE_CHECKING, Any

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


class NewsInput(Input):
    name = "news"
    label = "headlines"
    shaping_settings = ("news_quiet_days",)
    is_perishable = True

    def fetch(self, run: Run, wanted: Wanted) -> None:
        from .fetch import fetch_from_yahoo

        fetch_from_yahoo(run, wanted.tickers, wanted.first)

    def fetch_beside(self, run: Run, wanted: Wanted) -> None:
        from .fetch import fetch_from_marketaux

        fetch_from_marketaux(run, wanted.tickers, wanted.first)

    def withdraw(self, run: Run, tickers: Sequence[Ticker]) -> None:
        from .marketaux_fetch import withdraw

        withdraw(run, tickers)

    def file_kind(self) -> FileKind:
        from .importing import FILE_KIND

        return FILE_KIND

    def load(self, connection: Connection, tickers: Sequence[Ticker]) -> Mapping[str, Any]:
        from .store import load_news

        return load_news(connection, tickers)

    def columns(self, history: History, prices: PriceMeasures, settings: Settings) -> FeatureBlock:
        from .features import news_features

        return news_features(history, settings)

    def prepare(self, run: Run) -> None:
        from .encoding import encode_headlines
        from .retention import forget_headlines

        forget_headlines(run)
        encode_headlines(run)

    def meaning(self, histories: Sequence[History]) -> dict[str, Any]:
        used = {each.inputs[self.name].encoder_id for each in histories if self.name in each.inputs} - {None}
        return {"encoder": max(used)} if used else {}

    def plain_names(self) -> Mapping[str, str]:
        from .features import PLAIN_NAMES

        return PLAIN_NAMES
