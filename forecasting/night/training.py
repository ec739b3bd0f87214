"""Carrying out a night's decision on a model: train or update a candidate, try it, and store the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from forecasting.core.calendars import DAY
from forecasting.core.errors import ForecastError, Problem, describe
from forecasting.core.progress import Track, unwatched
from forecasting.core.run import Run, is_outage
from forecasting.core.steps import Steps
from forecasting.core.version import code_version
from forecasting.db.models import register
from forecasting.inputs.features import TickerFeatures
from forecasting.models.interface import Fit, Model, Weights
from forecasting.models.network.architectures import ARCHITECTURES
from forecasting.models.registry import get_model
from forecasting.models.weights import to_bytes
from forecasting.night import holdout, versions
from forecasting.night.decisions import Decision, Situation, decide, trading_days
from forecasting.night.rows import is_sane
from forecasting.night.serving import Serving, fine_tune, save_own_weights
from forecasting.night.versions import Line, Version
from forecasting.scoring.losses import pinball
from forecasting.scoring.trial import Verdict, judge

TRIAL_TICKERS = 64


def for_each_model[Result](
    run: Run, steps: Steps, work: Callable[[str], Result], track: Track = unwatched
) -> list[Result]:
    """A model that fails is reported, and costs the others nothing."""
    names, done = run.settings.models, []
    models = [get_model(name, run.settings) for name in names]
    with run.engine.begin() as connection:
        register(connection, models)
    # Each group loads the pool once. An architecture's models share networks; the rest join the first.
    first = next((model.family for model in models if model.family in ARCHITECTURES), "")
    groups = [model.family if model.family in ARCHITECTURES else first for model in models]
    results = steps.anywhere("train", [partial(work, name) for name in names], groups)
    for name, result in zip(names, track(results, "Training", len(names)), strict=True):
        if isinstance(result, Exception):
            run.report([Problem(None, "train", "error", f"{name} made no forecasts: {describe(result)}")])
        else:
            done.append(result)
    return done


@dataclass(frozen=True)
class Training:
    """One model, and the pool as it stands on one night."""

    run: Run
    model: Model
    pool: Sequence[TickerFeatures]
    line: Line

    def advance(self, current: Version | None) -> tuple[Decision, Version]:
        """The decision, and the version in service after it. Raises if that leaves none."""
        return self.run.through_outages(self._advance, current)

    def _advance(self, current: Version | None) -> tuple[Decision, Version]:
        tonight = Situation.of(self.model, self.pool, self.run.settings)
        decision = decide(self.model, current, tonight, self.run.settings)
        serving = None
        if current and decision.may_keep_old:
            try:
                serving = Serving.load(self.run, current)
            except ForecastError as error:
                self._warn(f"version {current.id} cannot be loaded, so it is trained afresh ({error})")
                decision = Decision("train", "the stored weights are damaged", may_keep_old=False)
        if serving and decision.action == "reuse":
            return decision, serving.version
        try:
            candidate = self._already_made(decision, tonight, current) or self._make(
                decision, tonight, current, serving
            )
        except Exception as error:
            # A night has to publish. A backfill can be run again, and must then give the same forecasts.
            if serving is None or self.line.is_backfill or is_outage(error):
                raise
            setback = describe(error)
        else:
            if candidate.promoted:
                return decision, candidate
            setback = f"the new version was refused: {candidate.verdict}"
        if serving is None:
            raise ForecastError(setback)
        self._warn(f"version {serving.version.id} stays in service; {setback}")
        return replace(decision, reason=f"{decision.reason}; {setback}"), serving.version

    def _already_made(
        self, decision: Decision, tonight: Situation, current: Version | None
    ) -> Version | None:
        """By a backfill that is being resumed, or refused earlier tonight."""
        if not self.line.is_backfill and not decision.may_keep_old:
            return None
        with self.run.engine.connect() as connection:
            return versions.attempt(
                connection,
                self.line,
                self.model.name,
                as_of=tonight.as_of,
                parent_id=current and current.id,
                action=decision.action,
                settings=tonight.recipe,
            )

    def _make(
        self, decision: Decision, tonight: Situation, current: Version | None, serving: Serving | None
    ) -> Version:
        run, model = self.run, self.model
        fitted = [ticker.head(len(ticker) - run.settings.holdout_days) for ticker in self.pool]
        parent = serving if decision.action == "update" else None
        with run.timing("train"):
            if parent:
                fit = model.update(
                    parent.fit, fitted, trading_days(tonight.calendars, parent.version.as_of, tonight.as_of)
                )
            else:
                fit = model.train(fitted)
        tried = [] if model.is_baseline else fitted[:TRIAL_TICKERS]
        if parent and tried:  # an interruption may have kept them from being stored
            parent.own_weights(self.pool[: len(tried)])
        own = fine_tune(run, model, fit, tried, parent.version.id if parent else None) if tried else []
        verdict = self._try(fit, own, serving) if tried else Verdict(True, "a baseline is not put on trial")
        through = max(ticker.dates[-1] for ticker in fitted).item()
        first = max(
            min(ticker.dates[0] for ticker in fitted),
            np.datetime64(through) - 366 * run.settings.history_years * DAY,
        )
        with run.engine.begin() as connection:
            version = versions.add(
                connection,
                model=model.name,
                **self.line.columns,
                action=decision.action,
                reason=decision.reason,
                parent_id=current and current.id,
                promoted=verdict.passed,
                verdict=verdict.text,
                holdout_loss=verdict.relative_loss,
                as_of=tonight.as_of,
                retrained_as_of=parent.version.retrained_as_of if parent else tonight.as_of,
                trained_from=parent.version.trained_from if parent else first.item(),
                trained_through=through,
                tickers=parent.version.tickers if parent else tonight.tickers,
                inputs=parent.version.inputs if parent else tonight.inputs,
                settings=tonight.recipe,
                seed=run.settings.seed,
                code_version=code_version(),
                curve=fit.curve,
                weights=to_bytes(fit.weights) if verdict.passed else None,
                run_id=run.id,
                created_at=run.now,
            )
        if verdict.passed:
            run.through_outages(save_own_weights, run, version.id, tried, own)
        return version

    def _try(self, fit: Fit, own: Sequence[Weights], serving: Serving | None) -> Verdict:
        settings, tickers = self.run.settings, self.pool[: len(own)]
        days = [settings.holdout_days + 1] * len(tickers)
        with self.run.timing("trial"):
            ewma = get_model("ewma", settings)
            ewma_fit = ewma.train(tickers)
            baseline = np.array(ewma.predict(ewma_fit, ewma.adapt(ewma_fit, tickers), tickers, days))
            candidate = np.array(self.model.predict(fit, own, tickers, days))
        # One ticker with wild prices is that ticker's fault, and is caught when its forecast is checked.
        if not np.isfinite(candidate).all() or (is_sane(baseline) & ~is_sane(candidate)).mean() > 0.1:
            return Verdict(False, "its forecasts are not finite, ordered and plausible")
        actual = holdout.outcomes(tickers, days[0], settings.horizons)
        current = pinball(actual, np.array(serving.predict(tickers, days))) if serving else None
        return judge(pinball(actual, candidate), pinball(actual, baseline), current, settings.horizons)

    def _warn(self, message: str) -> None:
        self.run.report([Problem(None, "train", "warning", f"{self.model.name}: {message}")])
