"""Daily search interest, rebuilt from Google Trends' windows."""

from datetime import timedelta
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


class TrendsInput(Input):
    name = "trends"
    label = "search interest"
    shaping_settings = ("trends_hourly_tail", "trends_max_age_days", "schedule_timezone")

    def fetch_beside(self, run: Run, wanted: Wanted) -> None:
        from .fetch import fetch_trends

        fetch_trends(run, wanted.tickers, wanted.since, wanted.first)

    def prepare(self, run: Run) -> None:
        if days := run.settings.keep_trends_snapshot_days:
            from .retention import forget_snapshots

            with run.engine.begin() as connection:
                forget_snapshots(connection, run.now - timedelta(days))

    def file_kind(self) -> FileKind:
        from .importing import FILE_KIND

        return FILE_KIND

    def load(self, connection: Connection, tickers: Sequence[Ticker]) -> Mapping[str, Any]:
        from .store import load_search_interest

        return load_search_interest(connection, tickers)

    def columns(self, history: History, prices: PriceMeasures, settings: Settings) -> FeatureBlock:
        from .features import trends_features

        return trends_features(history, settings)

    def plain_names(self) -> Mapping[str, str]:
        from .features import PLAIN_NAMES

        return PLAIN_NAMES
