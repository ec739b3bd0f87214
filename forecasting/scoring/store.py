"""The running sums and tests that the scoreboard's views read."""

from collections.abc import Sequence

import pandas as pd
from sqlalchemy import Connection, Table, delete, func, select, tuple_
from sqlalchemy.dialects.postgresql import insert

from forecasting.db.bulk import copy_rows, read_rows, stage, upsert
from forecasting.db.locks import Lock, hold_for_transaction
from forecasting.db.tables.base import POOLED
from forecasting.db.tables.core import tickers
from forecasting.scoring.tables import (
    monthly_sums,
    paired_tests,
    score_sums,
    scored_outcomes,
    scoring_queue,
    tail_sums,
    ticker_nights,
)


def lock(connection: Connection) -> None:
    """Become the only scorer until the transaction ends."""
    hold_for_transaction(connection, Lock.SCORING)
    connection.execute(select(func.set_config("jit", "off", True)))  # compiling takes longer than running


def add_sums(connection: Connection, table: Table, sums: pd.DataFrame) -> None:
    key = [column.name for column in table.primary_key]
    statement = insert(table).from_select(list(sums.columns), select(stage(connection, table, sums)))
    added = {name: table.c[name] + statement.excluded[name] for name in sums.columns if name not in key}
    connection.execute(statement.on_conflict_do_update(index_elements=key, set_=added))


def replace_holdout(connection: Connection, label: str, sums: pd.DataFrame) -> None:
    replaced = stage(connection, score_sums, sums[["symbol", "model"]].drop_duplicates())
    connection.execute(
        delete(score_sums).where(
            score_sums.c.kind == "holdout",
            score_sums.c.label == label,
            tuple_(*score_sums.c["symbol", "model"]).in_(select(replaced)),
        )
    )
    copy_rows(connection, score_sums, sums.assign(kind="holdout", label=label))


def forget_holdout(connection: Connection, symbol: str) -> None:
    """For errors measured on prices that have changed. The next run measures them again."""
    connection.execute(
        delete(score_sums).where(score_sums.c.kind == "holdout", score_sums.c.symbol == symbol)
    )


def with_holdout(connection: Connection, label: str, symbols: Sequence[str]) -> set[tuple[str, str]]:
    """The symbols and models that have held-out errors."""
    c = score_sums.c
    query = select(c.symbol, c.model).where(c.kind == "holdout", c.label == label, c.symbol.in_(symbols))
    return {(row.symbol, row.model) for row in connection.execute(query.distinct())}


def load_tests(connection: Connection, kind: str, label: str, symbols: Sequence[str]) -> pd.DataFrame:
    """The tests of these tickers, and the pooled ones."""
    c = paired_tests.c
    state = [column for column in c if column.name not in ("kind", "label", "margin", "p_value")]
    query = select(*state).where(c.kind == kind, c.label == label, c.symbol.in_([*symbols, POOLED]))
    tests = read_rows(connection, query)
    return tests.assign(blocks=[bytes.fromhex(blocks[2:]) for blocks in tests["blocks"].tolist()])


def save_tests(connection: Connection, tests: pd.DataFrame) -> None:
    upsert(
        connection, paired_tests, tests.assign(blocks=[rf"\x{blocks.hex()}" for blocks in tests["blocks"]])
    )


def forget(connection: Connection, kind: str, label: str) -> None:
    for table in (scoring_queue, scored_outcomes, score_sums, monthly_sums, tail_sums, paired_tests):
        connection.execute(delete(table).where(table.c.kind == kind, table.c.label == label))


def count_watched(connection: Connection) -> int:
    return connection.execute(select(func.count()).where(tickers.c.active)).scalar_one()


def undated_nights(connection: Connection) -> pd.DataFrame:
    """Nights that have no `stale_at` yet, each with its ticker's calendar."""
    nights = ticker_nights.c
    query = select(nights.symbol, nights.as_of, tickers.c.calendar).distinct()
    return read_rows(connection, query.where(nights.stale_at.is_(None), nights.symbol == tickers.c.symbol))


def date_nights(connection: Connection, nights: pd.DataFrame) -> None:
    dated = stage(connection, ticker_nights, nights[["symbol", "as_of", "stale_at"]])
    same = [ticker_nights.c[name] == dated.c[name] for name in ("symbol", "as_of")]
    undated = ticker_nights.c.stale_at.is_(None)
    connection.execute(ticker_nights.update().where(undated, *same).values(stale_at=dated.c.stale_at))
