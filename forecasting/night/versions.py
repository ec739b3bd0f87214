"""Model versions and their weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import date
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, delete, func, select, text, update
from sqlalchemy.dialects.postgresql import insert

from forecasting.core.labels import DEFAULT
from forecasting.db.tables.core import runs
from forecasting.db.tables.forecasts import model_decisions, model_versions, ticker_weights


@dataclass(frozen=True)
class Line:
    """A succession of versions. Each label has one for its nights, and one for its backfill."""

    label: str = DEFAULT
    is_backfill: bool = False

    @property
    def columns(self) -> dict[str, str | None]:
        return {"label": self.label, "backfill": self.label if self.is_backfill else None}


@dataclass(frozen=True)
class Version:
    """What the pipeline needs of a row of `model_versions`."""

    id: int
    model: str
    label: str
    action: str
    parent_id: int | None
    promoted: bool
    verdict: str
    as_of: date
    retrained_as_of: date
    trained_from: date
    trained_through: date
    tickers: int
    inputs: list[str]
    settings: dict[str, Any]
    run_id: int


_FIELDS = [model_versions.c[field.name] for field in fields(Version)]


def _in(line: Line) -> ColumnElement[bool]:
    return and_(*(model_versions.c[name] == value for name, value in line.columns.items()))


def _line(model: str, line: Line) -> ColumnElement[bool]:
    return (model_versions.c.model == model) & _in(line)


def _newest(connection: Connection, *conditions: ColumnElement[bool]) -> Version | None:
    row = connection.execute(
        select(*_FIELDS).where(*conditions).order_by(model_versions.c.id.desc()).limit(1)
    ).first()
    return Version(*row) if row else None


def in_service(connection: Connection, model: str, line: Line) -> Version | None:
    return _newest(connection, _line(model, line), model_versions.c.promoted)


def latest(connection: Connection, line: Line) -> Version | None:
    """Of any model."""
    return _newest(connection, _in(line))


def attempt(connection: Connection, line: Line, model: str, **values: Any) -> Version | None:
    """The version already made with these column values, whether or not it was promoted."""
    return _newest(connection, _line(model, line), *(model_versions.c[k] == v for k, v in values.items()))


def add(connection: Connection, **values: Any) -> Version:
    return Version(*connection.execute(insert(model_versions).values(**values).returning(*_FIELDS)).one())


def shared_weights(connection: Connection, version_id: int) -> bytes | None:
    return connection.scalar(select(model_versions.c.weights).where(model_versions.c.id == version_id))


def own_weights(connection: Connection, version_id: int, symbols: Sequence[str]) -> dict[str, bytes]:
    table = ticker_weights.c
    query = select(table.symbol, table.weights).where(
        table.model_version_id == version_id, table.symbol.in_(symbols)
    )
    return {row.symbol: row.weights for row in connection.execute(query)}


def save_own_weights(connection: Connection, version_id: int, own: Mapping[str, tuple[date, bytes]]) -> None:
    query = """
        INSERT INTO ticker_weights (model_version_id, symbol, trained_through, weights)
        SELECT :version, *
        FROM unnest(CAST(:symbols AS text[]), CAST(:days AS date[]), CAST(:weights AS bytea[]))
        ON CONFLICT (model_version_id, symbol) DO UPDATE
        SET (trained_through, weights) = (excluded.trained_through, excluded.weights)"""
    if own:
        days, weights = map(list, zip(*own.values(), strict=True))
        connection.execute(
            text(query), {"version": version_id, "symbols": list(own), "days": days, "weights": weights}
        )


def record_decision(connection: Connection, **values: Any) -> None:
    connection.execute(insert(model_decisions).values(**values).on_conflict_do_nothing())


def last_evening_settings(connection: Connection, label: str) -> dict[str, Any]:
    """Those of the label's latest night that put a model in service. Empty before the first."""
    query = select(runs.c.settings).join(model_decisions).where(runs.c.label == label)
    return connection.scalar(query.order_by(runs.c.id.desc()).limit(1)) or {}


def trainings_of(connection: Connection, run_id: int) -> dict[str, list[str]]:
    """The models that a night set out to train afresh, by reason."""
    table = model_decisions.c
    query = select(table.reason, func.array_agg(table.model)).filter_by(run_id=run_id, action="train")
    return {reason: sorted(models) for reason, models in connection.execute(query.group_by(table.reason))}


def prune(connection: Connection, model: str, line: Line, keep: int) -> None:
    """Drop the weights of all but the latest versions. A backfill keeps its shared ones, to be extended."""
    table = model_versions.c
    kept = select(table.id).where(_line(model, line), table.promoted).order_by(table.id.desc()).limit(keep)
    old = select(table.id).where(_line(model, line), table.weights.is_not(None), table.id.not_in(kept))
    old_ids = connection.scalars(old).all()
    connection.execute(delete(ticker_weights).where(ticker_weights.c.model_version_id.in_(old_ids)))
    if not line.is_backfill:
        connection.execute(update(model_versions).where(table.id.in_(old_ids)).values(weights=None))


def models_of(connection: Connection, line: Line) -> Sequence[str]:
    query = select(model_versions.c.model).where(_in(line)).order_by(model_versions.c.model)
    return connection.scalars(query.distinct()).all()


def delete_backfill(connection: Connection, label: str, models: Sequence[str]) -> None:
    made = (model_versions.c.backfill == label) & model_versions.c.model.in_(models)
    ids = select(model_versions.c.id).where(made)
    connection.execute(delete(ticker_weights).where(ticker_weights.c.model_version_id.in_(ids)))
    connection.execute(delete(model_versions).where(made))
