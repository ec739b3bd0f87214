"""The `forecast` command."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

from flows.cli import (
    analysis,
    books,
    chance,
    database,
    demo,
    doctor,
    experiments,
    imports,
    operations,
    prices,
    querying,
    reading,
    report,
    running,
    sentiment,
    series,
    trends,
    watchlist,
)
from flows.cli.common import err, out, use_demo_database
from forecasting.core.errors import ForecastError, describe
from forecasting.core.processes import collect_garbage_rarely

app = typer.Typer(
    help="Nightly price forecasts in Postgres, with a track record.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (
    running,
    demo,
    reading,
    books,
    chance,
    querying,
    watchlist,
    report,
    analysis,
    experiments,
    operations,
    doctor,
):
    app.add_typer(commands.app)
app.add_typer(
    experiments.group, name="experiments", help="List, start, stop or delete labels.", no_args_is_help=True
)
app.add_typer(imports.app, name="import", help="Load your own files.", no_args_is_help=True)
app.add_typer(prices.app, name="prices", help="Settle whose prices a ticker has.", no_args_is_help=True)
app.add_typer(database.app, name="db", help="Manage the database.", no_args_is_help=True)
app.add_typer(trends.app, name="trends", help="List, choose or remove search interest.", no_args_is_help=True)
app.add_typer(series.app, name="series", help="List or remove your own series.", no_args_is_help=True)
app.add_typer(sentiment.app, name="sentiment", help="Train the headline encoder.", no_args_is_help=True)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from forecasting.core.version import code_version

        out.print(f"nightly-forecast {code_version()}")
        raise typer.Exit


@app.callback()
def choose_database(
    is_demo: Annotated[
        bool, typer.Option("--demo", help="Use the database that `forecast demo` made.")
    ] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    if is_demo:
        use_demo_database()


def main() -> None:
    """Run the command, and turn any failure into one line. FORECAST_DEBUG=1 gives the traceback."""
    collect_garbage_rarely()
    atexit.register(gc.freeze)  # nor once more on the way out
    try:
        app()
    except SystemExit as ended:
        if ended.code == 130:  # how Typer ends after Ctrl-C
            err.print("Stopped. What was written is kept; run it again to go on.", style="yellow")
        raise
    except Exception as error:
        if os.environ.get("FORECAST_DEBUG"):
            raise
        err.print(f"error: {describe(error)}", style="red")
        sys.exit(error.exit_status if isinstance(error, ForecastError) else 1)
