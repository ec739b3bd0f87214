"""`forecast add`, `remove` and `list`."""

from typing import Annotated

import typer

from flows.cli.common import command_run, open_store, out
from flows.cli.tables import print_table

app = typer.Typer()


@app.command()
def add(
    tickers: Annotated[list[str], typer.Argument(help='Symbols or company names: AAPL VOD.L "Coca-Cola".')],
    keyword: Annotated[str | None, typer.Option(help="The Google Trends term or topic id.")] = None,
    region: Annotated[str | None, typer.Option(help="Trends region, such as US; '' is worldwide.")] = None,
    category: Annotated[int | None, typer.Option(help="Trends category number; 0 is all.")] = None,
    calendar: Annotated[str | None, typer.Option(help="Trading days: XLON, 24/7, FX, weekdays...")] = None,
) -> None:
    """Put tickers on the watchlist, or change ones that are on it."""
    from forecasting.inputs import watchlist

    with command_run("add") as run:
        added = watchlist.add(
            run, tickers, keyword=keyword, region=region, category=category, calendar=calendar
        )
        for ticker in added:
            out.print(f"Watching {ticker.symbol}: {', '.join(filter(None, (ticker.name, ticker.calendar)))}")


@app.command()
def remove(symbols: Annotated[list[str], typer.Argument(help="Symbols on the watchlist.")]) -> None:
    """Take tickers off the watchlist. Their history stays, and open forecasts are still scored."""
    from forecasting.inputs import watchlist

    with command_run("remove") as run:
        out.print(f"Removed {', '.join(watchlist.remove(run, symbols))}; the history is kept.")


@app.command("list")
def list_tickers(
    with_removed: Annotated[bool, typer.Option("--all", help="Also show removed tickers.")] = False,
) -> None:
    """Show the watchlist."""
    from forecasting.db.tickers import watchlist
    from forecasting.inputs.prices.store import count_bars, spans

    _, engine = open_store()
    with engine.connect() as connection:
        tickers = watchlist(connection, with_removed=with_removed)
        symbols = [ticker.symbol for ticker in tickers]
        stored, counts = spans(connection, symbols), count_bars(connection, symbols)
    if not tickers:
        out.print("The watchlist is empty. Start with: forecast add AAPL")
        return
    rows = []
    for ticker in tickers:
        span = stored.get(ticker.symbol)
        symbol = ticker.symbol if ticker.active else f"{ticker.symbol} (removed)"
        bars, last = (counts[ticker.symbol], span.last) if span else ("0", None)
        cells = (symbol, ticker.name, ticker.calendar, ticker.currency, bars, last, ticker.keyword)
        rows.append([str(cell or "") for cell in cells])
    print_table(("Symbol", "Name", "Calendar", "Unit", "Bars", "Last bar", "Search term"), rows, numeric=[4])
