"""`forecast prices`: settling whose prices a ticker has."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from flows.cli.common import command_run, open_store, out
from flows.cli.tables import print_table

if TYPE_CHECKING:
    from forecasting.core.run import Run
    from forecasting.db.tickers import Ticker

app = typer.Typer()

Symbol = Annotated[str, typer.Argument(help="A stored ticker, or a reference index.")]


@contextmanager
def _changing(symbol: str) -> Iterator[tuple[Run, Ticker]]:
    """A run about one ticker, after which the scores follow its prices."""
    from forecasting.inputs.markets.store import ticker_or_reference
    from forecasting.scoring.due import score_due

    _, engine = open_store()
    with engine.connect() as connection:
        ticker = ticker_or_reference(connection, symbol)
    with command_run("prices") as run:
        yield run, ticker
        score_due(run)


@app.command()
def accept(
    symbol: Symbol,
    join: Annotated[
        bool, typer.Option("--join", help="It is the same series: continue the stored one.")
    ] = False,
) -> None:
    """Take the provider's series in place of the stored one, which is discarded with what rests on it."""
    from forecasting.inputs.prices.fetch import fetch_prices
    from forecasting.inputs.prices.store import count_bars, spans

    with _changing(symbol) as (run, ticker):
        fetch_prices(run, [ticker], acceptance="join" if join else "replace")
    with run.engine.connect() as connection:
        span = spans(connection, [ticker.symbol]).get(ticker.symbol)
        bars = count_bars(connection, [ticker.symbol])[ticker.symbol]
    if span:
        out.print(f"{ticker.symbol} now has {bars:,} bars, from {span.first} to {span.last}.")


@app.command()
def keep(symbol: Symbol) -> None:
    """Keep the stored series, and take further prices only from your files."""
    from forecasting.inputs.prices import settling

    with _changing(symbol) as (run, ticker):
        settling.keep(run, ticker)
    out.print(
        f"{ticker.symbol} takes prices only from files, until `forecast prices accept {ticker.symbol}`."
    )


@app.command()
def reset(symbol: Symbol) -> None:
    """Discard the stored series and what rests on it. The next fetch or file starts afresh."""
    from forecasting.inputs.prices import settling

    with _changing(symbol) as (run, ticker):
        bars = settling.reset(run, ticker)
    out.print(f"Discarded the {bars:,} bars of {ticker.symbol}; prices_known still has them.")


@app.command()
def rebasings(symbol: Symbol) -> None:
    """List the times that a ticker's whole history was rescaled."""
    from forecasting.inputs.markets.store import ticker_or_reference
    from forecasting.inputs.prices import settling

    _, engine = open_store()
    with engine.connect() as connection:
        past = settling.rebasings(connection, ticker_or_reference(connection, symbol).symbol)
    rows = [
        [str(number), f"{each.known_at:%F %R %Z}", f"{each.factors.price:.6g}", f"{each.factors.adj:.6g}"]
        for number, each in enumerate(past, 1)
    ]
    if rows:
        print_table(("Number", "When", "Closes times", "Adjusted closes times"), rows, numeric=[0, 2, 3])
    else:
        out.print("Its prices have never been rebased.")


@app.command()
def undo(
    symbol: Symbol,
    number: Annotated[
        int | None,
        typer.Option(help="From `prices rebasings`. By default, the latest that changed the closes."),
    ] = None,
) -> None:
    """Put a ticker's prices back as they stood before a rebasing."""
    from forecasting.inputs.prices import settling

    with _changing(symbol) as (run, ticker):
        undone, removed = settling.undo(run, ticker, number)
    out.print(f"{ticker.symbol} is as it stood before {undone.known_at:%F %R %Z}.")
    if removed:
        out.print(f"Bars stored since then were removed ({removed:,}): import or fetch them again.")
