"""What the flows do. It needs no Prefect, so a command that has no server to report to calls it directly."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date
from typing import Any

from flows import clock
from flows.cli.common import err, track
from flows.parameters import Names, backfill_flags, flags_from, names
from forecasting.core.errors import describe
from forecasting.core.labels import DEFAULT, edition_label
from forecasting.core.settings import Settings, load_settings, salvaged_settings
from forecasting.core.steps import Steps
from forecasting.db.database import open_database
from forecasting.night.alerts import alert_failure
from forecasting.night.backfill_call import Backfill
from forecasting.night.launch import Launcher, Night, plain_steps
from forecasting.night.lost_nights import record_if_possible
from forecasting.night.outcome import Outcome
from forecasting.night.selection import check_call
from forecasting.night.variants import choose_variant


@dataclass(frozen=True)
class Caller:
    """What a flow adds to a call."""

    flow_run_id: str | None = None
    is_deployed: bool = False
    steps: Callable[[Settings], AbstractContextManager[Steps]] = plain_steps

    def night(
        self,
        *,
        offline: bool,
        symbols: Names,
        models: Names,
        overrides: dict[str, Any] | None,
        label: str,
        morning: bool,
        markets: Names = None,
        alerts: bool = True,
    ) -> Outcome:
        try:
            flags = flags_from(overrides, models=models)
            engine = open_database(load_settings(flags), create=False)
            variant = choose_variant(engine, label, flags, is_deployed=self.is_deployed)
            settings, wanted = variant.settings, names(symbols)
            check_call(settings, engine, wanted)
        except Exception as error:
            record_if_possible(clock.now(), self.flow_run_id, describe(error), edition_label(label, morning))
            if alerts and label == DEFAULT:
                alert_failure(salvaged_settings()[0], error)
            raise
        alerts = alerts and variant.label == DEFAULT
        launcher = Launcher(engine, clock.now, err.print, track, self.steps)
        call = Night(offline, wanted, morning, names(markets), alerts)
        try:
            outcome = launcher.night(variant, call, flags, flow_run_id=self.flow_run_id)
        except BaseException as error:  # a run is cancelled with something that is no Exception
            if alerts and not isinstance(error, KeyboardInterrupt):
                alert_failure(settings, error)
            raise
        launcher.experiments(variant, call, flags)
        return _with_trainings_told(outcome)

    def backfill(
        self,
        *,
        start: date,
        end: date,
        offline: bool,
        symbols: Names,
        models: Names,
        retrain_every: int | str | None,
        updates: bool,
        label: str,
        replace: bool,
        overrides: dict[str, Any] | None,
        morning: bool,
    ) -> Outcome:
        flags = backfill_flags(overrides, models, retrain_every, updates)
        engine = open_database(load_settings(flags), create=False)
        variant = choose_variant(engine, label, flags, is_backfill=True, is_deployed=self.is_deployed)
        call = Backfill(start, end, variant.label, offline, names(symbols), replace, morning)
        launcher = Launcher(engine, clock.now, err.print, track, self.steps)
        return _with_trainings_told(launcher.backfill(variant, call))


def _with_trainings_told(outcome: Outcome) -> Outcome:
    for reason, models in sorted(outcome.trainings.items()):
        err.print(f"Training of {', '.join(models)}: {reason}")
    return outcome
