"""All of a run's fetching. It stays in one process, and takes turns with other runs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

from forecasting.core.editions import MORNING
from forecasting.core.errors import Problem, Severity, describe
from forecasting.core.progress import unwatched
from forecasting.core.run import Run
from forecasting.core.side_by_side import side_by_side
from forecasting.core.steps import Steps
from forecasting.db import locks
from forecasting.db import tickers as stored_tickers
from forecasting.db.tickers import Ticker
from forecasting.inputs.interface import Input, Wanted
from forecasting.inputs.prices.fetch_log import same_company
from forecasting.inputs.prices.settings import folder_of
from forecasting.inputs.prices.store import latest_sources
from forecasting.inputs.registry import INPUTS, PRICE, further_inputs


def fetch_all(
    run: Run, steps: Steps, watchlist: Sequence[Ticker], chosen: Sequence[Ticker], since: date | None = None
) -> tuple[list[Ticker], list[Ticker]]:
    """Gives both lists back as they are stored afterwards: a first fetch learns names and calendars.

    The pool is fetched too, or else asking for a few symbols would change their forecasts.
    """
    tickers = sorted({*chosen, *watchlist[: run.settings.pool_size]}, key=lambda ticker: ticker.symbol)
    first = {ticker.symbol for ticker in chosen}
    # Rate limits are shared, but a night must not turn late behind a long backfill: it then goes ahead.
    with locks.turn(run.engine, locks.Lock.FETCH, timedelta(minutes=10)):
        # What other services are asked follows from a ticker's name, so new tickers' prices come first.
        with run.engine.connect() as connection:
            priced = latest_sources(connection, [ticker.symbol for ticker in tickers])
        is_any_new = any(not (ticker.name or ticker.symbol in priced) for ticker in tickers)

        def wanted() -> Wanted:
            return Wanted(_refreshed(run, tickers), since, first)

        def prices() -> None:
            carry_on(run, steps, "prices", partial(INPUTS[PRICE].fetch, run, wanted()), "error")

        if is_any_new:
            prices()
        trusted = set(same_company(run.engine, tickers))
        with side_by_side(_fetches_beside(run, steps, wanted())):
            if not is_any_new:
                prices()
            for each in sorted(_having("fetch"), key=lambda each: not each.is_perishable):
                carry_on(run, steps, each.name, partial(each.fetch, run, wanted()))
        if refused := list(trusted.difference(same_company(run.engine, tickers))):
            for each in _having("withdraw"):
                carry_on(run, steps, each.name, partial(each.withdraw, run, refused))
    return _refreshed(run, watchlist), _refreshed(run, chosen)


def _fetches_beside(run: Run, steps: Steps, wanted: Wanted) -> list[Callable[[], None]]:
    quiet = replace(run, track=unwatched)  # a terminal has room for one progress bar
    return [
        partial(
            carry_on,
            quiet,
            steps,
            f"{each.name} beside" if each in _having("fetch") else each.name,
            partial(each.fetch_beside, quiet, wanted),
        )
        for each in _having("fetch_beside")
    ]


def _having(method: str) -> list[Input]:
    return [each for each in further_inputs() if getattr(type(each), method) is not getattr(Input, method)]


def read_folders(run: Run, steps: Steps, tickers: Sequence[Ticker]) -> None:
    """All that an offline run fetches."""
    if any(map(folder_of, run.settings.price_sources)):
        from forecasting.inputs.prices.fetch import take_folders  # loads the services' clients

        carry_on(run, steps, "prices", partial(take_folders, run, tickers), "error")


def fetch_morning(run: Run, steps: Steps, tickers: Sequence[Ticker]) -> list[Ticker]:
    """Closes that are missing, and what follows a close. Gives the tickers back as they are then stored."""
    wanted = Wanted(tickers, edition=MORNING)
    following = [each for each in further_inputs() if each.follows_the_close]
    # The open is an hour away, so this waits for no other run's turn.
    with locks.turn(run.engine, locks.Lock.FETCH, timedelta(0)):
        for each in (each for each in following if each.is_perishable):
            carry_on(run, steps, each.name, partial(each.fetch, run, wanted))
        carry_on(run, steps, "prices", partial(INPUTS[PRICE].fetch, run, wanted), "error")
        for each in (each for each in following if not each.is_perishable):
            carry_on(run, steps, each.name, partial(each.fetch, run, wanted))
    return _refreshed(run, tickers)


def prepare_all(run: Run, steps: Steps) -> None:
    for each in _having("prepare"):  # each step is a task of the flow, and tasks take time
        carry_on(run, steps, f"prepare {each.name}", partial(each.prepare, run))


def _refreshed(run: Run, tickers: Sequence[Ticker]) -> list[Ticker]:
    with run.engine.connect() as connection:
        stored = {ticker.symbol: ticker for ticker in stored_tickers.watchlist(connection, with_removed=True)}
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
