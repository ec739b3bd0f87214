"""All of a run's fetching. It stays in one process, and takes turns with other runs."""

from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import partial

from forecasting.errors import Problem, Severity, describe
from forecasting.pipeline.earnings import fetch_earnings
from forecasting.pipeline.news import fetch_headlines
from forecasting.pipeline.prices import fetch_prices
from forecasting.pipeline.run import Run
from forecasting.pipeline.steps import Steps
from forecasting.pipeline.trends import fetch_trends
from forecasting.store import locks
from forecasting.store.tickers import Ticker, watchlist


def fetch_all(run: Run, steps: Steps, tickers: Sequence[Ticker], since: date | None = None) -> None:
    # Rate limits are shared, but a night must not turn late behind a long backfill: it then goes ahead.
    with locks.turn(run.engine, locks.Lock.FETCH, timedelta(minutes=10)):
        carry_on(run, steps, "prices", partial(fetch_prices, run, tickers, since), "error")
        tickers = refreshed(run, tickers)
        carry_on(run, steps, "earnings", partial(fetch_earnings, run, tickers))
        carry_on(run, steps, "trends", partial(fetch_trends, run, tickers, since))
        carry_on(run, steps, "news", partial(fetch_headlines, run, tickers))


def refreshed(run: Run, tickers: Sequence[Ticker]) -> list[Ticker]:
    """As stored now: a first fetch learns a ticker's name and calendar."""
    with run.engine.connect() as connection:
        stored = {ticker.symbol: ticker for ticker in watchlist(connection, with_removed=True)}
    return [stored[ticker.symbol] for ticker in tickers]


def carry_on(
    run: Run, steps: Steps, name: str, work: Callable[[], object], severity: Severity = "warning"
) -> None:
    """Do a step whose failure must not cost the night its forecasts."""
    try:
        with run.timing(name):
            steps.here(name, work)
    except Exception as error:
        run.report([Problem(None, name, severity, describe(error))])
