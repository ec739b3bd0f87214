"""`forecast run` and `backfill`: the flows' work, now."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flows import clock
from flows.cli.common import SetOption, out, parse_overrides, show_problems
from flows.cli.tables import print_closing_table, print_record
from forecasting.core.errors import ForecastError, UsageError
from forecasting.core.interrupts import Terminated, ending_on_sigterm
from forecasting.core.labels import edition_label

if TYPE_CHECKING:
    from prefect import Flow
    from sqlalchemy import Engine

    from forecasting.core.settings import Settings
    from forecasting.night.outcome import Outcome

app = typer.Typer()

Offline = Annotated[bool, typer.Option("--offline", help="Fetch nothing; use what is stored, however old.")]
Symbols = Annotated[str | None, typer.Option(metavar="A,B", help="Only these tickers of the watchlist.")]
Models = Annotated[str | None, typer.Option(metavar="M1,M2", help="Only these models.")]
Label = Annotated[str, typer.Option(help="An experiment's name, which keeps its forecasts apart.")]
Morning = Annotated[
    bool,
    typer.Option("--morning", help="The morning edition: with all that is known an hour before the open."),
]


@app.command()
def run(
    offline: Offline = False,
    symbols: Symbols = None,
    models: Models = None,
    label: Label = "default",
    morning: Morning = False,
    set_: SetOption = None,
) -> None:
    """Run tonight's job: fetch, train or update, forecast and score."""
    from flows.parameters import flags_from, names
    from forecasting.core.settings import load_settings, salvaged_settings

    overrides = parse_overrides(set_)
    flags = flags_from(overrides, models=models)
    with ExitStack() as stack:
        try:
            engine, is_flow = stack.enter_context(_session(load_settings(flags)))
            from flows.calls import Caller
            from forecasting.night.selection import check_call
            from forecasting.night.variants import choose_variant

            variant = choose_variant(engine, label, flags)
            _, chosen = check_call(variant.settings, engine, names(symbols))
        except ForecastError as error:  # the flow, which alerts otherwise, will not start
            from forecasting.night.alerts import alert_failure

            may_be_a_typo = isinstance(error, UsageError) and (flags or symbols)
            if label == "default" and not may_be_a_typo:
                alert_failure(salvaged_settings()[0], error)
            raise
        call: dict[str, Any] = {"offline": offline, "symbols": symbols, "models": models, "label": label}
        call |= {"overrides": overrides, "morning": morning}
        if is_flow:
            from flows.nightly import nightly_forecast

            passed = call_flow(nightly_forecast, **call)
        else:
            passed = _show_outcome(Caller().night(**call))
    print_closing_table(engine, [ticker.symbol for ticker in chosen], edition_label(variant.label, morning))
    raise typer.Exit(0 if passed else 1)


@app.command()
def backfill(
    start: Annotated[
        datetime, typer.Option("--from", formats=["%Y-%m-%d"], help="The first day to forecast from.")
    ],
    end: Annotated[
        datetime, typer.Option("--to", formats=["%Y-%m-%d"], help="The last day to forecast from.")
    ],
    offline: Offline = False,
    symbols: Symbols = None,
    models: Models = None,
    retrain_every: Annotated[
        str | None,
        typer.Option(metavar="N|never", help="Trading days between trainings; as nightly by default."),
    ] = None,
    updates: Annotated[
        bool, typer.Option("--updates", help="Replay the nightly updates too (slower).")
    ] = False,
    label: Label = "default",
    replace: Annotated[
        bool, typer.Option("--replace", help="Delete these models' rows under the label, and start anew.")
    ] = False,
    morning: Morning = False,
    set_: SetOption = None,
) -> None:
    """Replay past nights, to give each model a track record. Run it again to resume."""
    from flows.parameters import backfill_flags, names
    from forecasting.core.settings import load_settings

    options: dict[str, Any] = {
        "overrides": parse_overrides(set_),
        "models": models,
        "retrain_every": retrain_every,
        "updates": updates,
    }
    flags = backfill_flags(**options)
    with _session(load_settings(flags)) as (engine, is_flow):
        from flows.calls import Caller
        from forecasting.night.backfill_call import Backfill, check_backfill
        from forecasting.night.variants import choose_variant

        variant = choose_variant(engine, label, flags, is_backfill=True)
        call = Backfill(start.date(), end.date(), variant.label, offline, names(symbols), replace, morning)
        check_backfill(variant.settings, engine, call, clock.now())
        options |= vars(call) | {"label": label}
        if is_flow:
            from flows.backfill import backfill as backfill_flow

            passed = call_flow(backfill_flow, **options)
        else:
            passed = _show_outcome(Caller().backfill(**options))
    print_record(engine, edition_label(variant.label, morning))
    raise typer.Exit(0 if passed else 1)


@contextmanager
def _session(settings: Settings) -> Iterator[tuple[Engine, bool]]:
    """The database, and whether to run as a flow. With no server and no cluster, that would only add time."""
    from flows.prefect_setup import has_server, prefect_session
    from forecasting.db.database import open_database

    is_flow = bool(settings.dask_address) or has_server(settings)
    with prefect_session(settings) if is_flow else _on_its_own(settings):
        yield open_database(settings, create=False), is_flow


@contextmanager
def _on_its_own(settings: Settings) -> Iterator[None]:
    """With a flow's environment, and its way of ending."""
    from flows.prefect_setup import base_variables, prefect_environment

    try:
        with prefect_environment(base_variables(settings)), ending_on_sigterm():
            yield
    except Terminated:
        raise typer.Exit(128 + signal.SIGTERM) from None


def call_flow(flow: Flow[..., Any], **parameters: Any) -> bool:
    """Run a flow, say how it went, and tell whether no ticker failed."""
    from forecasting.night.outcome import Outcome

    outcome = flow(**parameters, return_state=True).result(raise_on_failure=False)
    if not isinstance(outcome, Outcome):
        raise outcome
    return _show_outcome(outcome)


def _show_outcome(outcome: Outcome) -> bool:
    show_problems(outcome.problems, outcome.run_id)
    out.print(outcome.headline, style="red" if outcome.errors else "green")
    return not outcome.errors
