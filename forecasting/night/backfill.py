"""Replaying past nights through the nightly code."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

import pandas as pd

from forecasting.books.publishing import backfill_books
from forecasting.core.calendars import get_calendar
from forecasting.core.errors import Problem
from forecasting.core.labels import edition_label, morning_of
from forecasting.core.run import Run
from forecasting.core.steps import Steps
from forecasting.db import locks
from forecasting.db.runs import problems_of
from forecasting.db.tickers import Ticker
from forecasting.inputs.fetching import carry_on, fetch_all, prepare_all, read_folders
from forecasting.models.memo import Memo
from forecasting.models.registry import get_model
from forecasting.night import predictions, versions
from forecasting.night.backfill_call import Backfill, check_backfill, first_days
from forecasting.night.batching import Workload
from forecasting.night.decisions import trading_days
from forecasting.night.loading import Loader
from forecasting.night.output import Published
from forecasting.night.publishing import Term, publish_backfill
from forecasting.night.selection import FEWEST_BARS, check_call, with_a_morning
from forecasting.night.training import Training, for_each_model
from forecasting.scoring.due import score_due


def run_backfill(run: Run, call: Backfill, steps: Steps | None = None) -> Published:
    steps, settings = steps or Steps(), run.settings
    run = replace(run, label=edition_label(call.label, call.morning))
    with locks.exclusive(run.engine, locks.Lock.BACKFILL, timedelta(seconds=10), call.label):
        check_backfill(settings, run.engine, call, run.now)
        watchlist, chosen = check_call(settings, run.engine, call.symbols)
        if call.offline:
            read_folders(run, steps, watchlist)
        else:
            since = call.start - timedelta(366 * max(settings.history_years, 2))
            watchlist, chosen = fetch_all(run, steps, watchlist, chosen, since)
        prepare_all(run, steps)
        ready = _ready(run, with_a_morning(chosen, settings) if call.morning else chosen, call)
        if call.replace:
            with run.engine.begin() as connection:
                predictions.delete_backfill(connection, morning_of(call.label), settings.models)
                if not call.morning:
                    predictions.delete_backfill(connection, call.label, settings.models)
                    versions.delete_backfill(connection, call.label, settings.models)
        # The first night depends on the whole watchlist, so that --symbols changes no forecast.
        start = max(call.start, min(first_days(run.engine, watchlist, call).values()))
        end = min(call.end, run.now.date() + timedelta(1))
        published = _replay(
            run, steps, Loader(run, watchlist, end, start), replace(call, start=start, end=end), ready
        )
        carry_on(run, steps, "books", partial(backfill_books, run, start, end, call.replace), "error")
        carry_on(run, steps, "score", partial(score_due, run), "error")
    return published


def _replay(run: Run, steps: Steps, loader: Loader, call: Backfill, ready: Sequence[Ticker]) -> Published:
    by_model = for_each_model(run, steps, partial(_terms_in_service, loader, call))
    # By date, so that the models find the outputs of the networks that they share still in the memo.
    terms = sorted((term for own in by_model for term in own), key=lambda term: term.first)
    if not terms:
        return Published()
    days = trading_days({ticker.calendar for ticker in loader.watchlist}, call.start - timedelta(1), call.end)
    workload = Workload(run, ready, days)
    with steps.shared_by(workload.processes) as shared:
        published = workload.publish(shared, partial(publish_backfill, loader, terms))
    run.through_outages(_prune, run, call)
    return published


def _prune(run: Run, call: Backfill) -> None:
    """Not after an error: the run that makes up for it carries on from each ticker's earlier weights."""
    with run.engine.begin() as connection:
        if all(problem.severity != "error" for problem in problems_of(connection, run.id)):
            for name in run.settings.models:
                versions.prune(connection, name, call.line, run.settings.keep_weights)


def _terms_in_service(loader: Loader, call: Backfill, name: str) -> list[Term]:
    """Make the nightly decisions over the range. Versions of an earlier run are found, not made again."""
    run, terms = replace(loader.run, label=call.label), list[Term]()
    model = get_model(name, run.settings, run.shared(Memo))
    for night in run.track(_nights_to_decide(loader, call), f"Training {name}"):
        current = terms[-1].version if terms else None
        _, version = Training(run, model, loader.pool(night), call.line).advance(current)
        if version != current:
            if terms:
                terms[-1] = replace(terms[-1], last=night - timedelta(1))
            terms.append(Term(version, night, call.end))
    return terms


def _nights_to_decide(loader: Loader, call: Backfill) -> list[date]:
    settings, nights = loader.run.settings, [call.start]
    every = 1 if settings.nightly_updates else settings.retrain_every
    if every == "never":
        return nights
    calendars = {ticker.calendar for ticker in loader.watchlist}
    last_bar = max(ticker.dates[-1] for ticker in loader.pool()).item()
    for day in pd.date_range(call.start, min(call.end, last_bar)).date:
        if trading_days(calendars, nights[-1], day) >= every:
            nights.append(day)
    return nights


def _ready(run: Run, chosen: Sequence[Ticker], call: Backfill) -> list[Ticker]:
    firsts, warnings = first_days(run.engine, chosen, call), []
    for ticker in chosen:
        if (first := firsts.get(ticker.symbol)) is None:
            message = f"Skipped: no day in the range has prices and {FEWEST_BARS} days of history"
        elif first > get_calendar(ticker.calendar).after(call.start - timedelta(1)).item():
            message = f"Forecasts begin on {first}, its first day with {FEWEST_BARS} days of history"
        else:
            continue
        warnings.append(Problem(ticker.symbol, "check", "warning", message))
    run.report(warnings)
    return [ticker for ticker in chosen if ticker.symbol in firsts]
