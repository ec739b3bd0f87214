"""One night: fetch, check, train or update, predict, check the outputs, write, and score what is due."""

from collections.abc import Callable, Sequence
from functools import partial

from forecasting.books.publishing import publish_books
from forecasting.core.errors import Problem, describe
from forecasting.core.labels import DEFAULT, evening_of
from forecasting.core.run import Run
from forecasting.core.steps import Steps
from forecasting.db import locks
from forecasting.db.tickers import Ticker
from forecasting.inputs.fetching import carry_on, fetch_all, prepare_all, read_folders
from forecasting.models.memo import Memo
from forecasting.models.registry import get_model
from forecasting.night import versions
from forecasting.night.batching import Workload
from forecasting.night.loading import Loader
from forecasting.night.output import Published
from forecasting.night.publishing import publish_night
from forecasting.night.selection import check_call, forecastable
from forecasting.night.training import Training, for_each_model
from forecasting.night.versions import Line, Version
from forecasting.report.writing import write_nightly_report
from forecasting.scoring.due import score_ahead, score_due


def run_night(
    run: Run, offline: bool = False, symbols: Sequence[str] | None = None, steps: Steps | None = None
) -> Published:
    steps = steps or Steps()
    watchlist, chosen = check_call(run.settings, run.engine, symbols)
    with locks.exclusive(run.engine, locks.Lock.NIGHT, name=run.label):
        if offline:
            read_folders(run, steps, watchlist)
        else:
            watchlist, chosen = fetch_all(run, steps, watchlist, chosen)
        prepare_all(run, steps)
        return publish_and_score(
            run, steps, lambda: _forecast(run, steps, watchlist, forecastable(run, chosen, offline))
        )


def publish_and_score(run: Run, steps: Steps, publish: Callable[[], Published]) -> Published:
    """The end of either edition."""
    try:
        published, reason = publish(), ""
    except Exception as error:  # the page still has to say so
        published, reason = Published(), f": {describe(error)}"
    if published == Published():
        run.report([Problem(None, "predict", "error", f"No ticker could be forecast{reason}")])
    # Books take the recommended models, which tonight's scores can change.
    carry_on(run, steps, "score", partial(score_due, run), "error")
    carry_on(run, steps, "books", partial(publish_books, run), "error")
    if evening_of(run.label) == DEFAULT:
        carry_on(run, steps, "report", partial(write_nightly_report, run))
    return published


def _forecast(run: Run, steps: Steps, watchlist: Sequence[Ticker], ready: Sequence[Ticker]) -> Published:
    if not ready:
        return Published()
    loader, workload = Loader(run, watchlist), Workload(run, ready)
    with steps.shared_by(workload.processes) as shared:
        shared.meanwhile(partial(score_ahead, run))
        in_service = for_each_model(run, steps, partial(_bring_up_to_date, loader), run.track)
        return workload.publish(shared, partial(publish_night, loader, in_service))


def _bring_up_to_date(loader: Loader, name: str) -> Version:
    run, line = loader.run, Line(loader.run.label)
    with run.engine.connect() as connection:
        current = versions.in_service(connection, name, line)
    decision, version = Training(
        run, get_model(name, run.settings, run.shared(Memo)), loader.pool(), line
    ).advance(current)
    with run.engine.begin() as connection:
        versions.record_decision(
            connection,
            run_id=run.id,
            model=name,
            action=decision.action,
            reason=decision.reason,
            model_version_id=version.id,
        )
        versions.prune(connection, name, line, run.settings.keep_weights)
    return version
