"""Query results and features as data frames."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import pandas as pd
from psycopg2.extensions import PYDATE, PYDATETIMETZ
from sqlalchemy import Connection, CursorResult
from sqlalchemy.exc import DataError, ProgrammingError

from forecasting.core.editions import EVENING, MORNING
from forecasting.core.errors import ForecastError, UsageError, describe
from forecasting.core.settings import Settings
from forecasting.db import tickers
from forecasting.db.export import query_for
from forecasting.db.users_sql import read_only_query
from forecasting.inputs.features import build_features, with_all_inputs
from forecasting.inputs.series.store import stored_names
from forecasting.night.loading import finished_bars
from forecasting.night.selection import FEWEST_BARS


def read_frame(connection: Connection, view_or_sql: str, equal: Mapping[str, Any]) -> pd.DataFrame:
    try:
        if not view_or_sql.isidentifier():
            if equal:
                raise UsageError(f"{', '.join(equal)} can filter a view by name: in SQL, use WHERE")
            return _as_frame(read_only_query(connection, view_or_sql))
        query = query_for(connection, view_or_sql)
        for name, wanted in equal.items():
            if (column := query.selected_columns.get(name)) is None:
                raise UsageError(f"{view_or_sql} has no column '{name}'")
            query = query.where(
                column.in_(list(wanted)) if pd.api.types.is_list_like(wanted) else column == wanted
            )
        return _as_frame(connection.execute(query))
    except (ProgrammingError, DataError) as error:
        raise UsageError(describe(error)) from None


def _as_frame(result: CursorResult[Any]) -> pd.DataFrame:
    if not result.returns_rows:
        raise UsageError("This SQL returns no rows")
    types = [column[1] for column in result.cursor.description]
    frame = pd.DataFrame.from_records(list(result), columns=list(result.keys()), coerce_float=True)
    for at, kind in enumerate(types):  # by position, since a join may repeat a name
        if kind in (*PYDATE.values, *PYDATETIMETZ.values):
            frame.isetitem(at, pd.to_datetime(frame.iloc[:, at], utc=kind in PYDATETIMETZ.values).array)
    return frame


def feature_frame(
    connection: Connection, symbol: str, settings: Settings, now: datetime, morning: bool
) -> pd.DataFrame:
    ticker = tickers.require(connection, symbol)
    stored = with_all_inputs(connection, [ticker], series=stored_names(connection))
    if not (histories := finished_bars(stored, now, MORNING if morning else EVENING)):
        raise ForecastError(f"{ticker.symbol} lacks the {FEWEST_BARS} days of prices that a forecast needs")
    [features] = build_features(histories, settings)
    columns: dict[str, Any] = {"scale": features.scale}
    for name, block in features.blocks.items():
        columns |= {
            f"{name}.{column}": values for column, values in zip(block.columns, block.values.T, strict=True)
        }
        columns |= {f"{name}.is_known": block.known, f"{name}.is_hindsight": block.hindsight}
    return pd.DataFrame(columns, pd.DatetimeIndex(features.dates, name="date"))
