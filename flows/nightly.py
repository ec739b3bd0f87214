"""The `nightly-forecast` flow."""

from typing import Any

from prefect import flow
from prefect.states import State

from flows.outcome import conclude
from flows.parameters import Names
from flows.tasks import this_flow
from forecasting.core.labels import DEFAULT


@flow(name="nightly-forecast", persist_result=False)
def nightly_forecast(
    offline: bool = False,
    symbols: Names = None,
    models: Names = None,
    alerts: bool = True,
    overrides: dict[str, Any] | None = None,
    label: str = DEFAULT,
    morning: bool = False,
    markets: Names = None,
) -> State[Any]:
    """Fetch, check, train or update, predict, check the outputs, write, and score what has come due.

    With `morning`, forecast again from the evening's models, for the tickers of `markets` (calendars) or all.
    """
    outcome = this_flow().night(
        offline=offline,
        symbols=symbols,
        models=models,
        overrides=overrides,
        label=label,
        morning=morning,
        markets=markets,
        alerts=alerts,
    )
    return conclude(outcome)
