"""The `backfill` flow."""

from datetime import date
from typing import Any

from prefect import flow
from prefect.states import State

from flows.outcome import conclude
from flows.parameters import Names
from flows.tasks import this_flow


@flow(name="backfill", persist_result=False)
def backfill(
    start: date,
    end: date,
    offline: bool = False,
    symbols: Names = None,
    models: Names = None,
    retrain_every: int | str | None = None,
    updates: bool = False,
    label: str = "default",
    replace: bool = False,
    overrides: dict[str, Any] | None = None,
    morning: bool = False,
) -> State[Any]:
    """Fetch missing history, then forecast from each trading day from `start` to `end`, and score it."""
    outcome = this_flow().backfill(
        start=start,
        end=end,
        offline=offline,
        symbols=symbols,
        models=models,
        retrain_every=retrain_every,
        updates=updates,
        label=label,
        replace=replace,
        overrides=overrides,
        morning=morning,
    )
    return conclude(outcome)
