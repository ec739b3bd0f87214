"""Scoring forecasts as they come due."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from forecasting.core.calendars import get_calendar
from forecasting.core.errors import Problem, describe
from forecasting.core.quantiles import COLUMNS
from forecasting.core.run import Run
from forecasting.core.steps import isolating_faults
from forecasting.db.models import registered
from forecasting.scoring import comparisons, losses, pairs, queue, store, sums, tails
from forecasting.scoring.queue import Due
from forecasting.scoring.tables import monthly_sums, score_sums

_BATCH_FORECASTS = 200_000


def score_due(run: Run) -> None:
    """Score whatever came due or was restated. Each batch leaves the queue and enters the sums at once."""
    _date_nights(run)

    def report(due: Due, error: Exception) -> None:
        message = f"Its {due.kind} forecasts wait to be scored by the next run: {describe(error)}"
        run.report([Problem(due.symbol, "score", "error", message)])

    batches = _due_batches(run)
    for batch in run.track(batches, "Scoring") if batches else ():
        isolating_faults(batch, partial(_score_batch, run), report)


def score_ahead(run: Run) -> None:
    """Take work off the `score_due` that ends the run. What fails stays queued, and is reported there."""
    with suppress(Exception):
        for batch in _due_batches(run):
            _score_batch(run, batch)


def save_holdout(run: Run, connection: Connection, rows: pd.DataFrame) -> None:
    """Replace these tickers' and models' `holdout` metrics. Outcomes and quantiles are log returns."""
    rows = rows.dropna(subset="actual_return")
    if rows.empty:
        return
    rows = rows.reset_index(drop=True)
    rows[["growth", *COLUMNS]] = np.exp(rows[["actual_return", *COLUMNS]].to_numpy(float))
    rows = rows.assign(base_close=rows["last_close"], turbulent=False, sign=1)
    store.replace_holdout(connection, run.label, sums.by_ticker(rows, losses.terms(rows), "turbulent"))


def _due_batches(run: Run) -> list[list[Due]]:
    with run.engine.begin() as connection:
        store.lock(connection)
        queue.queue_rebuilds(connection)
        queue.queue_restated(connection)
        queue.queue_overdue(connection, run.now)
        return list(_batches(queue.due(connection), run.settings.batch_tickers))


def _batches(waiting: Sequence[Due], most_tickers: int) -> Iterator[list[Due]]:
    batch: list[Due] = []
    size = 0
    for due in waiting:
        is_full = len(batch) == most_tickers or size + due.forecasts > _BATCH_FORECASTS
        if batch and (is_full or (due.kind, due.label) != (batch[0].kind, batch[0].label)):
            yield batch
            batch, size = [], 0
        batch.append(due)
        size += due.forecasts
    if batch:
        yield batch


def _score_batch(run: Run, batch: Sequence[Due]) -> list[Due]:
    with run.engine.begin() as connection:
        store.lock(connection)
        _score(connection, batch[0].kind, batch[0].label, [due.symbol for due in batch])
    return list(batch)


def _score(connection: Connection, kind: str, label: str, symbols: Sequence[str]) -> None:
    rows = queue.take(connection, kind, label, symbols)
    if rows.empty:
        return
    tails.add_moves(connection, kind, label)
    rows[list(COLUMNS)] = rows[list(COLUMNS)].div(rows["last_close"], axis=0)
    rows["month"] = rows["as_of"].to_numpy("datetime64[M]")
    terms = losses.terms(rows)
    for table, split in ((score_sums, "turbulent"), (monthly_sums, "month")):
        added = sums.with_pooled(sums.by_ticker(rows, terms, split), ["model", "horizon", split])
        store.add_sums(connection, table, added.assign(kind=kind, label=label))
    if terms["n_unscored"].any():
        rows, terms = rows[terms["n"]], terms[terms["n"]]
        if rows.empty:
            return
    tests = comparisons.advance(
        store.load_tests(connection, kind, label, symbols),
        pairs.paired_losses(rows, terms, registered(connection)),
        store.count_watched(connection),
    )
    store.save_tests(connection, tests.assign(kind=kind, label=label))


def _date_nights(run: Run) -> None:
    """Note when each new night's forecasts go stale, since SQL knows no trading days."""
    with run.engine.connect() as connection:
        undated = store.undated_nights(connection)

    def date(symbols: Sequence[str]) -> list[str]:
        with run.engine.begin() as connection:
            store.lock(connection)
            for name, nights in undated[undated["symbol"].isin(symbols)].groupby("calendar"):
                calendar = get_calendar(str(name))
                next_close = calendar.close(calendar.after(nights["as_of"]))
                store.date_nights(connection, nights.assign(stale_at=pd.to_datetime(next_close, utc=True)))
        return list(symbols)

    def report(symbol: str, error: Exception) -> None:
        run.report([Problem(symbol, "score", "error", f"Its next close is unknown: {describe(error)}")])

    isolating_faults(list(undated["symbol"].unique()), date, report)
