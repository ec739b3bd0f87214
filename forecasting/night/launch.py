"""A night or a backfill from the call to its record, as the flows and the Python interface both start it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from sqlalchemy import Engine, exists, select

from forecasting.core.errors import DatabaseLostError, Problem, describe
from forecasting.core.labels import DEFAULT, edition_label
from forecasting.core.processes import tuned_for_small_arrays
from forecasting.core.progress import Track, unwatched
from forecasting.core.run import Run, start_run
from forecasting.core.settings import Settings
from forecasting.core.steps import Steps
from forecasting.db.health import NIGHTLY_FLOW
from forecasting.db.runs import Scope
from forecasting.db.tables.core import runs
from forecasting.inputs.fetching import carry_on
from forecasting.night.alerts import send_alerts
from forecasting.night.backfill import run_backfill
from forecasting.night.backfill_call import Backfill, check_backfill
from forecasting.night.experiments import store
from forecasting.night.experiments.comparing import keep_current
from forecasting.night.experiments.deleting import delete_old
from forecasting.night.morning import run_morning
from forecasting.night.night import run_night
from forecasting.night.outcome import Outcome, outcome_of
from forecasting.night.production import forecast_settings
from forecasting.night.selection import check_call
from forecasting.night.variants import Variant, choose_variant


@dataclass(frozen=True)
class Night:
    offline: bool = False
    symbols: Sequence[str] | None = None
    morning: bool = False
    markets: Sequence[str] | None = None
    alerts: bool = False


def plain_steps(settings: Settings) -> AbstractContextManager[Steps]:
    return nullcontext(Steps())


@dataclass(frozen=True)
class Launcher:
    """With what differs between a flow and a call from Python."""

    engine: Engine
    now: Callable[[], datetime]
    say: Callable[[str], None]
    track: Track = unwatched
    steps: Callable[[Settings], AbstractContextManager[Steps]] = plain_steps

    def night(self, variant: Variant, call: Night, flags: Mapping[str, Any], **details: Any) -> Outcome:
        """`details` are further columns of the run's row."""
        settings, label = variant.settings, edition_label(variant.label, call.morning)
        _, chosen = check_call(settings, self.engine, call.symbols)
        is_partial = call.symbols or "models" in flags
        scope: Scope = "partial" if is_partial else "offline" if call.offline else "full"
        details |= {"symbols": [t.symbol for t in chosen] if call.symbols else None, "offline": call.offline}
        with (
            start_run(
                settings, self.engine, NIGHTLY_FLOW, self.now(), self.track, label, scope, **details
            ) as run,
            self.steps(settings) as steps,
            tuned_for_small_arrays(),
        ):
            if call.morning:
                published = run_morning(run, call.offline, call.symbols, steps, call.markets)
            else:
                variant.begin(self.engine, self.say)
                published = run_night(run, call.offline, call.symbols, steps)
            if variant.label != DEFAULT:
                _compare(run, steps, "live", "late")
            elif settings.keep_experiment_days and not call.morning:
                carry_on(run, steps, "tidy", partial(delete_old, run))
            if call.alerts:
                send_alerts(run)
        return outcome_of(run, published)

    def experiments(self, after: Variant, call: Night, flags: Mapping[str, Any]) -> list[Outcome]:
        """Those that run each night, on what the default has just fetched. None can fail another's run."""
        if after.label != DEFAULT or "models" in flags:
            return []
        with self.engine.connect() as connection:
            labels = store.nightly(connection)
        flags = {name: value for name, value in flags.items() if name not in forecast_settings()}
        stored_only, outcomes = Night(True, call.symbols, call.morning, call.markets), []
        for label in labels:
            began = self.now()
            try:
                outcomes.append(self.night(choose_variant(self.engine, label, flags), stored_only, flags))
                self.say(outcomes[-1].headline)
            except DatabaseLostError:
                raise
            except Exception as error:
                self.say(f"The experiment '{label}' did not run: {describe(error)}")
                self._record_refusal(after.settings, edition_label(label, call.morning), began, error)
        return outcomes

    def _record_refusal(self, settings: Settings, label: str, since: datetime, error: Exception) -> None:
        """A night that got under way has recorded its own failure."""
        with self.engine.connect() as connection:
            if connection.scalar(select(exists().where(runs.c.label == label, runs.c.started_at >= since))):
                return
        with start_run(settings, self.engine, NIGHTLY_FLOW, since, label=label) as run:
            run.report([Problem(None, "check", "error", describe(error))])

    def backfill(self, variant: Variant, call: Backfill) -> Outcome:
        settings, now, label = variant.settings, self.now(), edition_label(call.label, call.morning)
        check_backfill(settings, self.engine, call, now)
        with (
            start_run(settings, self.engine, "backfill", now, self.track, label) as run,
            self.steps(settings) as steps,
            tuned_for_small_arrays(),
        ):
            variant.begin(self.engine, self.say)
            published = run_backfill(run, call, steps)
            _compare(run, steps, "backfill")
        return outcome_of(run, published)


def _compare(run: Run, steps: Steps, *kinds: str) -> None:
    carry_on(run, steps, "compare", partial(keep_current, run, kinds))
