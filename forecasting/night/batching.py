"""Dividing a run's tickers into batches, and among processes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from loky import cpu_count

from forecasting.core.errors import Problem, describe
from forecasting.core.run import Run
from forecasting.core.steps import Steps, batches
from forecasting.db.tickers import Ticker
from forecasting.night.output import Published

_FEWEST_TO_SHARE = 200  # tickers; a night of fewer is over before another process has started
_COST_OF_A_DAY = 1 / 200  # of replaying one model for one more day, as a share of a ticker's night
_BATCHES_EACH = 3  # so that the processes end at about the same time


@dataclass(frozen=True)
class Workload:
    run: Run
    tickers: Sequence[Ticker]
    days: int = 1
    """How many each ticker is forecast from."""

    @property
    def processes(self) -> int:
        settings = self.run.settings
        size = len(self.tickers) * (1 + (self.days - 1) * len(settings.models) * _COST_OF_A_DAY)
        return min(settings.processes, cpu_count()) if size >= _FEWEST_TO_SHARE else 1

    def publish(self, steps: Steps, publish: Callable[[Sequence[Ticker]], Published]) -> Published:
        run, size, total = self.run, self.run.settings.batch_tickers, Published()
        if self.processes > 1:
            size = min(size, math.ceil(len(self.tickers) / (self.processes * _BATCHES_EACH)))
        groups = batches(self.tickers, size)
        results = steps.anywhere("forecast", [partial(publish, group) for group in groups])
        for group, result in zip(groups, run.track(results, "Forecasting", len(groups)), strict=True):
            if isinstance(result, Exception):
                run.report(Problem(ticker.symbol, "predict", "error", describe(result)) for ticker in group)
            else:
                total += result
        return total
